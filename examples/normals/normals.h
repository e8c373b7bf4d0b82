/* One job, done three ways: in OpenCL, by cuRAND, and on the CPU. */
#ifndef NORMALS_NORMALS_H
#define NORMALS_NORMALS_H

#include "common/example.h"

struct job {
    size_t count; /* of numbers in a batch: a multiple of 4 */
    int batches;  /* each overwrites the one before, so the last is the result */
    uint32_t key[2];
    bool as_asked;
};

/* By the host's clock. */
struct phases {
    double set_up_ms, generate_ms, tear_down_ms;
};

/* False, after saying why, if there is no cuRAND or no CUDA device. */
bool draw_with_curand(const struct job *job, float *numbers, struct phases *phases);

/* The last batch, as the OpenCL kernel must make it. */
void draw_on_cpu(const struct job *job, float *numbers);

/* Prints whether the numbers pass for independent standard normals. */
bool check_statistics(const char *what, const float *numbers, size_t count);

#endif
