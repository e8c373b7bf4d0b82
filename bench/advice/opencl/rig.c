#include "opencl/rig.h"

enum { MOST = 16 };

extern const char kernel_source[];

const struct pair pairs[] = {
    {"finish-before-host-work", "needless-sync", finish_before_host_work},
    {"finish-after-each-launch", "needless-sync", finish_after_each_launch},
    {"release-while-running", "hidden-sync", release_while_running},
    {"finish-each-device", "serial-devices", finish_each_device},
    {"read-each-device", "serial-devices", read_each_device},
    {"rounds-on-one-queue", "no-overlap", rounds_on_one_queue},
    {"pageable-writes", "pageable-transfer", pageable_writes},
    {"pageable-reads", "pageable-transfer", pageable_reads},
    {"map-and-memcpy", "pageable-transfer", map_and_memcpy},
    {"write-each-row", "small-transfers", write_each_row},
    {"read-each-row", "small-transfers", read_each_row},
    {"build-each-round", "repeated-setup", build_each_round},
    {"buffer-each-round", "repeated-setup", buffer_each_round},
    {"context-each-round", "repeated-setup", context_each_round},
    {0},
};

cl_device_id main_device, other_device;

void must(cl_int status, const char *file, int line)
{
    if (status != CL_SUCCESS)
        give_up(FAILED, "%s:%d: OpenCL error %d", file, line, status);
}

const char *open_api(void)
{
    static char name[256];
    cl_platform_id platforms[MOST];
    cl_device_id devices[2 * MOST];
    cl_uint platform_count = 0, count = 0;
    const cl_device_type types[] = {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_CPU};
    clGetPlatformIDs(MOST, platforms, &platform_count);
    for (size_t type = 0; type < 2; type++) {
        for (cl_uint i = 0, found = 0; i < platform_count && i < MOST && count < 2; i++)
            if (clGetDeviceIDs(platforms[i], types[type], MOST, devices + count, &found) == CL_SUCCESS)
                count += found;
    }
    if (!count)
        give_up(NOT_POSSIBLE_HERE, "there is no OpenCL device");
    main_device = devices[0];
    other_device = count > 1 ? devices[1] : NULL;
    MUST(clGetDeviceInfo(main_device, CL_DEVICE_NAME, sizeof name - 1, name, NULL));
    return name;
}

cl_program build_program(cl_context context)
{
    const char *source = kernel_source;
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    MUST(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    return program;
}

cl_kernel make_spin(cl_program program, cl_mem buffer, int steps)
{
    cl_kernel kernel = clCreateKernel(program, "spin", NULL);
    MUST(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    MUST(clSetKernelArg(kernel, 1, sizeof steps, &steps));
    return kernel;
}

cl_mem make_buffer(cl_context context, size_t size_bytes)
{
    return clCreateBuffer(context, CL_MEM_READ_WRITE, size_bytes, NULL, NULL);
}

float first_value(const struct rig *rig)
{
    float value = 0;
    READ(rig->queue, rig->buffer, CL_TRUE, 0, sizeof value, &value);
    return value;
}

struct rig open_rig(cl_device_id device, size_t size_bytes, int steps)
{
    const float zero = 0;
    struct rig rig = {.context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL)};
    rig.program = build_program(rig.context);
    rig.queue = clCreateCommandQueue(rig.context, device, 0, NULL);
    rig.buffer = make_buffer(rig.context, size_bytes);
    rig.spin = make_spin(rig.program, rig.buffer, 0);
    MUST(clEnqueueFillBuffer(rig.queue, rig.buffer, &zero, sizeof zero, 0, size_bytes, 0, NULL, NULL));
    LAUNCH(rig.queue, rig.spin);
    first_value(&rig);
    MUST(clSetKernelArg(rig.spin, 1, sizeof steps, &steps));
    return rig;
}

void close_rig(const struct rig *rig)
{
    MUST(clReleaseKernel(rig->spin));
    MUST(clReleaseMemObject(rig->buffer));
    MUST(clReleaseCommandQueue(rig->queue));
    MUST(clReleaseProgram(rig->program));
    MUST(clReleaseContext(rig->context));
}

struct pinned pin(const struct rig *rig, size_t size_bytes)
{
    cl_int status;
    struct pinned pinned = {.buffer = clCreateBuffer(rig->context, CL_MEM_ALLOC_HOST_PTR, size_bytes, NULL, NULL)};
    pinned.values = clEnqueueMapBuffer(rig->queue, pinned.buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, size_bytes, 0,
                                       NULL, NULL, &status);
    MUST(status);
    fill(pinned.values, size_bytes);
    return pinned;
}

void unpin(const struct rig *rig, struct pinned pinned)
{
    MUST(clEnqueueUnmapMemObject(rig->queue, pinned.buffer, pinned.values, 0, NULL, NULL));
    MUST(clFinish(rig->queue));
    MUST(clReleaseMemObject(pinned.buffer));
}
