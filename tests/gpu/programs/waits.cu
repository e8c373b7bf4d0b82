// Correct programs that wait, openly or not.
#include "scenario.cuh"
#include <csignal>
#include <cuda.h>
#include <nvtx3/nvToolsExt.h>
#include <thread>
#include <unistd.h>
#include <vector>

__global__ void produce(float *out, long microseconds)
{
    spin(microseconds);
    out[0] = 1;
}

__global__ void consume(const float *in, float *out, long microseconds)
{
    spin(microseconds);
    out[0] = in[0];
}

__global__ void bystander(long microseconds)
{
    spin(microseconds);
}

__global__ void newcomer()
{
}

constexpr size_t BYTES = 16 << 20;
static float *a, *b;
static cudaStream_t first, second;

// Loads the kernels, so that no scenario but the one about loading waits for that.
static void set_up(unsigned stream_flags = cudaStreamNonBlocking)
{
    OK(cudaMalloc(&a, BYTES)); // @first_call
    OK(cudaMalloc(&b, BYTES));
    OK(cudaStreamCreateWithFlags(&first, stream_flags));
    OK(cudaStreamCreateWithFlags(&second, stream_flags));
    produce<<<1, 1>>>(a, 0);
    consume<<<1, 1>>>(a, b, 0);
    bystander<<<1, 1>>>(0);
    OK(cudaDeviceSynchronize());
}

static void hidden()
{
    set_up();
    std::vector<char> pageable(BYTES);
    void *pinned;
    produce<<<1, 1>>>(a, 30000);                                                   // @before_copy
    OK(cudaMemcpy(pageable.data(), a, 4096, cudaMemcpyDeviceToHost));              // @copy
    produce<<<1, 1, 0, first>>>(a, 30000);                                         // @before_download
    OK(cudaMemcpyAsync(pageable.data(), a, 4096, cudaMemcpyDefault, first));       // @download
    produce<<<1, 1, 0, first>>>(a, 30000);                                         // @before_upload
    OK(cudaMemcpyAsync(b, pageable.data(), BYTES, cudaMemcpyHostToDevice, first)); // @upload
    OK(cudaDeviceSynchronize());
    produce<<<1, 1, 0, first>>>(a, 30000); // @before_pin
    OK(cudaMallocHost(&pinned, 4096));     // @pin
    OK(cudaDeviceSynchronize());
    produce<<<1, 1, 0, first>>>(a, 30000); // @before_unpin
    OK(cudaFreeHost(pinned));              // @unpin
    produce<<<1, 1, 0, first>>>(a, 30000); // @before_load
    newcomer<<<1, 1, 0, second>>>();       // @load
    OK(cudaDeviceSynchronize());
    produce<<<1, 1, 0, first>>>(a, 30000); // @before_free
    OK(cudaFree(b));                       // @free
}

static void two_streams()
{
    set_up();
    char *pinned;
    cudaEvent_t produced;
    cudaStream_t third;
    OK(cudaMallocHost(&pinned, 2 * BYTES));
    OK(cudaEventCreate(&produced));
    OK(cudaStreamCreateWithFlags(&third, cudaStreamNonBlocking));
    for (int round = 0; round < 3; round++) {
        nvtxRangePushA("round");
        OK(cudaMemsetAsync(b, 0, BYTES, second));
        OK(cudaMemcpyAsync(a, pinned, BYTES, cudaMemcpyHostToDevice, first)); // @stage_in
        produce<<<1, 1, 0, first>>>(a, 20000);                                // @produce
        OK(cudaEventRecord(produced, first));
        bystander<<<1, 1, 0, third>>>(25000);
        OK(cudaStreamWaitEvent(second, produced));
        consume<<<1, 1, 0, second>>>(a, b, 10000);                                     // @consume
        OK(cudaMemcpyAsync(pinned + BYTES, b, BYTES, cudaMemcpyDeviceToHost, second)); // @stage_out
        OK(cudaStreamSynchronize(second));                                             // @stream_sync
        nvtxRangePop();
    }
    produce<<<1, 1, 0, first>>>(a, 20000); // @before_event
    OK(cudaEventRecord(produced, first));
    bystander<<<1, 1, 0, first>>>(20000); // @after_event
    OK(cudaEventSynchronize(produced));   // @event_sync
    OK(cudaDeviceSynchronize());          // @device_sync
    OK(cudaEventDestroy(produced));
    OK(cudaStreamDestroy(third));
    OK(cudaFreeHost(pinned));
    OK(cudaFree(a));
    OK(cudaFree(b));
    OK(cudaDeviceReset()); // @reset
}

static void default_streams()
{
    set_up(cudaStreamDefault);
    float value;
    produce<<<1, 1, 0, first>>>(a, 30000);                           // @blocking_stream
    OK(cudaMemcpy(&value, a, sizeof value, cudaMemcpyDeviceToHost)); // @legacy_copy
    produce<<<1, 1>>>(a, 30000);                                     // @legacy
    consume<<<1, 1, 0, second>>>(a, b, 10000);                       // @after_legacy
    OK(cudaStreamSynchronize(second));                               // @blocking_sync
    std::thread([] { bystander<<<1, 1, 0, cudaStreamPerThread>>>(20000); }).join();
    produce<<<1, 1, 0, cudaStreamPerThread>>>(a, 30000); // @per_thread
    OK(cudaStreamSynchronize(cudaStreamPerThread));      // @per_thread_sync
    produce<<<1, 1, 0, first>>>(a, 30000);               // @before_legacy_sync
    OK(cudaStreamSynchronize(0));                        // @legacy_sync
    OK(cudaDeviceSynchronize());
}

static void graph()
{
    set_up();
    cudaGraph_t captured;
    cudaGraphExec_t ready;
    cudaEvent_t fork, join;
    OK(cudaEventCreate(&fork));
    OK(cudaEventCreate(&join));
    OK(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
    OK(cudaMemsetAsync(a, 0, BYTES, first));
    OK(cudaEventRecord(fork, first));
    OK(cudaStreamWaitEvent(second, fork));
    bystander<<<1, 1, 0, second>>>(2000);
    OK(cudaEventRecord(join, second));
    produce<<<1, 1, 0, first>>>(a, 10000);
    OK(cudaStreamWaitEvent(first, join));
    consume<<<1, 1, 0, first>>>(a, b, 5000);
    OK(cudaStreamEndCapture(first, &captured));
    OK(cudaGraphInstantiate(&ready, captured));
    for (int round = 0; round < 3; round++)
        OK(cudaGraphLaunch(ready, first)); // @graph_launch
    OK(cudaStreamSynchronize(first));      // @graph_sync
    bystander<<<1, 1, 0, second>>>(10000); // @after_capture
    OK(cudaStreamSynchronize(second));     // @after_capture_sync
}

static void full_queue()
{
    set_up();
    produce<<<1, 1>>>(a, 100000); // @ahead
    for (int i = 0; i < 1500; i++)
        bystander<<<1, 1>>>(0); // @crowd
    OK(cudaDeviceSynchronize());
}

static void copies()
{
    set_up();
    std::vector<char> pageable(BYTES);
    produce<<<1, 1>>>(a, 30000);                                      // @before_small
    OK(cudaMemcpy(b, pageable.data(), 4096, cudaMemcpyHostToDevice)); // @small_upload
    OK(cudaDeviceSynchronize());
    produce<<<1, 1>>>(a, 30000);                                          // @before_medium
    OK(cudaMemcpy(b, pageable.data(), 65 << 10, cudaMemcpyHostToDevice)); // @medium_upload
    OK(cudaDeviceSynchronize());
    produce<<<1, 1>>>(a, 30000);                                       // @before_large
    OK(cudaMemcpy(b, pageable.data(), BYTES, cudaMemcpyHostToDevice)); // @large_upload
    produce<<<1, 1>>>(a, 30000);
    OK(cudaMemcpy(b, a, BYTES, cudaMemcpyDeviceToDevice));                                   // @within_device
    OK(cudaMemcpy2DAsync(pageable.data(), 1024, a, 2048, 1024, 16, cudaMemcpyDeviceToHost)); // @rectangle
    produce<<<1, 1>>>(a, 30000);                                                             // @before_reset
    OK(cudaDeviceReset());                                                                   // @waiting_reset
}

static void driver()
{
    static const char ptx[] = ".version 7.0\n.target sm_50\n.address_size 64\n.visible .entry from_ptx() { ret; }";
    set_up();
    CUmodule module;
    CUfunction function;
    CUdeviceptr memory;
    float value;
    OK(cuMemAlloc(&memory, 4096));
    produce<<<1, 1, 0, first>>>(a, 200000); // @before_module
    OK(cuModuleLoadData(&module, ptx));     // @module
    OK(cuModuleGetFunction(&function, module, "from_ptx"));
    OK(cuLaunchKernel(function, 2, 1, 1, 32, 1, 1, 0, second, nullptr, nullptr)); // @driver_launch
    OK(cuCtxSynchronize());
    produce<<<1, 1>>>(a, 30000);                    // @before_driver_copy
    OK(cuMemsetD32(memory, 0, 1024));               // @driver_fill
    OK(cuMemcpyDtoH(&value, memory, sizeof value)); // @driver_copy
    produce<<<1, 1>>>(a, 30000);                    // @before_unload
    OK(cuModuleUnload(module));                     // @unload
    produce<<<1, 1>>>(a, 30000);                    // @before_driver_free
    OK(cuMemFree(memory));                          // @driver_free
}

namespace tools
{
template <typename T> __global__ void scale(T *values)
{
    spin(10000);
    values[0] *= 2;
}
} // namespace tools

extern "C" __global__ void unmangled()
{
    spin(10000);
}

// nvcc writes different stubs for each of these.
static void stubs()
{
    set_up();
    tools::scale<<<1, 1>>>(a); // @template
    unmangled<<<1, 1>>>();     // @unmangled
    cudaLaunchConfig_t config = {dim3(1), dim3(1)};
    OK(cudaLaunchKernelEx(&config, produce, a, 10000L)); // @extended
    OK(cudaDeviceSynchronize());                         // @stubs_sync
}

static void killed()
{
    set_up();
    produce<<<1, 1>>>(a, 50000); // @before_kill
    OK(cudaDeviceSynchronize()); // @last_sync
    raise(SIGKILL);
}

int main(int argc, char **argv)
{
    static const scenario scenarios[] = {
        {"hidden", hidden}, {"two_streams", two_streams}, {"default_streams", default_streams},
        {"graph", graph},   {"full_queue", full_queue},   {"killed", killed},
        {"copies", copies}, {"driver", driver},           {"stubs", stubs}};
    return run_scenario(scenarios, argc, argv);
}
