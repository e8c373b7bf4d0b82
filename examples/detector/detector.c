/* "Why does my first clEnqueueMapBuffer, of one byte, take so long, when the later and larger ones are quick?" */
#include "common/device.h"
#include "detector/network.h"
#include "gpuwhy.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { GROUP_SIZE = 64 };

struct device_layer {
    cl_kernel kernel;
    cl_mem values, weights, biases;
};

struct detector {
    struct network network;
    struct device device;
    cl_command_queue queue;
    struct device_layer layers[LAYER_COUNT];
    float *found[OUTPUT_COUNT];
};

static void bind_layer(struct detector *detector, int index)
{
    static const char *const KERNELS[LAYER_KINDS] = {[CONVOLVE] = "convolve",
                                                     [MAX_POOL] = "max_pool",
                                                     [UPSAMPLE] = "enlarge",
                                                     [CONCATENATE] = "concatenate",
                                                     [DECODE] = "decode"};
    const struct layer *layer = &detector->network.layers[index];
    struct device_layer *bound = &detector->layers[index];
    cl_kernel kernel = bound->kernel = create_kernel(&detector->device, KERNELS[layer->kind]);
    int count = (int)value_count(layer), leaky = layer->leaky, values_per_box = VALUES_PER_BOX;
    SET_ARG(kernel, 0, detector->layers[layer->from].values);
    SET_ARG(kernel, 1, bound->values);
    SET_ARG(kernel, 2, count);
    SET_ARG(kernel, 3, layer->side);
    if (layer->kind == CONVOLVE) {
        bound->weights = create_buffer(&detector->device, layer->weight_count * sizeof(float), layer->weights);
        bound->biases = create_buffer(&detector->device, layer->channels * sizeof(float), layer->biases);
        SET_ARG(kernel, 4, detector->network.layers[layer->from].channels);
        SET_ARG(kernel, 5, bound->weights);
        SET_ARG(kernel, 6, bound->biases);
        SET_ARG(kernel, 7, layer->window);
        SET_ARG(kernel, 8, leaky);
    } else if (layer->kind == MAX_POOL) {
        SET_ARG(kernel, 4, layer->stride);
    } else if (layer->kind == CONCATENATE) {
        SET_ARG(kernel, 4, detector->network.layers[layer->from].channels);
        SET_ARG(kernel, 5, detector->layers[layer->and_from].values);
    } else if (layer->kind == DECODE) {
        SET_ARG(kernel, 4, values_per_box);
    }
}

static size_t layer_bytes(const struct detector *detector, int index)
{
    return value_count(&detector->network.layers[index]) * sizeof(float);
}

static void set_up(struct detector *detector, const struct options *options)
{
    GPUWHY_SCOPED_REGION("set-up");
    cl_int status;
    detector->device = open_device(choose_device(options), NULL);
    detector->queue = clCreateCommandQueue(detector->device.context, detector->device.id,
                                           options->as_asked ? 0 : CL_QUEUE_PROFILING_ENABLE, &status);
    CHECK(status);
    for (int i = 0; i < LAYER_COUNT; i++) {
        const float *image = i == 0 ? detector->network.layers[0].values : NULL;
        detector->layers[i].values = create_buffer(&detector->device, layer_bytes(detector, i), image);
        if (i > 0)
            bind_layer(detector, i);
    }
    for (int i = 0; i < OUTPUT_COUNT; i++)
        detector->found[i] = allocate(layer_bytes(detector, detector->network.outputs[i]), 1);
}

static void tear_down(struct detector *detector)
{
    for (int i = 0; i < LAYER_COUNT; i++) {
        const struct device_layer *layer = &detector->layers[i];
        CHECK(clReleaseMemObject(layer->values));
        if (layer->kernel)
            CHECK(clReleaseKernel(layer->kernel));
        if (layer->weights) {
            CHECK(clReleaseMemObject(layer->weights));
            CHECK(clReleaseMemObject(layer->biases));
        }
    }
    CHECK(clReleaseCommandQueue(detector->queue));
    close_device(&detector->device);
    for (int i = 0; i < OUTPUT_COUNT; i++)
        free(detector->found[i]);
    network_free(&detector->network);
}

/* Returns as soon as the layers are queued. `first` and `last` receive events, unless they are NULL. */
static void forward(const struct detector *detector, cl_event *first, cl_event *last)
{
    for (int i = 1; i < LAYER_COUNT; i++) {
        size_t group = GROUP_SIZE, items = round_up(value_count(&detector->network.layers[i]), group);
        cl_kernel kernel = detector->layers[i].kernel;
        cl_event *event = i == 1 ? first : i == LAYER_COUNT - 1 ? last : NULL;
        CHECK(clEnqueueNDRangeKernel(detector->queue, kernel, 1, NULL, &items, &group, 0, NULL, event));
    }
}

/* Drivers compile at a kernel's first launch, and allocate host memory at a buffer's first map. */
static void warm_up(const struct detector *detector)
{
    GPUWHY_SCOPED_REGION("warm-up");
    cl_command_queue queue = detector->queue;
    forward(detector, NULL, NULL);
    CHECK(clFinish(queue));
    for (int i = 0; i < OUTPUT_COUNT; i++) {
        cl_mem values = detector->layers[detector->network.outputs[i]].values;
        size_t size_bytes = layer_bytes(detector, detector->network.outputs[i]);
        cl_int status;
        void *mapped = clEnqueueMapBuffer(queue, values, CL_FALSE, CL_MAP_READ, 0, size_bytes, 0, NULL, NULL, &status);
        CHECK(status);
        CHECK(clEnqueueUnmapMemObject(queue, values, mapped, 0, NULL, NULL));
    }
    CHECK(clFinish(queue));
}

/* Copies the start of an output to the host by map + memcpy. The map cannot begin until the layers have run. */
static void pull(const struct detector *detector, int output, size_t size_bytes, cl_event *event)
{
    cl_command_queue queue = detector->queue;
    cl_mem values = detector->layers[detector->network.outputs[output]].values;
    cl_int status;
    void *mapped = clEnqueueMapBuffer(queue, values, CL_TRUE, CL_MAP_READ, 0, size_bytes, 0, NULL, event, &status);
    CHECK(status);
    memcpy(detector->found[output], mapped, size_bytes);
    CHECK(clEnqueueUnmapMemObject(queue, values, mapped, 0, NULL, NULL));
}

/* The mistake: a host timer around each call. The first map's timer gets the whole network's time. */
static void detect_as_asked(const struct detector *detector)
{
    double start_ms = now_ms();
    gpuwhy_region_begin("forward");
    forward(detector, NULL, NULL);
    gpuwhy_region_end();
    printf("forward pass: %.3f ms\n", now_ms() - start_ms);

    GPUWHY_SCOPED_REGION("pull");
    for (int i = -1; i < OUTPUT_COUNT; i++) {
        size_t size_bytes = i < 0 ? 1 : layer_bytes(detector, detector->network.outputs[i]);
        start_ms = now_ms();
        pull(detector, i < 0 ? 0 : i, size_bytes, NULL);
        printf("map + memcpy of %zu byte%s: %.3f ms\n", size_bytes, size_bytes == 1 ? "" : "s", now_ms() - start_ms);
    }
}

/* The host times only the whole, and events time the parts. That takes no extra clFinish. */
static void detect(const struct detector *detector)
{
    GPUWHY_SCOPED_REGION("detect");
    cl_event first, last, maps[OUTPUT_COUNT];
    double start_ms = now_ms();
    forward(detector, &first, &last);
    for (int i = 0; i < OUTPUT_COUNT; i++)
        pull(detector, i, layer_bytes(detector, detector->network.outputs[i]), &maps[i]);
    printf("image to boxes: %.3f ms\n", now_ms() - start_ms);

    printf("  forward pass: %.3f ms on the device\n", device_ms(first, last));
    for (int i = 0; i < OUTPUT_COUNT; i++) {
        printf("  map of %zu bytes: %.3f ms on the device\n", layer_bytes(detector, detector->network.outputs[i]),
               device_ms(maps[i], maps[i]));
        CHECK(clReleaseEvent(maps[i]));
    }
    CHECK(clReleaseEvent(first));
    CHECK(clReleaseEvent(last));
}

static bool check_outputs(struct detector *detector)
{
    double start_ms = now_ms();
    network_forward(&detector->network);
    printf("CPU reference: %.0f ms\n", now_ms() - start_ms);
    bool right = true;
    for (int i = 0; i < OUTPUT_COUNT; i++) {
        const struct layer *layer = &detector->network.layers[detector->network.outputs[i]];
        char what[64];
        snprintf(what, sizeof what, "the %dx%d grid", layer->side, layer->side);
        right &= check_floats(what, detector->found[i], layer->values, value_count(layer), 1e-4);
    }
    return right;
}

int main(int argc, char **argv)
{
    const struct usage usage = {.summary = "Runs YOLOv3-tiny's layers on a 416x416 image, with seeded weights.",
                                .mistake = "put host timers around the maps"};
    struct options options = parse_options(argc, argv, &usage);
    struct detector detector = {0};
    network_create(&detector.network, options.small ? 96 : 416);
    set_up(&detector, &options);
    warm_up(&detector);
    if (options.as_asked)
        detect_as_asked(&detector);
    else
        detect(&detector);
    CHECK(clFinish(detector.queue));

    bool right = check_outputs(&detector);
    tear_down(&detector);
    return right ? 0 : 1;
}
