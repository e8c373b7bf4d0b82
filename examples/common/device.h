/* OpenCL set-up for the examples. Commands are not wrapped, so that a report names the example's own lines. */
#ifndef EXAMPLE_DEVICE_H
#define EXAMPLE_DEVICE_H

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 300
#endif
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "common/example.h"
#include <CL/cl.h>

enum { MAX_DEVICES = 64 };

/* The example's .cl file. */
extern const char kernel_source[];

/* Exits, naming the line, unless `status` is CL_SUCCESS. */
#define CHECK(status) check_status(status, __FILE__, __LINE__)
void check_status(cl_int status, const char *file, int line);
const char *status_name(cl_int status);

#define SET_ARG(kernel, index, value) CHECK(clSetKernelArg(kernel, index, sizeof(value), &(value)))

/* The device that --device names; without it, the first GPU, or else the first device. */
cl_device_id choose_device(const struct options *options);
bool is_gpu(cl_device_id device);

/* One device with a context of its own, and the example's kernels built for it. */
struct device {
    cl_device_id id;
    cl_context context;
    cl_program program;
};

/* Prints the device's name. */
struct device open_device(cl_device_id id, const char *build_options);
void close_device(struct device *device);

cl_kernel create_kernel(const struct device *device, const char *name);
/* `initial` may be NULL. */
cl_mem create_buffer(const struct device *device, size_t size_bytes, const void *initial);

/* From the start of one finished command to the end of another, by the device's clock. */
double device_ms(cl_event first, cl_event last);

static inline size_t round_up(size_t count, size_t multiple)
{
    return (count + multiple - 1) / multiple * multiple;
}

#endif
