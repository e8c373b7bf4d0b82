/* An OpenCL driver in which every command is over as soon as it is enqueued, and threads share nothing. What a launch
 * costs on it under gpuwhy is gpuwhy's own cost. It has only what launches.c calls. */
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl_icd.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

enum { COMMAND_NS = 50 };

static const cl_icd_dispatch table;

struct object {
    const cl_icd_dispatch *dispatch;
    cl_ulong time_ns;
};

static struct object the_platform = {&table, 0}, the_device = {&table, 0};

static void *make(cl_int *status)
{
    struct object *object = malloc(sizeof *object);
    if (object)
        *object = (struct object){&table, 0};
    if (status)
        *status = object ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
    return object;
}

static cl_int answer(const void *what, size_t needed, size_t size, void *value, size_t *size_out)
{
    if (value && size < needed)
        return CL_INVALID_VALUE;
    if (value)
        memcpy(value, what, needed);
    if (size_out)
        *size_out = needed;
    return CL_SUCCESS;
}

static cl_int get_platforms(cl_uint capacity, cl_platform_id *platforms, cl_uint *count)
{
    if (platforms)
        *platforms = (void *)&the_platform;
    if (count)
        *count = 1;
    return CL_SUCCESS;
}

static cl_int platform_info(cl_platform_id platform, cl_platform_info what, size_t size, void *value, size_t *size_out)
{
    const char *text = what == CL_PLATFORM_EXTENSIONS ? "cl_khr_icd"
                       : what == CL_PLATFORM_VERSION  ? "OpenCL 1.2 "
                                                      : "null";
    return answer(text, strlen(text) + 1, size, value, size_out);
}

static cl_int get_devices(cl_platform_id platform, cl_device_type type, cl_uint capacity, cl_device_id *devices,
                          cl_uint *count)
{
    if (devices)
        *devices = (void *)&the_device;
    if (count)
        *count = 1;
    return CL_SUCCESS;
}

static cl_int device_info(cl_device_id device, cl_device_info what, size_t size, void *value, size_t *size_out)
{
    return what == CL_DEVICE_NAME ? answer("null device", sizeof "null device", size, value, size_out)
                                  : CL_INVALID_VALUE;
}

static cl_context make_context(const cl_context_properties *properties, cl_uint count, const cl_device_id *devices,
                               void (*callback)(const char *, const void *, size_t, void *), void *data, cl_int *status)
{
    return make(status);
}

static cl_command_queue make_queue(cl_context context, cl_device_id device, cl_command_queue_properties properties,
                                   cl_int *status)
{
    return make(status);
}

static cl_program make_program(cl_context context, cl_uint count, const char **parts, const size_t *sizes,
                               cl_int *status)
{
    return make(status);
}

static cl_kernel make_kernel(cl_program program, const char *name, cl_int *status)
{
    return make(status);
}

static cl_mem make_buffer(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *status)
{
    return make(status);
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                     const size_t *global, const size_t *local, cl_uint wait_count, const cl_event *wait_list,
                     cl_event *event)
{
    struct timespec now;
    struct object *made = event ? make(NULL) : NULL;
    if (made) {
        clock_gettime(CLOCK_MONOTONIC, &now);
        made->time_ns = now.tv_sec * 1000000000ULL + now.tv_nsec;
        *event = (void *)made;
    }
    return CL_SUCCESS;
}

static cl_int event_time(cl_event event, cl_profiling_info what, size_t size, void *value, size_t *size_out)
{
    cl_ulong time_ns = ((struct object *)event)->time_ns + (what == CL_PROFILING_COMMAND_END ? COMMAND_NS : 0);
    return answer(&time_ns, sizeof time_ns, size, value, size_out);
}

static cl_int release_event(cl_event event)
{
    free(event);
    return CL_SUCCESS;
}

static cl_int succeed(void)
{
    return CL_SUCCESS;
}

static cl_int refuse(void)
{
    return CL_INVALID_VALUE;
}

/* These ignore their arguments, which every ABI that OpenCL runs on allows. */
#define AS(name, function) .name = (__typeof__(table.name))(void (*)(void))(function)

static const cl_icd_dispatch table = {
    .clGetPlatformInfo = platform_info,
    .clGetDeviceIDs = get_devices,
    .clGetDeviceInfo = device_info,
    .clCreateContext = make_context,
    .clCreateCommandQueue = make_queue,
    .clCreateProgramWithSource = make_program,
    .clCreateKernel = make_kernel,
    .clCreateBuffer = make_buffer,
    .clEnqueueNDRangeKernel = launch,
    .clGetEventProfilingInfo = event_time,
    .clReleaseEvent = release_event,
    AS(clBuildProgram, succeed),
    AS(clSetKernelArg, succeed),
    AS(clFinish, succeed),
    AS(clGetContextInfo, refuse),
    AS(clGetKernelInfo, refuse),
    AS(clGetKernelArgInfo, refuse),
    AS(clGetProgramInfo, refuse),
    AS(clGetEventInfo, refuse),
    AS(clGetKernelWorkGroupInfo, refuse),
    AS(clGetProgramBuildInfo, refuse),
};

__attribute__((visibility("default"))) void *clGetExtensionFunctionAddress(const char *func_name)
{
    if (strcmp(func_name, "clIcdGetPlatformIDsKHR") == 0)
        return (void *)get_platforms;
    return strcmp(func_name, "clGetPlatformInfo") == 0 ? (void *)platform_info : NULL;
}
/* NOLINTEND(misc-unused-parameters) */
