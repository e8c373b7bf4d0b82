/* Kernel names, which run to thousands of characters. Each is written once for the process, and then goes by number. */
#ifndef GW_CAPTURE_CUDA_NAMES_H
#define GW_CAPTURE_CUDA_NAMES_H

#include <stdint.h>

/* 0 for NULL, or without memory. Any thread may call it; only a new name takes a lock. */
uint32_t gw_cuda_name(const char *name);

/* For a forked child, whose streams have seen none of them. */
void gw_cuda_names_forget(void);

#endif
