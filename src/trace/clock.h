/* The clock of every host time in a trace. It is the same in all processes of one machine. */
#ifndef GW_TRACE_CLOCK_H
#define GW_TRACE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define GW_US INT64_C(1000)
#define GW_MS INT64_C(1000000)
#define GW_SECOND INT64_C(1000000000)

static inline int64_t gw_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * GW_SECOND + now.tv_nsec;
}

#endif
