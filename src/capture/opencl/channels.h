/* Intel FPGA channels are declared in a program's source and never show in the API. So the source of a program that
 * uses them is kept in the trace. */
#ifndef GW_CAPTURE_OPENCL_CHANNELS_H
#define GW_CAPTURE_OPENCL_CHANNELS_H

#include <stdbool.h>

/* Whether the process has made a pipe, or a program with channels: its kernels may then have to run together. */
bool gw_cl_has_pipes(void);

#endif
