/* "A frame uploads quickly and the kernels take no time at all, so why is the download so slow?" */
#include "frames/lane.h"
#include "gpuwhy.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LANES = 16, SPOT_CHECK_BYTES = 256 };

static const size_t GROUP[2] = {GROUP_WIDTH, 1};

/* Whether `found` is frame `number` of the stream, filtered: all of it, or only a piece from the middle. */
static bool is_right(const struct clip *clip, int number, const uint8_t *found, bool whole)
{
    const uint8_t *expected = clip->filtered + number % clip->count * clip->frame_bytes;
    if (whole || clip->frame_bytes < 2 * SPOT_CHECK_BYTES)
        return memcmp(found, expected, clip->frame_bytes) == 0;
    return memcmp(found + clip->frame_bytes / 2, expected + clip->frame_bytes / 2, SPOT_CHECK_BYTES) == 0;
}

/* The mistake: a host timer around each call. The launches' timers stop at once, and the download's gets their work. */
static void filter_as_asked(const struct lane *lane, const uint8_t *in, uint8_t *out, size_t size_bytes, double *ms)
{
    double start_ms = now_ms();
    gpuwhy_region_begin("upload");
    CHECK(clEnqueueWriteBuffer(lane->queue, lane->in, CL_TRUE, 0, size_bytes, in, 0, NULL, NULL));
    gpuwhy_region_end();
    *ms++ += now_ms() - start_ms;

    gpuwhy_region_begin("filter");
    for (const struct stage *stage = lane->stages; stage < lane->stages + lane->stage_count; stage++) {
        start_ms = now_ms();
        CHECK(clEnqueueNDRangeKernel(lane->queue, stage->kernel, 2, NULL, stage->items, GROUP, 0, NULL, NULL));
        *ms++ += now_ms() - start_ms;
    }
    gpuwhy_region_end();

    start_ms = now_ms();
    gpuwhy_region_begin("download");
    CHECK(clEnqueueReadBuffer(lane->queue, lane->out, CL_TRUE, 0, size_bytes, out, 0, NULL, NULL));
    gpuwhy_region_end();
    *ms += now_ms() - start_ms;
}

/* Returns the number of wrong frames. */
static int stream_as_asked(const struct device *device, const struct clip *clip, int frame_count)
{
    struct lane lane = lane_create(device, clip, false);
    uint8_t *out = allocate(clip->frame_bytes, 1);
    double ms[MAX_STAGES + 2] = {0};
    int wrong = 0;
    for (int number = 0; number < frame_count; number++) {
        filter_as_asked(&lane, clip->frames + number % clip->count * clip->frame_bytes, out, clip->frame_bytes, ms);
        wrong += !is_right(clip, number, out, number < clip->count);
    }
    printf("a frame, averaged over %d:\n  %-12s%.3f ms\n", frame_count, "upload", ms[0] / frame_count);
    for (int i = 0; i < lane.stage_count; i++)
        printf("  %-12s%.3f ms\n", lane.stages[i].name, ms[1 + i] / frame_count);
    printf("  %-12s%.3f ms\n", "download", ms[1 + lane.stage_count] / frame_count);
    free(out);
    lane_free(&lane);
    return wrong;
}

/* Memory that the device can copy from and to by itself. Drivers pin a mapped CL_MEM_ALLOC_HOST_PTR buffer. */
struct pinned {
    cl_mem buffer;
    uint8_t *bytes;
};

static struct pinned pin(const struct device *device, cl_command_queue queue, size_t size_bytes)
{
    cl_int status;
    cl_mem buffer = clCreateBuffer(device->context, CL_MEM_ALLOC_HOST_PTR, size_bytes, NULL, &status);
    CHECK(status);
    cl_map_flags flags = CL_MAP_READ | CL_MAP_WRITE;
    void *bytes = clEnqueueMapBuffer(queue, buffer, CL_TRUE, flags, 0, size_bytes, 0, NULL, NULL, &status);
    CHECK(status);
    return (struct pinned){buffer, bytes};
}

static void unpin(cl_command_queue queue, struct pinned pinned)
{
    CHECK(clEnqueueUnmapMemObject(queue, pinned.buffer, pinned.bytes, 0, NULL, NULL));
    CHECK(clFinish(queue));
    CHECK(clReleaseMemObject(pinned.buffer));
}

struct pipeline {
    const struct clip *clip;
    struct pinned source; /* the whole clip, where a camera or a decoder would put its frames */
    struct lane *lanes;
    struct pinned *results; /* one for each lane */
    int lane_count, wrong;
};

enum pass { CHECK_WHOLE_FRAMES, SPOT_CHECK, TRANSFERS_ALONE };

static void submit(const struct pipeline *pipeline, int number, enum pass pass)
{
    const struct lane *lane = &pipeline->lanes[number % pipeline->lane_count];
    size_t size_bytes = pipeline->clip->frame_bytes;
    const uint8_t *in = pipeline->source.bytes + number % pipeline->clip->count * size_bytes;
    uint8_t *out = pipeline->results[number % pipeline->lane_count].bytes;
    CHECK(clEnqueueWriteBuffer(lane->queue, lane->in, CL_FALSE, 0, size_bytes, in, 0, NULL, NULL));
    for (int i = 0; pass != TRANSFERS_ALONE && i < lane->stage_count; i++) {
        const struct stage *stage = &lane->stages[i];
        CHECK(clEnqueueNDRangeKernel(lane->queue, stage->kernel, 2, NULL, stage->items, GROUP, 0, NULL, NULL));
    }
    cl_mem result = pass == TRANSFERS_ALONE ? lane->in : lane->out;
    CHECK(clEnqueueReadBuffer(lane->queue, result, CL_FALSE, 0, size_bytes, out, 0, NULL, NULL));
    CHECK(clFlush(lane->queue));
}

static void collect(struct pipeline *pipeline, int number, enum pass pass)
{
    int lane = number % pipeline->lane_count;
    CHECK(clFinish(pipeline->lanes[lane].queue));
    if (pass != TRANSFERS_ALONE)
        pipeline->wrong += !is_right(pipeline->clip, number, pipeline->results[lane].bytes, pass == CHECK_WHOLE_FRAMES);
}

/* The host waits for a lane only when it needs it again, and the other lanes keep the device busy meanwhile.
 * Returns the time for one frame. */
static double run_pass(struct pipeline *pipeline, const char *name, int frame_count, enum pass pass)
{
    GPUWHY_SCOPED_REGION(name);
    double start_ms = now_ms();
    for (int next = 0; next < frame_count + pipeline->lane_count; next++) {
        if (next >= pipeline->lane_count)
            collect(pipeline, next - pipeline->lane_count, pass);
        if (next < frame_count)
            submit(pipeline, next, pass);
    }
    return (now_ms() - start_ms) / frame_count;
}

/* Returns the number of wrong frames. */
static int stream(const struct device *device, const struct clip *clip, int frame_count, int lane_count, bool compare)
{
    struct pipeline pipeline = {.clip = clip,
                                .lanes = allocate(lane_count, sizeof *pipeline.lanes),
                                .results = allocate(lane_count, sizeof *pipeline.results),
                                .lane_count = lane_count};
    for (int i = 0; i < lane_count; i++) {
        pipeline.lanes[i] = lane_create(device, clip, true);
        pipeline.results[i] = pin(device, pipeline.lanes[i].queue, clip->frame_bytes);
    }
    pipeline.source = pin(device, pipeline.lanes[0].queue, clip->count * clip->frame_bytes);
    memcpy(pipeline.source.bytes, clip->frames, clip->count * clip->frame_bytes);

    /* Comparing a whole frame takes longer than filtering it, so that is done here, outside the timed pass. */
    run_pass(&pipeline, "warm-up", clip->count > lane_count ? clip->count : lane_count, CHECK_WHOLE_FRAMES);
    printf("stream: %.4f ms a frame, over %d frames with %d in flight\n",
           run_pass(&pipeline, "stream", frame_count, SPOT_CHECK), frame_count, lane_count);
    if (compare)
        printf("transfers alone: %.4f ms a frame\n",
               run_pass(&pipeline, "transfers alone", frame_count, TRANSFERS_ALONE));

    unpin(pipeline.lanes[0].queue, pipeline.source);
    for (int i = 0; i < lane_count; i++) {
        unpin(pipeline.lanes[i].queue, pipeline.results[i]);
        lane_free(&pipeline.lanes[i]);
    }
    free(pipeline.lanes);
    free(pipeline.results);
    return pipeline.wrong;
}

int main(int argc, char **argv)
{
    int frame_count = 0, lane_count = 3, compare = 0;
    const struct usage usage = {
        .summary = "Streams 1920x1080 grey frames through a 31x31 box filter and two convolutions.",
        .mistake = "blocking upload, launches and blocking download, each under a host timer",
        .files = "images of one size (PNG, JPEG, PGM, BMP) to loop over, in place of made frames",
        .extras = {
            {"frames", "the length of the stream (default: 2000 on a GPU, else 20)", &frame_count, 100000000},
            {"in-flight", "frames on the device at once: 2 is double-buffering (default: 3)", &lane_count, MAX_LANES},
            {"compare", "also time the same stream with its transfers alone", &compare, 0}}};
    struct options options = parse_options(argc, argv, &usage);
    struct clip clip = clip_create(&options);
    struct device device = open_filters(&options, &clip);
    if (!frame_count)
        frame_count = is_gpu(device.id) && !options.small ? 2000 : 20;

    int wrong = options.as_asked ? stream_as_asked(&device, &clip, frame_count)
                                 : stream(&device, &clip, frame_count, lane_count, compare);
    if (wrong)
        printf("check: the stream DIFFERS FROM the CPU reference in %d frames\n", wrong);
    else
        printf("check: the stream matches the CPU reference\n");
    close_device(&device);
    clip_free(&clip);
    return wrong ? 1 : 0;
}
