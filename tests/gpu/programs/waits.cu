// Correct programs that wait, openly or not.
#include "scenario.cuh"
#include <csignal>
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
        {"graph", graph},   {"full_queue", full_queue},   {"killed", killed}};
    return run_scenario(scenarios, argc, argv);
}
