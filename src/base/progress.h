/* Shows on stderr what gpuwhy is doing, once that has taken a second, and only if stderr is a terminal. */
#ifndef GW_BASE_PROGRESS_H
#define GW_BASE_PROGRESS_H

#include <stdint.h>

void gw_progress_start(void);
/* Erases the line. Call it before printing anything to the terminal; a second call does nothing. */
void gw_progress_stop(void);

/* These cost next to nothing, started or not. `words` is a constant; a `total` of 0 is unknown. */
void gw_progress_stage(const char *words, uint64_t total);
void gw_progress_at(uint64_t done);
void gw_progress_rank(uint32_t position, uint32_t count);

#endif
