/* A lane takes one frame at a time through the device. It has its own in-order queue and its own buffers, so lanes
 * overlap without a single event between them. */
#ifndef FRAMES_LANE_H
#define FRAMES_LANE_H

#include "common/device.h"
#include "frames/clip.h"

enum { GROUP_WIDTH = 64, MAX_STAGES = 2 + CONVOLUTIONS };

struct stage {
    const char *name;
    cl_kernel kernel;
    size_t items[2];
};

struct lane {
    cl_command_queue queue;
    cl_mem in, sums, between, out, weights[CONVOLUTIONS];
    struct stage stages[MAX_STAGES];
    int stage_count;
};

/* Builds the kernels for the clip's size. */
struct device open_filters(const struct options *options, const struct clip *clip);

/* With `separable`, the box filter takes two quick passes in place of one slow one. */
struct lane lane_create(const struct device *device, const struct clip *clip, bool separable);
void lane_free(struct lane *lane);

#endif
