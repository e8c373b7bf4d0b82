/* Allocation for the gpuwhy program, which ends with a message when memory runs out. Capture never uses this. */
#ifndef GW_BASE_MEMORY_H
#define GW_BASE_MEMORY_H

#include <stddef.h>
#include <stdlib.h>

/* The exit code for a failure of gpuwhy's own. */
enum { GW_EXIT_FAILURE = 125 };

_Noreturn void gw_out_of_memory(void);

/* Zeroed. Never NULL, also for a count of 0. */
__attribute__((returns_nonnull)) void *gw_alloc(size_t count, size_t item_bytes);

/* A new string, which the caller frees. */
__attribute__((returns_nonnull, format(printf, 1, 2))) char *gw_format(const char *format, ...);

#define GW_LENGTH(array) (sizeof(array) / sizeof *(array))

#endif
