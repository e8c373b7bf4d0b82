#include "detector/network.h"
#include "common/example.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* clang-format off */
#define CONV(source, filters, size) {.kind = CONVOLVE, .from = (source), .channels = (filters), .window = (size), .leaky = true}
#define HEAD(source) {.kind = CONVOLVE, .from = (source), .channels = 3 * VALUES_PER_BOX, .window = 1}
#define POOL(source, step) {.kind = MAX_POOL, .from = (source), .stride = (step)}

static const struct layer LAYERS[LAYER_COUNT] = {
    [0] = {.kind = INPUT, .channels = 3},
    [1] = CONV(0, 16, 3),     [2] = POOL(1, 2),
    [3] = CONV(2, 32, 3),     [4] = POOL(3, 2),
    [5] = CONV(4, 64, 3),     [6] = POOL(5, 2),
    [7] = CONV(6, 128, 3),    [8] = POOL(7, 2),
    [9] = CONV(8, 256, 3),    [10] = POOL(9, 2),
    [11] = CONV(10, 512, 3),  [12] = POOL(11, 1),
    [13] = CONV(12, 1024, 3), [14] = CONV(13, 256, 1),
    [15] = CONV(14, 512, 3),  [16] = HEAD(15),
    [17] = {.kind = DECODE, .from = 16},
    [18] = CONV(14, 128, 1),
    [19] = {.kind = UPSAMPLE, .from = 18},
    [20] = {.kind = CONCATENATE, .from = 19, .and_from = 9},
    [21] = CONV(20, 256, 3),  [22] = HEAD(21),
    [23] = {.kind = DECODE, .from = 22},
};
/* clang-format on */

void network_create(struct network *network, int side)
{
    struct layer *layers = network->layers;
    memcpy(layers, LAYERS, sizeof LAYERS);
    layers[0].side = side;
    layers[0].values = seeded_floats(value_count(&layers[0]), 1, 0);
    for (int i = 1, outputs = 0; i < LAYER_COUNT; i++) {
        struct layer *layer = &layers[i];
        const struct layer *in = &layers[layer->from];
        layer->side = layer->kind == MAX_POOL ? in->side / layer->stride : in->side * (layer->kind == UPSAMPLE ? 2 : 1);
        if (layer->kind == CONVOLVE) {
            int fan_in = in->channels * layer->window * layer->window;
            layer->weight_count = (size_t)fan_in * layer->channels;
            /* This scale keeps the values near 1 through all the layers. */
            layer->weights = seeded_floats(layer->weight_count, sqrtf(5.0f / (float)fan_in), i);
            layer->biases = seeded_floats(layer->channels, 0.1f, LAYER_COUNT + i);
        } else {
            layer->channels = in->channels + (layer->kind == CONCATENATE ? layers[layer->and_from].channels : 0);
        }
        if (layer->kind == DECODE)
            network->outputs[outputs++] = i;
    }
}

/* Adds `weight` times a plane, shifted by (dx, dy) and padded with zeros. */
static void add_shifted(float *restrict sum, const float *restrict plane, int side, int dx, int dy, float weight)
{
    for (int y = dy < 0 ? -dy : 0; y < (dy > 0 ? side - dy : side); y++)
        for (int x = dx < 0 ? -dx : 0; x < (dx > 0 ? side - dx : side); x++)
            sum[y * side + x] += weight * plane[(y + dy) * side + x + dx];
}

static void convolve(struct layer *layer, const struct layer *in)
{
    int area = layer->side * layer->side, reach = layer->window / 2;
    const float *weight = layer->weights;
    for (int filter = 0; filter < layer->channels; filter++) {
        float *sum = layer->values + filter * area;
        for (int channel = 0; channel < in->channels; channel++)
            for (int dy = -reach; dy <= reach; dy++)
                for (int dx = -reach; dx <= reach; dx++)
                    add_shifted(sum, in->values + channel * area, layer->side, dx, dy, *weight++);
        for (int i = 0; i < area; i++) {
            sum[i] += layer->biases[filter];
            if (layer->leaky && sum[i] < 0)
                sum[i] *= 0.1f;
        }
    }
}

/* Past the last row or column, the edge repeats. */
static float value_at(const struct layer *layer, int channel, int y, int x)
{
    int last = layer->side - 1;
    return layer->values[(channel * layer->side + (y < last ? y : last)) * layer->side + (x < last ? x : last)];
}

static float compute_value(const struct network *network, const struct layer *layer, int channel, int y, int x)
{
    const struct layer *in = &network->layers[layer->from];
    if (layer->kind == MAX_POOL) {
        y *= layer->stride;
        x *= layer->stride;
        return fmaxf(fmaxf(value_at(in, channel, y, x), value_at(in, channel, y, x + 1)),
                     fmaxf(value_at(in, channel, y + 1, x), value_at(in, channel, y + 1, x + 1)));
    }
    if (layer->kind == UPSAMPLE)
        return value_at(in, channel, y / 2, x / 2);
    if (layer->kind == CONCATENATE)
        return channel < in->channels ? value_at(in, channel, y, x)
                                      : value_at(&network->layers[layer->and_from], channel - in->channels, y, x);
    /* Of a box's values, the width and the height stay as they are; the rest lie between 0 and 1. */
    float value = value_at(in, channel, y, x);
    int field = channel % VALUES_PER_BOX;
    return field == 2 || field == 3 ? value : 1 / (1 + expf(-value));
}

void network_forward(struct network *network)
{
    for (int i = 1; i < LAYER_COUNT; i++) {
        struct layer *layer = &network->layers[i];
        free(layer->values);
        float *value = layer->values = allocate(value_count(layer), sizeof(float));
        if (layer->kind == CONVOLVE) {
            convolve(layer, &network->layers[layer->from]);
            continue;
        }
        for (int channel = 0; channel < layer->channels; channel++)
            for (int y = 0; y < layer->side; y++)
                for (int x = 0; x < layer->side; x++)
                    *value++ = compute_value(network, layer, channel, y, x);
    }
}

void network_free(struct network *network)
{
    for (int i = 0; i < LAYER_COUNT; i++) {
        free(network->layers[i].weights);
        free(network->layers[i].biases);
        free(network->layers[i].values);
    }
}
