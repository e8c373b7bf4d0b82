/* Pairs in which data takes a slow way. Where the fix pins memory, that is timed too. */
#include "opencl/rig.h"
#include <stdlib.h>
#include <string.h>

enum { FRAME_BYTES = 16 * MIB, FRAMES = 60, ROW_BYTES = KIB, ROWS = 128, IMAGES = 40 };

double rounds_on_one_queue(bool fixed)
{
    enum { IN_FLIGHT = 3, ROUNDS = 120 };
    struct rig rig = open_rig(main_device, KIB, 0);
    struct pinned input = pin(&rig, FRAME_BYTES), outputs[IN_FLIGHT];
    cl_command_queue queues[IN_FLIGHT];
    cl_mem buffers[IN_FLIGHT];
    cl_kernel kernels[IN_FLIGHT];
    for (int i = 0; i < IN_FLIGHT; i++) {
        queues[i] = clCreateCommandQueue(rig.context, main_device, 0, NULL);
        outputs[i] = pin(&rig, FRAME_BYTES);
        buffers[i] = make_buffer(rig.context, FRAME_BYTES);
        kernels[i] = make_spin(rig.program, buffers[i], TICK / 4);
        WRITE(queues[i], buffers[i], CL_TRUE, 0, FRAME_BYTES, input.values);
    }
    double sum = 0;
    int lanes = fixed ? IN_FLIGHT : 1;
    start_timer();
    for (int round = 0; round < ROUNDS + lanes; round++) {
        int lane = round % lanes;
        MUST(clFinish(queues[lane]));
        sum += round >= lanes ? outputs[lane].values[0] : 0;
        if (round >= ROUNDS)
            continue;
        WRITE(queues[lane], buffers[lane], CL_FALSE, 0, FRAME_BYTES, input.values);
        LAUNCH(queues[lane], kernels[lane]);
        READ(queues[lane], buffers[lane], CL_FALSE, 0, FRAME_BYTES, outputs[lane].values);
        MUST(clFlush(queues[lane]));
    }
    stop_timer();
    for (int i = 0; i < IN_FLIGHT; i++) {
        unpin(&rig, outputs[i]);
        MUST(clReleaseKernel(kernels[i]));
        MUST(clReleaseMemObject(buffers[i]));
        MUST(clReleaseCommandQueue(queues[i]));
    }
    unpin(&rig, input);
    close_rig(&rig);
    return sum;
}

static double move_frames(bool fixed, bool uploads)
{
    struct rig rig = open_rig(main_device, FRAME_BYTES, 1000);
    double sum = 0;
    start_timer();
    struct pinned host = fixed ? pin(&rig, FRAME_BYTES) : (struct pinned){NULL, host_floats(FRAME_BYTES)};
    for (int frame = 0; frame < FRAMES; frame++) {
        if (uploads)
            WRITE(rig.queue, rig.buffer, CL_TRUE, 0, FRAME_BYTES, host.values);
        LAUNCH(rig.queue, rig.spin);
        if (!uploads)
            READ(rig.queue, rig.buffer, CL_TRUE, 0, FRAME_BYTES, host.values);
        sum += uploads ? first_value(&rig) : host.values[0];
    }
    if (fixed)
        unpin(&rig, host);
    else
        free(host.values);
    stop_timer();
    close_rig(&rig);
    return sum;
}

double pageable_writes(bool fixed)
{
    return move_frames(fixed, true);
}

double pageable_reads(bool fixed)
{
    return move_frames(fixed, false);
}

double map_and_memcpy(bool fixed)
{
    enum { SIZE_BYTES = 64 * MIB };
    struct rig rig = open_rig(main_device, SIZE_BYTES, 1000);
    float *host = host_floats(SIZE_BYTES);
    double sum = 0;
    start_timer();
    for (int frame = 0; frame < 12; frame++) {
        LAUNCH(rig.queue, rig.spin);
        if (fixed) {
            READ(rig.queue, rig.buffer, CL_TRUE, 0, SIZE_BYTES, host);
        } else {
            cl_int status;
            void *mapped =
                clEnqueueMapBuffer(rig.queue, rig.buffer, CL_TRUE, CL_MAP_READ, 0, SIZE_BYTES, 0, NULL, NULL, &status);
            MUST(status);
            memcpy(host, mapped, SIZE_BYTES);
            MUST(clEnqueueUnmapMemObject(rig.queue, rig.buffer, mapped, 0, NULL, NULL));
        }
        sum += host[0];
    }
    MUST(clFinish(rig.queue));
    stop_timer();
    free(host);
    close_rig(&rig);
    return sum;
}

static double move_rows(bool fixed, bool uploads)
{
    const size_t piece_bytes = fixed ? ROWS * ROW_BYTES : ROW_BYTES;
    struct rig rig = open_rig(main_device, ROWS * ROW_BYTES, 1000);
    float *host = host_floats(ROWS * ROW_BYTES);
    double sum = 0;
    start_timer();
    for (int image = 0; image < IMAGES; image++) {
        for (size_t at = 0; uploads && at < ROWS * ROW_BYTES; at += piece_bytes)
            WRITE(rig.queue, rig.buffer, CL_TRUE, at, piece_bytes, host + at / sizeof *host);
        LAUNCH(rig.queue, rig.spin);
        for (size_t at = 0; !uploads && at < ROWS * ROW_BYTES; at += piece_bytes)
            READ(rig.queue, rig.buffer, CL_TRUE, at, piece_bytes, host + at / sizeof *host);
        sum += uploads ? first_value(&rig) : sample(host, ROWS * ROW_BYTES);
    }
    stop_timer();
    free(host);
    close_rig(&rig);
    return sum;
}

double write_each_row(bool fixed)
{
    return move_rows(fixed, true);
}

double read_each_row(bool fixed)
{
    return move_rows(fixed, false);
}
