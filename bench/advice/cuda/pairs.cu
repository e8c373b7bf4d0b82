/* The CUDA pairs. Where the fix pins memory, that is timed too. */
#include "pairs.h"
#include <cuda_runtime.h>
#include <stdlib.h>

#define MUST(call) must(call, __LINE__)

enum { FRAME_BYTES = 16 * MIB };

static void must(cudaError_t status, int line)
{
    if (status != cudaSuccess)
        give_up(FAILED, "pairs.cu:%d: %s", line, cudaGetErrorString(status));
}

/* Takes a time that is set by `steps` and by little else. */
__global__ void spin(float *values, int steps)
{
    float x = values[0];
    for (int i = 0; i < steps; i++)
        x = x * 0.999f + 1.0f;
    values[0] = x + 1.0f;
}

const char *open_api(void)
{
    static cudaDeviceProp properties;
    if (cudaGetDeviceProperties(&properties, 0) != cudaSuccess)
        give_up(NOT_POSSIBLE_HERE, "there is no CUDA device");
    return properties.name;
}

static float first_value(const float *device)
{
    float value = 0;
    MUST(cudaMemcpy(&value, device, sizeof value, cudaMemcpyDeviceToHost));
    return value;
}

/* Zeroed, and with the kernel run on it once. */
static float *warm_buffer(size_t size_bytes)
{
    float *device;
    MUST(cudaMalloc(&device, size_bytes));
    MUST(cudaMemset(device, 0, size_bytes));
    spin<<<1, 1>>>(device, 0);
    first_value(device);
    return device;
}

static float *pinned_floats(size_t size_bytes)
{
    float *host;
    MUST(cudaMallocHost(&host, size_bytes));
    fill(host, size_bytes);
    return host;
}

static double finish(float *device)
{
    float value = first_value(device);
    stop_timer();
    MUST(cudaFree(device));
    return value;
}

static double sync_after_each_launch(bool fixed)
{
    float *device = warm_buffer(KIB);
    start_timer();
    for (int step = 0; step < 6000; step++) {
        spin<<<1, 1>>>(device, TICK / 250);
        if (!fixed)
            MUST(cudaDeviceSynchronize());
    }
    return finish(device);
}

static double free_while_running(bool fixed)
{
    enum { FRAMES = 30 };
    float *device = warm_buffer(KIB), *inputs[FRAMES];
    for (int frame = 0; frame < FRAMES; frame++)
        MUST(cudaMalloc(&inputs[frame], 4 * MIB));
    start_timer();
    for (int frame = 0; frame < FRAMES; frame++) {
        spin<<<1, 1>>>(device, TICK);
        if (!fixed)
            MUST(cudaFree(inputs[frame]));
        host_work(2000);
        first_value(device);
        if (fixed)
            MUST(cudaFree(inputs[frame]));
    }
    return finish(device);
}

static double rounds_on_one_stream(bool fixed)
{
    enum { IN_FLIGHT = 3, ROUNDS = 120 };
    float *input = pinned_floats(FRAME_BYTES), *outputs[IN_FLIGHT], *buffers[IN_FLIGHT];
    cudaStream_t streams[IN_FLIGHT];
    for (int i = 0; i < IN_FLIGHT; i++) {
        MUST(cudaStreamCreate(&streams[i]));
        outputs[i] = pinned_floats(FRAME_BYTES);
        buffers[i] = warm_buffer(FRAME_BYTES);
    }
    double sum = 0;
    int lanes = fixed ? IN_FLIGHT : 1;
    start_timer();
    for (int round = 0; round < ROUNDS + lanes; round++) {
        int lane = round % lanes;
        MUST(cudaStreamSynchronize(streams[lane]));
        sum += round >= lanes ? outputs[lane][0] : 0;
        if (round >= ROUNDS)
            continue;
        MUST(cudaMemcpyAsync(buffers[lane], input, FRAME_BYTES, cudaMemcpyHostToDevice, streams[lane]));
        spin<<<1, 1, 0, streams[lane]>>>(buffers[lane], TICK / 4);
        MUST(cudaMemcpyAsync(outputs[lane], buffers[lane], FRAME_BYTES, cudaMemcpyDeviceToHost, streams[lane]));
    }
    stop_timer();
    for (int i = 0; i < IN_FLIGHT; i++) {
        MUST(cudaStreamDestroy(streams[i]));
        MUST(cudaFreeHost(outputs[i]));
        MUST(cudaFree(buffers[i]));
    }
    MUST(cudaFreeHost(input));
    return sum;
}

static double pageable_uploads(bool fixed)
{
    float *device = warm_buffer(FRAME_BYTES);
    start_timer();
    float *host = fixed ? pinned_floats(FRAME_BYTES) : host_floats(FRAME_BYTES);
    for (int frame = 0; frame < 60; frame++) {
        MUST(cudaMemcpy(device, host, FRAME_BYTES, cudaMemcpyHostToDevice));
        spin<<<1, 1>>>(device, 1000);
        host[1] = first_value(device);
    }
    if (fixed)
        MUST(cudaFreeHost(host));
    else
        free(host);
    return finish(device);
}

static double copy_each_row(bool fixed)
{
    enum { ROW_BYTES = KIB, IMAGE_BYTES = 128 * ROW_BYTES };
    const size_t piece_bytes = fixed ? IMAGE_BYTES : ROW_BYTES;
    float *device = warm_buffer(IMAGE_BYTES), *host = host_floats(IMAGE_BYTES);
    double sum = 0;
    start_timer();
    for (int image = 0; image < 40; image++) {
        spin<<<1, 1>>>(device, 1000);
        for (size_t at = 0; at < IMAGE_BYTES / sizeof *host; at += piece_bytes / sizeof *host)
            MUST(cudaMemcpy(host + at, device + at, piece_bytes, cudaMemcpyDeviceToHost));
        sum += sample(host, IMAGE_BYTES);
    }
    sum += finish(device);
    free(host);
    return sum;
}

static double malloc_each_round(bool fixed)
{
    enum { ROUNDS = 150 };
    float *device = warm_buffer(KIB), *scratch = NULL;
    double sum = 0;
    start_timer();
    for (int round = 0; round < ROUNDS; round++) {
        if (!fixed || round == 0)
            MUST(cudaMalloc(&scratch, 32 * MIB));
        MUST(cudaMemset(scratch, 0, KIB));
        spin<<<1, 1>>>(scratch, 1000);
        sum += first_value(scratch);
        if (!fixed || round == ROUNDS - 1)
            MUST(cudaFree(scratch));
    }
    return sum + finish(device);
}

const struct pair pairs[] = {
    {"sync-after-each-launch", "needless-sync", sync_after_each_launch},
    {"free-while-running", "hidden-sync", free_while_running},
    {"rounds-on-one-stream", "no-overlap", rounds_on_one_stream},
    {"pageable-uploads", "pageable-transfer", pageable_uploads},
    {"copy-each-row", "small-transfers", copy_each_row},
    {"malloc-each-round", "repeated-setup", malloc_each_round},
    {NULL, NULL, NULL},
};
