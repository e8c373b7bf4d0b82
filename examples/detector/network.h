/* YOLOv3-tiny's layers with seeded weights, and a plain forward pass on the CPU. Tensors are channel, row, column. */
#ifndef DETECTOR_NETWORK_H
#define DETECTOR_NETWORK_H

#include <stdbool.h>
#include <stddef.h>

enum { LAYER_COUNT = 24, OUTPUT_COUNT = 2, VALUES_PER_BOX = 85 };

/* Batch normalisation is taken as folded into the weights, as it is for inference. */
enum layer_kind { INPUT, CONVOLVE, MAX_POOL, UPSAMPLE, CONCATENATE, DECODE, LAYER_KINDS };

struct layer {
    enum layer_kind kind;
    int from, and_from; /* the layers that it reads; the second only for CONCATENATE */
    int channels, side; /* of its output, which is square */
    int window, stride;
    bool leaky;
    float *weights, *biases;
    size_t weight_count;
    float *values; /* the output on the CPU: set for INPUT at once, and for the rest by network_forward */
};

struct network {
    struct layer layers[LAYER_COUNT];
    int outputs[OUTPUT_COUNT];
};

static inline size_t value_count(const struct layer *layer)
{
    return (size_t)layer->channels * layer->side * layer->side;
}

/* `side` is a multiple of 32. */
void network_create(struct network *network, int side);
void network_forward(struct network *network);
void network_free(struct network *network);

#endif
