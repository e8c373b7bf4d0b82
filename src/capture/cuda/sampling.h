/* Chooses the kernels that CUPTI times. That is all of them, unless the program keeps launching short ones so fast that
 * their records would cost it more than 1 to 3%. Then series.h decides.
 *
 * Call these only from inside a call's callback, except `gw_cuda_sampling_learn`. */
#ifndef GW_CAPTURE_CUDA_SAMPLING_H
#define GW_CAPTURE_CUDA_SAMPLING_H

#include "capture/cuda/entry_point.h"
#include "capture/cuda/libraries.h"

/* Before and after each of the program's calls. */
void gw_cuda_sampling_enter(const struct gw_cuda_entry_point *entry);
void gw_cuda_sampling_leave(const struct gw_open_call *call, int status);

/* Before the driver's launch. `call` is the program's own, which may be the runtime's, and `name` is the kernel's. */
void gw_cuda_sampling_launch(const struct gw_cuda_entry_point *entry, const CUpti_CallbackData *data,
                             const struct gw_open_call *call, uint32_t name);

/* For each kernel's record, on any thread. */
void gw_cuda_sampling_learn(uint32_t correlation, int64_t duration_ns);

#endif
