/* Conjugate gradients on one device. Nothing here is global: each call is told which context to use. */
#ifndef SOLVER_GRADIENTS_H
#define SOLVER_GRADIENTS_H

#include "common/device.h"
#include "solver/system.h"

struct context {
    struct device device;
    cl_command_queue queue;
};

struct context context_open(cl_device_id id);
void context_close(struct context *context);

struct gradients;

/* Allocates in the context. `system` must outlive the result. */
struct gradients *gradients_create(const struct context *context, const struct system *system);
void gradients_free(struct gradients *gradients);

/* Copies the system to the device. Returns the first error. */
cl_int gradients_upload(const struct context *context, const struct gradients *gradients);

/* Returns the number of iterations. */
int gradients_solve(const struct context *context, const struct gradients *gradients, float *solution);

#endif
