/* The grey frames that the stream loops over, and what the filters must make of each. */
#ifndef FRAMES_CLIP_H
#define FRAMES_CLIP_H

#include "common/example.h"

enum { BOX_RADIUS = 15, CONVOLUTIONS = 2 };

/* A 3x3 convolution: the weights row by row, then a number to add. The result is clamped to a byte. */
extern const int32_t CONVOLUTION[CONVOLUTIONS][10];

struct clip {
    int width, height, count;
    size_t frame_bytes;
    uint8_t *frames, *filtered; /* each `count` frames, one after another */
};

/* Reads the files among the options, or makes frames if there are none; then filters them on the CPU. */
struct clip clip_create(const struct options *options);
void clip_free(struct clip *clip);

#endif
