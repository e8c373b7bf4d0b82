/* What the examples share apart from OpenCL: options, a host timer, seeded data, and the check of a result.
 * An example exits with 0 if its result is right, 1 if it is wrong or a call failed, and 2 for bad usage. */
#ifndef EXAMPLE_H
#define EXAMPLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

struct options {
    bool as_asked, small;
    const char *device; /* NULL for the default */
    char **files;
    int file_count;
};

/* An example's own option: a whole number from 1 to `most`, or a flag if `most` is 0. */
struct extra_option {
    const char *name, *help;
    int *value;
    int most;
};

struct usage {
    const char *summary, *mistake;
    const char *files; /* NULL if the example takes none */
    struct extra_option extras[4];
};

/* Exits after --help or bad usage. */
struct options parse_options(int argc, char **argv, const struct usage *usage);

/* These print a line and exit: with 1, and with 2. */
__attribute__((format(printf, 1, 2))) _Noreturn void fail(const char *format, ...);
__attribute__((format(printf, 1, 2))) _Noreturn void fail_usage(const char *format, ...);

/* Zeroed memory; never NULL. */
void *allocate(size_t count, size_t item_bytes);

double now_ms(void);

/* `count` values spread evenly over (-scale, scale), the same for the same seed. */
float *seeded_floats(size_t count, float scale, uint64_t seed);

/* Prints whether `found` is within `tolerance` times the largest value of `expected`. A NaN is not. */
bool check_floats(const char *what, const float *found, const float *expected, size_t count, double tolerance);

#endif
