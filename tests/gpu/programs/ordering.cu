// Ordering bugs that work today, and legal programs that look like them.
#include "scenario.cuh"
#include <unistd.h>

enum { COUNT = 1 << 16, BYTES = COUNT * sizeof(float), PIECES = 4 };

__global__ void scale(float *values, int offset)
{
    values[offset + threadIdx.x] *= 2;
}

__global__ void gather(const float *__restrict__ in, float *out)
{
    *out = *in;
}

extern "C" __global__ void gather_plain(const float *in, float *out)
{
    *out = *in;
}

struct rig {
    cudaStream_t one, two;
    cudaEvent_t event;
    float *shared, *left, *right, *pinned;
};

static rig open_rig()
{
    rig made;
    OK(cudaStreamCreateWithFlags(&made.one, cudaStreamNonBlocking));
    OK(cudaStreamCreateWithFlags(&made.two, cudaStreamNonBlocking));
    OK(cudaEventCreate(&made.event));
    OK(cudaMalloc(&made.shared, BYTES)); // @shared
    OK(cudaMalloc(&made.left, BYTES));
    OK(cudaMalloc(&made.right, BYTES));
    OK(cudaMallocHost(&made.pinned, BYTES));
    memset(made.pinned, 0, BYTES);
    return made;
}

static void racy()
{
    rig r = open_rig();
    OK(cudaMemsetAsync(r.shared, 0, BYTES, r.one)); // @memset
    usleep(10000);
    OK(cudaMemcpyAsync(r.left, r.shared, BYTES, cudaMemcpyDefault, r.two)); // @copy
    OK(cudaDeviceSynchronize());

    scale<<<1, 1, 0, r.one>>>(r.shared, 0);       // @scale
    gather<<<1, 1, 0, r.two>>>(r.shared, r.left); // @gather
    OK(cudaDeviceSynchronize());

    static float pageable[COUNT];
    OK(cudaMemcpy(r.shared, pageable, BYTES, cudaMemcpyHostToDevice)); // @pageable
    gather<<<1, 1, 0, r.two>>>(r.shared, r.left);                      // @too_early
    OK(cudaDeviceSynchronize());

    OK(cudaMemset2DAsync(r.shared, 256, 0, 64, 8, r.one));    // @tile
    OK(cudaMemsetAsync(r.shared + 5 * 64 + 15, 0, 4, r.two)); // @in_tile
    OK(cudaDeviceSynchronize());

    OK(cudaMemcpyAsync(r.left, r.pinned, BYTES, cudaMemcpyHostToDevice, r.one)); // @upload
    r.pinned[COUNT / 2] = 1;
    OK(cudaStreamSynchronize(r.one));

    OK(cudaMemcpyAsync(r.pinned, r.left, BYTES, cudaMemcpyDeviceToHost, r.one)); // @download
    usleep(10000);
}

static void pipeline(const rig &r)
{
    cudaStream_t streams[PIECES];
    for (cudaStream_t &stream : streams)
        OK(cudaStreamCreate(&stream));
    for (int i = 0; i < PIECES; i++) {
        int offset = i * COUNT / PIECES;
        OK(cudaMemcpyAsync(r.shared + offset, r.pinned + offset, BYTES / PIECES, cudaMemcpyDefault, streams[i]));
        scale<<<1, 1, 0, streams[i]>>>(r.shared, offset);
        OK(cudaMemcpyAsync(r.pinned + offset, r.shared + offset, BYTES / PIECES, cudaMemcpyDefault, streams[i]));
    }
    OK(cudaMemset(r.shared, 0, BYTES)); // the default stream follows the blocking ones
    OK(cudaDeviceSynchronize());
}

static void ordered()
{
    rig r = open_rig();
    OK(cudaMemsetAsync(r.shared, 1, BYTES, r.one));
    OK(cudaEventRecord(r.event, r.one));
    OK(cudaStreamWaitEvent(r.two, r.event));
    gather<<<1, 1, 0, r.one>>>(r.shared, r.left);
    gather<<<1, 1, 0, r.two>>>(r.shared, r.right);
    gather_plain<<<1, 1, 0, r.one>>>(r.shared, r.left);
    gather_plain<<<1, 1, 0, r.two>>>(r.shared, r.right);
    OK(cudaDeviceSynchronize());

    scale<<<1, 1, 0, r.one>>>(r.shared, 0);
    scale<<<1, 1, 0, r.two>>>(r.shared + COUNT / 2, 0);
    while (cudaStreamQuery(r.one) == cudaErrorNotReady) {
    }
    OK(cudaMemsetAsync(r.shared, 1, BYTES, r.two));
    OK(cudaDeviceSynchronize());

    OK(cudaMemset2DAsync(r.shared, 256, 0, 64, 8, r.one));
    OK(cudaMemset2DAsync(r.shared + 16, 256, 0, 64, 8, r.two));
    OK(cudaDeviceSynchronize());

    OK(cudaMemcpyAsync(r.pinned, r.shared, BYTES, cudaMemcpyDefault, r.one));
    OK(cudaMemcpyAsync(r.left, r.pinned, BYTES, cudaMemcpyDefault, r.one));
    OK(cudaEventRecord(r.event, r.one));
    OK(cudaEventSynchronize(r.event));
    r.pinned[0] = 3;

    static float pageable[COUNT];
    OK(cudaMemcpyAsync(r.left, pageable, BYTES, cudaMemcpyDefault, r.one));
    pageable[0] = 1;
    OK(cudaStreamSynchronize(r.one));
    pipeline(r);
}

int main(int argc, char **argv)
{
    static const scenario scenarios[] = {{"racy", racy}, {"ordered", ordered}};
    return run_scenario(scenarios, argc, argv);
}
