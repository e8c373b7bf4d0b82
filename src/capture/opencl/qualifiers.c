/* Under --check, records the qualifiers of kernels' parameters, which say whether a kernel can write an argument.
 *
 * Most drivers tell them only for a program that was built with -cl-kernel-arg-info. Adding that to the program's own
 * build would show in its queries and its binaries, so a private twin is built instead. That takes time, and is put off
 * until the answer can matter: the context has a second queue or an out-of-order one, or a mapping is open for reading.
 */
#include "capture/opencl/call.h"
#include "capture/opencl/parameters.h"
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_KEPT_BYTES = 64 << 20 };

/* A program whose kernels would not tell. The program itself may be gone by the time that its twin is built. */
struct silent_program {
    struct silent_program *next;
    cl_program handle;          /* NULL once the handle means something else */
    struct gw_cl_recipe recipe; /* without texts once the twin is taken in hand, or if there can be none */
    uint64_t call_id;           /* that made one of its kernels */
};

struct context {
    struct context *next;
    cl_context handle;
    unsigned queue_count;
    bool wants_twins;
    struct silent_program *programs;
};

/* The lock is never held over a driver's call. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct context *contexts;
static _Atomic size_t kept_bytes;
static _Atomic int open_mappings;
static atomic_bool mapped_for_reading;

static void build_twin(cl_context context, const struct silent_program *program)
{
    char *options;
    /* Without -w, some compilers would print their count of warnings a second time. */
    if (asprintf(&options, "%s -w -cl-kernel-arg-info", program->recipe.options) < 0)
        return;
    cl_program twin =
        GW_CL(clCreateProgramWithSource)(context, 1, (const char *[]){program->recipe.source}, NULL, NULL);
    cl_uint count = 0;
    if (twin && GW_CL(clBuildProgram)(twin, 1, &program->recipe.device, options, NULL, NULL) == CL_SUCCESS)
        GW_CL(clCreateKernelsInProgram)(twin, 0, NULL, &count);
    cl_kernel *kernels = count ? calloc(count, sizeof(cl_kernel)) : NULL;
    if (kernels && GW_CL(clCreateKernelsInProgram)(twin, count, kernels, NULL) == CL_SUCCESS) {
        gw_cl_parameters_forget();
        gw_cl_describe_parameters(twin, kernels, count, program->call_id);
        for (cl_uint i = 0; i < count; i++)
            GW_CL(clReleaseKernel)(kernels[i]);
    }
    if (twin)
        GW_CL(clReleaseProgram)(twin);
    free(kernels);
    free(options);
}

static void free_texts(struct silent_program *program)
{
    kept_bytes -= program->recipe.source ? strlen(program->recipe.source) : 0;
    free(program->recipe.source);
    free(program->recipe.options);
    program->recipe.source = program->recipe.options = NULL;
}

/* With the lock held. A context's entry is never freed: the next context at its address takes it over. */
static struct context *find_context(cl_context handle)
{
    struct context *context = contexts;
    while (context && context->handle != handle)
        context = context->next;
    return context;
}

static void start_context(cl_context handle)
{
    pthread_mutex_lock(&lock);
    struct context *context = find_context(handle);
    if (!context && (context = calloc(1, sizeof *context))) {
        context->next = contexts;
        contexts = context;
    }
    while (context && context->programs) {
        struct silent_program *program = context->programs;
        context->programs = program->next;
        free_texts(program);
        free(program);
    }
    if (context)
        *context = (struct context){.next = context->next, .handle = handle};
    pthread_mutex_unlock(&lock);
}

/* Counts queues, and builds the twins that are wanted by now. */
static void update_context(cl_context handle, unsigned new_queues, bool wants_twins)
{
    pthread_mutex_lock(&lock);
    struct context *context = find_context(handle);
    if (context) {
        context->queue_count += new_queues;
        context->wants_twins |= wants_twins || context->queue_count > 1;
    }
    for (struct silent_program *program = context && context->wants_twins ? context->programs : NULL; program;) {
        if (!program->recipe.source) {
            program = program->next;
            continue;
        }
        struct silent_program taken = *program;
        program->recipe.source = program->recipe.options = NULL;
        pthread_mutex_unlock(&lock);
        build_twin(handle, &taken);
        free_texts(&taken);
        pthread_mutex_lock(&lock);
        program = context->programs;
    }
    pthread_mutex_unlock(&lock);
}

/* Whether the program is known to be silent. With `forget`, it is not from now on. */
static bool is_silent(cl_program handle, bool forget)
{
    bool found = false;
    pthread_mutex_lock(&lock);
    for (const struct context *context = contexts; context; context = context->next)
        for (struct silent_program *program = context->programs; program && !found; program = program->next) {
            found = program->handle == handle;
            program->handle = found && forget ? NULL : program->handle;
        }
    pthread_mutex_unlock(&lock);
    return found;
}

static void take_kernels(const struct gw_cl_call *call, const cl_kernel *kernels, cl_uint count)
{
    cl_program handle = gw_cl_pointer(call, 0);
    if (is_silent(handle, false) || gw_cl_describe_parameters(handle, kernels, count, call->open.id))
        return;
    struct silent_program *program = calloc(1, sizeof *program);
    if (!program)
        return;
    cl_context context_handle = NULL;
    GW_CL(clGetProgramInfo)(handle, CL_PROGRAM_CONTEXT, sizeof(cl_context), &context_handle, NULL);
    *program = (struct silent_program){.handle = handle, .call_id = call->open.id};
    if (kept_bytes < MAX_KEPT_BYTES)
        program->recipe = gw_cl_recipe_of(handle);
    kept_bytes += program->recipe.source ? strlen(program->recipe.source) : 0;
    pthread_mutex_lock(&lock);
    struct context *context = find_context(context_handle);
    if (context) {
        program->next = context->programs;
        context->programs = program;
    } else {
        free_texts(program);
        free(program);
    }
    pthread_mutex_unlock(&lock);
    update_context(context_handle, 0, false);
}

static void take_all_kernels(const struct gw_cl_call *call)
{
    cl_uint count = 0;
    if (call->arguments[2] && GW_CL(clCreateKernelsInProgram)(gw_cl_pointer(call, 0), 0, NULL, &count) == CL_SUCCESS)
        take_kernels(call, gw_cl_pointer(call, 2), count < call->arguments[1] ? count : call->arguments[1]);
}

static void take_queue(cl_command_queue queue, unsigned new_queues, bool wants_twins)
{
    cl_context context = NULL;
    cl_command_queue_properties properties = 0;
    GW_CL(clGetCommandQueueInfo)(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL);
    GW_CL(clGetCommandQueueInfo)(queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL);
    update_context(context, new_queues, wants_twins || properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
}

static void observe(struct gw_cl_call *call)
{
    void *made = (void *)(uintptr_t)call->returned;
    if (call->status != CL_SUCCESS || !gw_option(GW_OPTION_CHECK) || gw_forked())
        return;
    switch (call->id) {
    case GW_clCreateContext:
    case GW_clCreateContextFromType:
        start_context(made);
        break;
    case GW_clCreateCommandQueue:
    case GW_clCreateCommandQueueWithProperties:
    case GW_clCreateCommandQueueWithPropertiesKHR:
        take_queue(made, 1, false);
        break;
    case GW_clBuildProgram:
    case GW_clLinkProgram:
        is_silent(call->id == GW_clLinkProgram ? made : gw_cl_pointer(call, 0), true);
        gw_cl_parameters_forget();
        break;
    case GW_clCreateKernel:
        take_kernels(call, (cl_kernel[]){made}, 1);
        break;
    case GW_clCreateKernelsInProgram:
        take_all_kernels(call);
        break;
    case GW_clEnqueueMapBuffer:
    case GW_clEnqueueMapImage:
    case GW_clEnqueueSVMMap:
        open_mappings++;
        if (call->arguments[call->id == GW_clEnqueueSVMMap ? 2 : 3] == CL_MAP_READ)
            mapped_for_reading = true;
        break;
    case GW_clEnqueueUnmapMemObject:
    case GW_clEnqueueSVMUnmap:
        if (--open_mappings <= 0)
            mapped_for_reading = false;
        break;
    case GW_clEnqueueNDRangeKernel:
    case GW_clEnqueueTask:
        if (mapped_for_reading && kept_bytes)
            take_queue(call->queue, 0, true);
        break;
    default:
        break;
    }
}

GW_CL_OBSERVER(NULL, observe);
