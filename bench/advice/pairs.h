/* A pair is one program in two forms: as first written, and with gpuwhy's advice followed. */
#ifndef BENCH_PAIRS_H
#define BENCH_PAIRS_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { KIB = 1 << 10, MIB = 1 << 20 };

/* Steps of the spin kernel that take 2 to 4 ms, on a CPU core and on a GPU alike. */
enum { TICK = 1000000 };

struct pair {
    const char *name, *advice;
    /* Does its work between start_timer and stop_timer. Returns a result, which the fix must not change. */
    double (*run)(bool fixed);
};

/* Each API's program has these. The list ends with a blank. */
extern const struct pair pairs[];
const char *open_api(void); /* returns the device's name */

void start_timer(void);
void stop_timer(void);

/* Keeps this thread busy. */
void host_work(int us);

/* Pageable memory, with every page touched, and filled as by `fill`. */
float *host_floats(size_t size_bytes);
void fill(float *values, size_t size_bytes);
/* The sum of one value in every 4 KiB. */
double sample(const float *values, size_t size_bytes);

/* Ends the program with this code after a line on stderr. */
enum { FAILED = 1, NOT_POSSIBLE_HERE = 77 };
__attribute__((format(printf, 2, 3), noreturn)) void give_up(int code, const char *format, ...);

#ifdef __cplusplus
}
#endif

#endif
