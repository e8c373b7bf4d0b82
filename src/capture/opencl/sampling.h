/* What series.h needs to know of an OpenCL command: its series, and whether its input has changed. */
#ifndef GW_CAPTURE_OPENCL_SAMPLING_H
#define GW_CAPTURE_OPENCL_SAMPLING_H

#include "capture/opencl/call.h"
#include "capture/series.h"

/* The series of an enqueue call. The first command after a wait is of its own series: on an idle GPU, timestamps take
 * in some 10 microseconds of the launch. */
struct gw_series *gw_cl_series_of(const struct gw_cl_call *call, bool after_wait);

/* Stands for a launch's arguments and for the uploads before it; 0 for any other command. */
uint64_t gw_cl_input_of(const struct gw_cl_call *call);

/* After every call: follows the names of kernels, their arguments, and uploads. */
void gw_cl_series_watch(const struct gw_cl_call *call);

#endif
