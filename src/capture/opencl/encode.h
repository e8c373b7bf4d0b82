/* Turns a call's arguments into the values of its record. */
#ifndef GW_CAPTURE_OPENCL_ENCODE_H
#define GW_CAPTURE_OPENCL_ENCODE_H

#include "capture/opencl/call.h"

struct gw_cl_encoded {
    struct gw_value values[GW_CL_MAX_ARGUMENTS];
    uint64_t format[2], image[8]; /* for the values that are not laid out as lists in the program's memory */
    unsigned answer_at;           /* the position of a query's answer; left alone if there is none */
};

/* One for each entry point. They also set what the call knows of its arguments: its queue, event and so on. */
extern void (*const gw_cl_encoders[GW_CL_ID_COUNT])(struct gw_cl_call *call, struct gw_cl_encoded *encoded);

#endif
