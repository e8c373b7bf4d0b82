/* Kernel names, which run to thousands of characters. Each is written once for the process, and then goes by number. */
#ifndef GW_CAPTURE_CUDA_NAMES_H
#define GW_CAPTURE_CUDA_NAMES_H

#include <stdbool.h>
#include <stdint.h>

/* 0 for NULL, or without memory. Any thread may call it; only a new name takes a lock. */
uint32_t gw_cuda_name(const char *name);

/* The same for a launch. A kernel that was seen lately is known by its handle, without reading its name. */
uint32_t gw_cuda_name_of(uint64_t handle, const char *name);

/* Whether this has lately been called with the same kernel, which is then loaded in that context. */
bool gw_cuda_was_asked_of(uint64_t handle, uint32_t context);

/* For when code is unloaded, since other kernels may get its handles. */
void gw_cuda_names_forget_handles(void);

/* For a forked child, whose streams have seen none of them. */
void gw_cuda_names_forget(void);

#endif
