/* On a profiling queue, NVIDIA's driver stamps every transfer and every command with an event, read or not, for 5 to 7
 * microseconds each. It also still has OpenCL 1.0's call that changes a queue's properties. So gpuwhy switches the
 * profiling that it forced off again around such a command, if that is not to be timed. */
#ifndef GW_CAPTURE_OPENCL_SWITCHING_H
#define GW_CAPTURE_OPENCL_SWITCHING_H

#include "capture/opencl/queues.h"

/* Whether this device's driver is one on which the switch is known to be harmless. */
bool gw_cl_can_switch(cl_device_id device);

enum gw_cl_switch {
    GW_CL_SWITCH_NEVER,
    GW_CL_SWITCH_MAY,
    GW_CL_SWITCH_UNKNOWN, /* another thread may have profiling off just now, so this command cannot be timed */
};

/* For every enqueue. A queue is switched only for as long as one thread alone has used it. */
enum gw_cl_switch gw_cl_claim_queue(struct gw_cl_queue *queue);

void gw_cl_switch_profiling(struct gw_cl_queue *queue, bool on);

#endif
