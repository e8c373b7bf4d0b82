/* "My five kernels run on two queues, with a channel between two of them. Why CL_INVALID_COMMAND_QUEUE?" */
#include "backprop/model.h"
#include "common/device.h"
#include "gpuwhy.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { GROUP_SIZE = 64, STEPS_PER_ROUND = 50, MAX_STEPS = 5000 };
#define TARGET_LOSS 0.15

enum { FORWARD_HIDDEN, FORWARD_OUTPUT, OUTPUT_ERROR, HIDDEN_ERROR, UPDATE_WEIGHTS, KERNELS };
enum { NONE, POINTS, LABELS, WEIGHTS, HIDDEN_VALUES, SUMS, LOSSES, LINK, ERRORS, BUFFERS };

static const struct {
    const char *name;
    int arguments[4];
} PLAN[KERNELS] = {
    {"forward_hidden", {POINTS, WEIGHTS, HIDDEN_VALUES}},
    {"forward_output", {HIDDEN_VALUES, WEIGHTS, SUMS}},
    {"output_error", {SUMS, LABELS, LOSSES, LINK}},
    {"hidden_error", {LINK, HIDDEN_VALUES, WEIGHTS, ERRORS}},
    {"update_weights", {POINTS, HIDDEN_VALUES, ERRORS, WEIGHTS}},
};

struct trainer {
    struct task task;
    struct device device;
    cl_command_queue forward_queue, backward_queue;
    cl_mem buffers[BUFFERS];
    cl_kernel kernels[KERNELS];
    size_t items[KERNELS];
    double launch_ms[KERNELS];
    cl_event updated; /* the latest step's last kernel */
};

static void create_queues(struct trainer *trainer, bool as_asked)
{
    cl_int status;
    trainer->forward_queue = clCreateCommandQueue(trainer->device.context, trainer->device.id, 0, &status);
    CHECK(status);
    if (as_asked)
        return; /* the mistake: left from when there was one queue */
    trainer->backward_queue = clCreateCommandQueue(trainer->device.context, trainer->device.id, 0, &status);
    CHECK(status);
}

/* The option that selects an OpenCL C with pipes, or NULL if the device has none. */
static const char *pipe_dialect(cl_device_id id)
{
    char version[256];
    CHECK(clGetDeviceInfo(id, CL_DEVICE_VERSION, sizeof version, version, NULL));
    char major = version[strlen("OpenCL ")];
    cl_bool has_pipes = major == '2';
    if (major >= '3')
        CHECK(clGetDeviceInfo(id, CL_DEVICE_PIPE_SUPPORT, sizeof has_pipes, &has_pipes, NULL));
    return !has_pipes ? NULL : major == '2' ? "-cl-std=CL2.0" : "-cl-std=CL3.0";
}

static void create_buffers(struct trainer *trainer, bool use_pipe)
{
    const struct device *device = &trainer->device;
    const struct task *task = &trainer->task;
    size_t row_bytes = task->count * sizeof(float);
    cl_mem *buffers = trainer->buffers;
    buffers[POINTS] = create_buffer(device, 2 * row_bytes, task->points);
    buffers[LABELS] = create_buffer(device, row_bytes, task->labels);
    buffers[WEIGHTS] = create_buffer(device, WEIGHT_COUNT * sizeof(float), task->first_weights);
    buffers[HIDDEN_VALUES] = create_buffer(device, HIDDEN * row_bytes, NULL);
    buffers[SUMS] = create_buffer(device, row_bytes, NULL);
    buffers[LOSSES] = create_buffer(device, row_bytes, NULL);
    buffers[ERRORS] = create_buffer(device, (HIDDEN + 1) * row_bytes, NULL);
    cl_int status = CL_SUCCESS;
    buffers[LINK] = use_pipe ? clCreatePipe(device->context, 0, sizeof(cl_int2), task->count, NULL, &status)
                             : create_buffer(device, task->count * sizeof(cl_int2), NULL);
    CHECK(status);
    printf("output_error sends to hidden_error through a %s\n", use_pipe ? "pipe" : "buffer: the device has no pipes");
}

static void set_up(struct trainer *trainer, const struct options *options)
{
    cl_device_id id = choose_device(options);
    const char *dialect = pipe_dialect(id);
    char defines[256];
    snprintf(defines, sizeof defines, "-DCOUNT=%d -DHIDDEN=%d -DGROUP_SIZE=%d -DRATE=%ff %s %s", trainer->task.count,
             HIDDEN, GROUP_SIZE, LEARNING_RATE, dialect ? "-DUSE_PIPE" : "", dialect ? dialect : "");
    trainer->device = open_device(id, defines);
    create_queues(trainer, options->as_asked);
    create_buffers(trainer, dialect != NULL);
    for (int i = 0; i < KERNELS; i++) {
        trainer->kernels[i] = create_kernel(&trainer->device, PLAN[i].name);
        trainer->items[i] = trainer->task.count;
        for (cl_uint index = 0; index < COUNT_OF(PLAN[i].arguments) && PLAN[i].arguments[index] != NONE; index++)
            SET_ARG(trainer->kernels[i], index, trainer->buffers[PLAN[i].arguments[index]]);
    }
    trainer->items[FORWARD_HIDDEN] *= HIDDEN;
    trainer->items[UPDATE_WEIGHTS] = WEIGHT_COUNT * GROUP_SIZE;
}

static void tear_down(struct trainer *trainer)
{
    for (int i = 0; i < KERNELS; i++)
        CHECK(clReleaseKernel(trainer->kernels[i]));
    for (int i = NONE + 1; i < BUFFERS; i++)
        CHECK(clReleaseMemObject(trainer->buffers[i]));
    CHECK(clReleaseEvent(trainer->updated));
    CHECK(clReleaseCommandQueue(trainer->forward_queue));
    CHECK(clReleaseCommandQueue(trainer->backward_queue));
    close_device(&trainer->device);
    task_free(&trainer->task);
}

/* Runs the kernels from `first` to `last` once `after` is done. Returns the last one's event, and releases `after`. */
static cl_event run_kernels(struct trainer *trainer, cl_command_queue queue, int first, int last, cl_event after)
{
    const size_t group = GROUP_SIZE;
    cl_event done = NULL;
    for (int i = first; i <= last; i++) {
        cl_uint waits = i == first && after;
        double start_ms = now_ms();
        cl_int status = clEnqueueNDRangeKernel(queue, trainer->kernels[i], 1, NULL, &trainer->items[i], &group, waits,
                                               waits ? &after : NULL, i == last ? &done : NULL);
        trainer->launch_ms[i] = now_ms() - start_ms;
        if (status != CL_SUCCESS) {
            clFinish(trainer->forward_queue); /* drivers may crash if the process exits under running kernels */
            fail("launching %s: %s (%d)", PLAN[i].name, status_name(status), status);
        }
    }
    CHECK(clFlush(queue)); /* another queue may wait for `done` only after this */
    if (after)
        CHECK(clReleaseEvent(after));
    return done;
}

static void take_step(struct trainer *trainer, bool timed)
{
    gpuwhy_region_begin("forward");
    cl_event sent = run_kernels(trainer, trainer->forward_queue, FORWARD_HIDDEN, OUTPUT_ERROR, trainer->updated);
    gpuwhy_region_end();
    /* The second mistake: to take the time of a launch for that of its kernel. */
    for (int i = FORWARD_HIDDEN; timed && i <= OUTPUT_ERROR; i++)
        printf("%s took %.3f ms\n", PLAN[i].name, trainer->launch_ms[i]);
    gpuwhy_region_begin("backward");
    trainer->updated = run_kernels(trainer, trainer->backward_queue, HIDDEN_ERROR, UPDATE_WEIGHTS, sent);
    gpuwhy_region_end();
}

/* Waits until the latest step is done. */
static void read_after_step(const struct trainer *trainer, int buffer, float *values, size_t count)
{
    CHECK(clEnqueueReadBuffer(trainer->backward_queue, trainer->buffers[buffer], CL_TRUE, 0, count * sizeof *values,
                              values, 1, &trainer->updated, NULL));
}

/* Takes so many steps, and returns the mean loss before the last one. */
static double train(struct trainer *trainer, const char *region, int steps, bool timed)
{
    GPUWHY_SCOPED_REGION(region);
    for (int step = 0; step < steps; step++)
        take_step(trainer, timed);
    float *losses = allocate(trainer->task.count, sizeof *losses);
    read_after_step(trainer, LOSSES, losses, trainer->task.count);
    double sum = 0;
    for (int i = 0; i < trainer->task.count; i++)
        sum += losses[i];
    free(losses);
    return sum / trainer->task.count;
}

int main(int argc, char **argv)
{
    const struct usage usage = {.summary =
                                    "Trains a small network, with five kernels on two queues, until its loss falls.",
                                .mistake = "return before the second queue is created, and time the launches"};
    struct options options = parse_options(argc, argv, &usage);
    struct trainer trainer = {.task = task_create(options.small ? 4096 : 32768)};
    set_up(&trainer, &options);

    int steps = 1;
    double first_loss = train(&trainer, "first step", steps, options.as_asked), loss = first_loss;
    double start_ms = now_ms();
    for (; loss > TARGET_LOSS && steps < MAX_STEPS; steps += STEPS_PER_ROUND)
        loss = train(&trainer, "train", STEPS_PER_ROUND, options.as_asked);
    printf("training: %.4f ms a step\n", (now_ms() - start_ms) / (steps - 1));
    bool learnt = loss <= TARGET_LOSS;
    printf("check: the loss %s from %.3f to %.3f in %d steps\n", learnt ? "fell" : "WENT ONLY", first_loss, loss,
           steps);

    float found[WEIGHT_COUNT], expected[WEIGHT_COUNT];
    read_after_step(&trainer, WEIGHTS, found, WEIGHT_COUNT);
    start_ms = now_ms();
    train_on_cpu(&trainer.task, steps, expected);
    printf("CPU reference: %.3f ms a step\n", (now_ms() - start_ms) / steps);
    bool right = check_floats("the trained network", found, expected, WEIGHT_COUNT, 1e-3);
    tear_down(&trainer);
    return learnt && right ? 0 : 1;
}
