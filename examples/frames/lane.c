#include "frames/lane.h"
#include <stdio.h>

enum { RUN = 8 };

struct device open_filters(const struct options *options, const struct clip *clip)
{
    char defines[128];
    snprintf(defines, sizeof defines, "-DWIDTH=%d -DHEIGHT=%d -DRADIUS=%d -DRUN=%d", clip->width, clip->height,
             BOX_RADIUS, RUN);
    return open_device(choose_device(options), defines);
}

static cl_kernel add_stage(struct lane *lane, const struct device *device, const char *name, cl_mem in, cl_mem out,
                           size_t columns, size_t rows)
{
    cl_kernel kernel = create_kernel(device, name);
    SET_ARG(kernel, 0, in);
    SET_ARG(kernel, 1, out);
    lane->stages[lane->stage_count++] = (struct stage){name, kernel, {round_up(columns, GROUP_WIDTH), rows}};
    return kernel;
}

struct lane lane_create(const struct device *device, const struct clip *clip, bool separable)
{
    struct lane lane = {0};
    cl_int status;
    lane.queue = clCreateCommandQueue(device->context, device->id, 0, &status);
    CHECK(status);
    lane.in = create_buffer(device, clip->frame_bytes, NULL);
    lane.between = create_buffer(device, clip->frame_bytes, NULL);
    lane.out = create_buffer(device, clip->frame_bytes, NULL);

    size_t runs_across = round_up(clip->width, RUN) / RUN, runs_down = round_up(clip->height, RUN) / RUN;
    if (separable) {
        lane.sums = create_buffer(device, clip->frame_bytes * sizeof(cl_ushort), NULL);
        add_stage(&lane, device, "box_rows", lane.in, lane.sums, runs_across, clip->height);
        add_stage(&lane, device, "box_columns", lane.sums, lane.out, clip->width, runs_down);
    } else {
        add_stage(&lane, device, "box_filter", lane.in, lane.out, clip->width, clip->height);
    }
    const cl_mem path[CONVOLUTIONS + 1] = {lane.out, lane.between, lane.out};
    for (int i = 0; i < CONVOLUTIONS; i++) {
        lane.weights[i] = create_buffer(device, sizeof CONVOLUTION[i], CONVOLUTION[i]);
        cl_kernel kernel = add_stage(&lane, device, "convolve", path[i], path[i + 1], clip->width, runs_down);
        SET_ARG(kernel, 2, lane.weights[i]);
    }
    return lane;
}

void lane_free(struct lane *lane)
{
    for (int i = 0; i < lane->stage_count; i++)
        CHECK(clReleaseKernel(lane->stages[i].kernel));
    const cl_mem buffers[] = {lane->in, lane->sums, lane->between, lane->out, lane->weights[0], lane->weights[1]};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        if (buffers[i])
            CHECK(clReleaseMemObject(buffers[i]));
    CHECK(clReleaseCommandQueue(lane->queue));
}
