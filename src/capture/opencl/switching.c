#include "capture/opencl/switching.h"
#include <stdlib.h>

enum { NVIDIA = 0x10de, FIRST_TRIED_DRIVER = 580 };

bool gw_cl_can_switch(cl_device_id device)
{
    cl_uint vendor = 0;
    char version[64] = "";
    GW_CL(clGetDeviceInfo)(device, CL_DEVICE_VENDOR_ID, sizeof vendor, &vendor, NULL);
    if (vendor == NVIDIA) /* other drivers for the same hardware have versions such as 3.1 or 25.0 */
        GW_CL(clGetDeviceInfo)(device, CL_DRIVER_VERSION, sizeof version - 1, version, NULL);
    return strtol(version, NULL, 10) >= FIRST_TRIED_DRIVER && GW_CL(clSetCommandQueueProperty);
}

enum gw_cl_switch gw_cl_claim_queue(struct gw_cl_queue *queue)
{
    const void *self = &gw_cl_level, *owner = atomic_load_explicit(&queue->owner, memory_order_relaxed);
    if (!atomic_load_explicit(&queue->can_switch, memory_order_relaxed) && !queue->is_off)
        return GW_CL_SWITCH_NEVER;
    if (owner == self || (!owner && atomic_compare_exchange_strong(&queue->owner, &owner, self)))
        return GW_CL_SWITCH_MAY;
    queue->can_switch = false;
    return queue->is_off ? GW_CL_SWITCH_UNKNOWN : GW_CL_SWITCH_NEVER;
}

/* Of this and another thread's claim, at least one sees the other's store. */
void gw_cl_switch_profiling(struct gw_cl_queue *queue, bool on)
{
    if (!on)
        queue->is_off = true;
    if ((on || queue->can_switch) &&
        GW_CL(clSetCommandQueueProperty)(queue->handle, CL_QUEUE_PROFILING_ENABLE, on, NULL) != CL_SUCCESS)
        queue->can_switch = false;
    if (on)
        atomic_store_explicit(&queue->is_off, false, memory_order_release);
}
