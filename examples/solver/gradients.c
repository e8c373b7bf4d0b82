#include "solver/gradients.h"
#include <stdio.h>
#include <stdlib.h>

/* Reading the residual makes the device run dry, so it is done only now and then. */
enum { GROUP_SIZE = 64, MAX_GROUPS = 4096, ITERATIONS_PER_READ = 25, SCALAR_COUNT = 3, KERNELS = 5 };

enum { NONE, ROW_STARTS, COLUMNS, VALUES, X, RESIDUAL, DIRECTION, PRODUCT, PARTS, SCALARS, BUFFERS };

/* Each kernel takes a count, and then these buffers. */
static const struct {
    const char *name;
    bool one_group;
    int buffers[6];
} ITERATION[KERNELS] = {
    {"multiply", false, {ROW_STARTS, COLUMNS, VALUES, DIRECTION, PRODUCT, PARTS}},
    {"choose_step", true, {PARTS, SCALARS}},
    {"advance", false, {SCALARS, DIRECTION, PRODUCT, X, RESIDUAL, PARTS}},
    {"choose_turn", true, {PARTS, SCALARS}},
    {"turn", false, {SCALARS, RESIDUAL, DIRECTION}},
};

struct gradients {
    const struct system *system;
    int group_count;
    float first_scalars[SCALAR_COUNT], *zeros;
    size_t size_bytes[BUFFERS];
    cl_mem buffers[BUFFERS];
    cl_kernel kernels[KERNELS];
};

struct context context_open(cl_device_id id)
{
    char defines[32];
    snprintf(defines, sizeof defines, "-DGROUP_SIZE=%d", GROUP_SIZE);
    struct context context = {.device = open_device(id, defines)};
    cl_int status;
    context.queue = clCreateCommandQueue(context.device.context, id, 0, &status);
    CHECK(status);
    return context;
}

void context_close(struct context *context)
{
    CHECK(clReleaseCommandQueue(context->queue));
    close_device(&context->device);
}

struct gradients *gradients_create(const struct context *context, const struct system *system)
{
    struct gradients *gradients = allocate(1, sizeof *gradients);
    int groups = (int)(round_up(system->size, GROUP_SIZE) / GROUP_SIZE);
    gradients->system = system;
    gradients->group_count = groups < MAX_GROUPS ? groups : MAX_GROUPS;
    gradients->zeros = allocate(system->size, sizeof(float));
    double square = 0;
    for (int i = 0; i < system->size; i++)
        square += system->right_side[i] * system->right_side[i];
    gradients->first_scalars[0] = (float)square;

    int entries = system->row_starts[system->size];
    const int counts[BUFFERS] = {[ROW_STARTS] = system->size + 1,
                                 [COLUMNS] = entries,
                                 [VALUES] = entries,
                                 [PARTS] = gradients->group_count,
                                 [SCALARS] = SCALAR_COUNT};
    for (int i = NONE + 1; i < BUFFERS; i++) {
        gradients->size_bytes[i] = (counts[i] ? counts[i] : system->size) * sizeof(float);
        gradients->buffers[i] = create_buffer(&context->device, gradients->size_bytes[i], NULL);
    }
    for (int i = 0; i < KERNELS; i++) {
        cl_kernel kernel = gradients->kernels[i] = create_kernel(&context->device, ITERATION[i].name);
        int count = ITERATION[i].one_group ? gradients->group_count : system->size;
        SET_ARG(kernel, 0, count);
        for (cl_uint index = 0; index < COUNT_OF(ITERATION[i].buffers) && ITERATION[i].buffers[index] != NONE; index++)
            SET_ARG(kernel, 1 + index, gradients->buffers[ITERATION[i].buffers[index]]);
    }
    return gradients;
}

void gradients_free(struct gradients *gradients)
{
    for (int i = 0; i < KERNELS; i++)
        CHECK(clReleaseKernel(gradients->kernels[i]));
    for (int i = NONE + 1; i < BUFFERS; i++)
        CHECK(clReleaseMemObject(gradients->buffers[i]));
    free(gradients->zeros);
    free(gradients);
}

cl_int gradients_upload(const struct context *context, const struct gradients *gradients)
{
    const struct system *system = gradients->system;
    const void *const from[BUFFERS] = {[ROW_STARTS] = system->row_starts,   [COLUMNS] = system->columns,
                                       [VALUES] = system->values,           [X] = gradients->zeros,
                                       [RESIDUAL] = system->right_side,     [DIRECTION] = system->right_side,
                                       [SCALARS] = gradients->first_scalars};
    cl_int status = CL_SUCCESS;
    for (int i = 0; i < BUFFERS && status == CL_SUCCESS; i++) {
        cl_mem to = gradients->buffers[i];
        if (from[i])
            status =
                clEnqueueWriteBuffer(context->queue, to, CL_TRUE, 0, gradients->size_bytes[i], from[i], 0, NULL, NULL);
    }
    return status;
}

int gradients_solve(const struct context *context, const struct gradients *gradients, float *solution)
{
    cl_command_queue queue = context->queue;
    const cl_mem *buffers = gradients->buffers;
    float square = gradients->first_scalars[0];
    double goal = square * TOLERANCE * TOLERANCE;
    int iterations = 0;
    for (; square > goal && iterations < MAX_ITERATIONS; iterations += ITERATIONS_PER_READ) {
        for (int launch = 0; launch < ITERATIONS_PER_READ * KERNELS; launch++) {
            int i = launch % KERNELS;
            size_t group = GROUP_SIZE, items = group * (ITERATION[i].one_group ? 1 : gradients->group_count);
            CHECK(clEnqueueNDRangeKernel(queue, gradients->kernels[i], 1, NULL, &items, &group, 0, NULL, NULL));
        }
        CHECK(clEnqueueReadBuffer(queue, buffers[SCALARS], CL_TRUE, 0, sizeof square, &square, 0, NULL, NULL));
    }
    CHECK(clEnqueueReadBuffer(queue, buffers[X], CL_TRUE, 0, gradients->size_bytes[X], solution, 0, NULL, NULL));
    return iterations;
}
