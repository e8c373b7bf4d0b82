#include "common/device.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PLATFORMS = 16, NAME_BYTES = 256 };

const char *status_name(cl_int status)
{
#define NAME(code)                                                                                                     \
    case code:                                                                                                         \
        return #code
    switch (status) {
        NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE);
        NAME(CL_OUT_OF_RESOURCES);
        NAME(CL_OUT_OF_HOST_MEMORY);
        NAME(CL_BUILD_PROGRAM_FAILURE);
        NAME(CL_INVALID_CONTEXT);
        NAME(CL_INVALID_COMMAND_QUEUE);
        NAME(CL_INVALID_BUFFER_SIZE);
        NAME(CL_INVALID_WORK_GROUP_SIZE);
    default:
        return "OpenCL error";
    }
#undef NAME
}

void check_status(cl_int status, const char *file, int line)
{
    if (status != CL_SUCCESS)
        fail("%s:%d: %s (%d)", basename(file), line, status_name(status), status);
}

static const char *device_name(cl_device_id id, char *name)
{
    CHECK(clGetDeviceInfo(id, CL_DEVICE_NAME, NAME_BYTES, name, NULL));
    return name;
}

bool is_gpu(cl_device_id device)
{
    cl_device_type type;
    CHECK(clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof type, &type, NULL));
    return type & CL_DEVICE_TYPE_GPU;
}

static cl_uint list_devices(cl_device_id *devices)
{
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint platform_count = 0, total = 0;
    if (clGetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count) != CL_SUCCESS)
        return 0;
    for (cl_uint i = 0; i < platform_count && i < MAX_PLATFORMS && total < MAX_DEVICES; i++) {
        cl_uint count = 0, room = MAX_DEVICES - total;
        if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, room, devices + total, &count) == CL_SUCCESS)
            total += count < room ? count : room;
    }
    return total;
}

static bool is_wanted(const char *wanted, cl_device_id device, cl_uint number)
{
    char name[NAME_BYTES], *end;
    unsigned long wanted_number = strtoul(wanted, &end, 10);
    if (end == wanted || *end)
        return strcasestr(device_name(device, name), wanted) != NULL;
    return wanted_number == number;
}

cl_device_id choose_device(const struct options *options)
{
    cl_device_id devices[MAX_DEVICES];
    cl_uint count = list_devices(devices);
    if (count == 0)
        fail("no OpenCL device was found; without a GPU, install PoCL (pocl-opencl-icd)");
    for (cl_uint i = 0; i < count; i++)
        if (options->device ? is_wanted(options->device, devices[i], i) : is_gpu(devices[i]))
            return devices[i];
    if (!options->device)
        return devices[0];
    char name[NAME_BYTES];
    for (cl_uint i = 0; i < count; i++)
        fprintf(stderr, "device %u: %s\n", i, device_name(devices[i], name));
    fail_usage("none of these devices is '%s'", options->device);
}

static void print_build_log(const struct device *device)
{
    size_t size_bytes = 0;
    CHECK(clGetProgramBuildInfo(device->program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size_bytes));
    char *log = allocate(size_bytes + 1, 1);
    CHECK(clGetProgramBuildInfo(device->program, device->id, CL_PROGRAM_BUILD_LOG, size_bytes, log, NULL));
    fprintf(stderr, "%s\n", log);
    free(log);
}

struct device open_device(cl_device_id id, const char *build_options)
{
    char name[NAME_BYTES];
    printf("device: %s\n", device_name(id, name));
    struct device device = {.id = id};
    const char *source = kernel_source;
    cl_int status;
    device.context = clCreateContext(NULL, 1, &id, NULL, NULL, &status);
    CHECK(status);
    device.program = clCreateProgramWithSource(device.context, 1, &source, NULL, &status);
    CHECK(status);
    status = clBuildProgram(device.program, 1, &id, build_options, NULL, NULL);
    if (status == CL_BUILD_PROGRAM_FAILURE)
        print_build_log(&device);
    CHECK(status);
    return device;
}

void close_device(struct device *device)
{
    CHECK(clReleaseProgram(device->program));
    CHECK(clReleaseContext(device->context));
}

cl_kernel create_kernel(const struct device *device, const char *name)
{
    cl_int status;
    cl_kernel kernel = clCreateKernel(device->program, name, &status);
    CHECK(status);
    return kernel;
}

cl_mem create_buffer(const struct device *device, size_t size_bytes, const void *initial)
{
    cl_int status;
    cl_mem_flags flags = CL_MEM_READ_WRITE | (initial ? CL_MEM_COPY_HOST_PTR : 0);
    cl_mem buffer = clCreateBuffer(device->context, flags, size_bytes, (void *)initial, &status);
    CHECK(status);
    return buffer;
}

double device_ms(cl_event first, cl_event last)
{
    cl_ulong start_ns, end_ns;
    CHECK(clGetEventProfilingInfo(first, CL_PROFILING_COMMAND_START, sizeof start_ns, &start_ns, NULL));
    CHECK(clGetEventProfilingInfo(last, CL_PROFILING_COMMAND_END, sizeof end_ns, &end_ns, NULL));
    return (double)(end_ns - start_ns) / 1e6;
}
