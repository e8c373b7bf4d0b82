/* Tells when a kernel is launched with other parameters than before. Their values are not kept.
 *
 * For one thread only, inside a call's callback, and for a function that has been launched. */
#ifndef GW_CAPTURE_CUDA_PARAMETERS_H
#define GW_CAPTURE_CUDA_PARAMETERS_H

#include "capture/cuda/libraries.h"

/* Covers the start of each of the first parameters; 0 if they cannot be read. */
uint64_t gw_cuda_parameters_hash(CUfunction function, void *const *parameters);

/* Before code is unloaded, which lets another kernel take a handle. */
void gw_cuda_parameters_forget(void);

#endif
