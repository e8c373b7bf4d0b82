/* A sparse, symmetric, positive definite system, and its solution on the CPU. */
#ifndef SOLVER_SYSTEM_H
#define SOLVER_SYSTEM_H

#include <stdint.h>

/* Solving stops once the residual is this much shorter than the right-hand side. */
#define TOLERANCE 1e-6
enum { MAX_ITERATIONS = 2000 };

/* The matrix is in compressed sparse rows. */
struct system {
    int size;
    int32_t *row_starts, *columns;
    float *values, *right_side;
};

/* Heat spreading and leaking on a square grid, from sources that depend on the seed. */
struct system system_create(int side, int seed);
void system_free(struct system *system);

/* Conjugate gradients in double precision. The caller frees the solution. */
float *solve_on_cpu(const struct system *system);

#endif
