/* Set-up for the OpenCL pairs. Commands are macros, so that their source line is the pair's own. */
#ifndef BENCH_RIG_H
#define BENCH_RIG_H

#define CL_TARGET_OPENCL_VERSION 120
#include "pairs.h"
#include <CL/cl.h>

struct rig {
    cl_context context;
    cl_program program;
    cl_command_queue queue;
    cl_kernel spin;
    cl_mem buffer;
};

/* The first GPU, or else the first device; and any other device, or NULL. */
extern cl_device_id main_device, other_device;

void must(cl_int status, const char *file, int line);
#define MUST(status) must(status, __FILE__, __LINE__)

#define LAUNCH(queue, kernel)                                                                                          \
    MUST(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, (const size_t[]){1}, NULL, 0, NULL, NULL))
#define WRITE(queue, buffer, blocking, offset, size, host)                                                             \
    MUST(clEnqueueWriteBuffer(queue, buffer, blocking, offset, size, host, 0, NULL, NULL))
#define READ(queue, buffer, blocking, offset, size, host)                                                              \
    MUST(clEnqueueReadBuffer(queue, buffer, blocking, offset, size, host, 0, NULL, NULL))

/* Everything made, and the kernel run once on a zeroed buffer, then set to take this many steps. */
struct rig open_rig(cl_device_id device, size_t size_bytes, int steps);
void close_rig(const struct rig *rig);

cl_program build_program(cl_context context);
cl_kernel make_spin(cl_program program, cl_mem buffer, int steps);
cl_mem make_buffer(cl_context context, size_t size_bytes);
/* Reads the first value of the rig's buffer. */
float first_value(const struct rig *rig);

struct pinned {
    cl_mem buffer;
    float *values;
};

struct pinned pin(const struct rig *rig, size_t size_bytes);
void unpin(const struct rig *rig, struct pinned pinned);

/* waits.c */
double finish_before_host_work(bool fixed), finish_after_each_launch(bool fixed), release_while_running(bool fixed);
double finish_each_device(bool fixed), read_each_device(bool fixed);
/* transfers.c */
double rounds_on_one_queue(bool fixed), pageable_writes(bool fixed), pageable_reads(bool fixed);
double map_and_memcpy(bool fixed), write_each_row(bool fixed), read_each_row(bool fixed);
/* setup.c */
double build_each_round(bool fixed), buffer_each_round(bool fixed), context_each_round(bool fixed);

#endif
