// Programs that go wrong, and one that only looks as if it did.
#include "scenario.cuh"
#include <cuda.h>
#include <sys/wait.h>
#include <unistd.h>

__global__ void harmless(int *out)
{
    out[0] = 1;
}

__global__ void stray(int *out, size_t index)
{
    spin(20000);
    out[index] = 1;
}

__global__ void __launch_bounds__(128) narrow(int *out)
{
    out[0] = 1;
}

__global__ void endless(volatile int *flag)
{
    while (*flag != 42)
        continue;
}

__global__ void lengthy()
{
    spin(500000);
}

static int *numbers;

static void set_up()
{
    OK(cudaMalloc(&numbers, 4096)); // @allocate
    OK(cudaMemset(numbers, 0, 4096));
    harmless<<<1, 1>>>(numbers);
    OK(cudaDeviceSynchronize());
}

static void forked()
{
    set_up();
    if (fork() == 0) { // @fork
        int *more;
        printf("child: %d\n", cudaMalloc(&more, 4096)); // @in_child
        exit(0);
    }
    wait(nullptr);
}

static void late()
{
    set_up();
    int value;
    stray<<<1, 1>>>(numbers, 1ul << 40);                               // @stray
    harmless<<<1, 1>>>(numbers);                                       // @innocent
    cudaMemcpy(&value, numbers, sizeof value, cudaMemcpyDeviceToHost); // @surfaces
    cudaFree(numbers);
}

static void configuration()
{
    set_up();
    harmless<<<1, dim3(64, 32)>>>(numbers);    // @too_many_threads
    harmless<<<0, 32>>>(numbers);              // @empty_grid
    harmless<<<dim3(1, 70000), 32>>>(numbers); // @tall_grid
    harmless<<<1, 32, 100 << 10>>>(numbers);   // @much_shared
    narrow<<<1, 256>>>(numbers);               // @over_bounds
    OK(cudaDeviceSynchronize());
}

static void ignored()
{
    set_up();
    int *huge;
    cudaMalloc(&huge, 1ul << 50); // @unchecked
    harmless<<<1, 1>>>(numbers);
    printf("launch: %d\n", cudaGetLastError()); // @blamed
}

// A second context stands in for a second device, whose context is all that makes its streams foreign.
static void foreign()
{
    set_up();
    CUcontext other;
    cudaStream_t stream;
    cudaEvent_t event;
#if CUDA_VERSION >= 13000
    OK(cuCtxCreate(&other, nullptr, 0, 0));
#else
    OK(cuCtxCreate(&other, 0, 0));
#endif
    OK(cudaStreamCreate(&stream)); // @foreign_stream
    OK(cudaEventCreate(&event));   // @foreign_event
    OK(cuCtxPopCurrent(&other));
    harmless<<<1, 1, 0, stream>>>(numbers); // @foreign_launch
    printf("launch: %d\n", cudaGetLastError());
    printf("record: %d\n", cudaEventRecord(event, 0)); // @foreign_record
}

static void hang()
{
    set_up();
    int *other;
    OK(cudaMalloc(&other, 4096));
    harmless<<<1, 1>>>(numbers);
    endless<<<1, 1>>>(numbers); // @endless
    cudaFree(other);            // @stuck_free
}

static void stuck_wait()
{
    set_up();
    harmless<<<1, 1>>>(numbers);
    endless<<<1, 1>>>(numbers); // @endless_too
    cudaDeviceSynchronize();    // @stuck_wait
}

struct owner {
    int *memory = nullptr;
    ~owner()
    {
        if (memory)
            printf("free: %d\n", cudaFree(memory)); // @owner_frees
    }
};
static owner outlives_main;

static void shutdown()
{
    OK(cudaMalloc(&outlives_main.memory, 4096)); // @static_allocation
}

static void reset()
{
    owner local;
    OK(cudaMalloc(&local.memory, 4096)); // @local_allocation
    OK(cudaDeviceReset());               // @early_reset
}

static void twice()
{
    set_up();
    OK(cudaFree(numbers)); // @first_free
    cudaFree(numbers);     // @second_free
}

static void misuse()
{
    set_up();
    char host[8192];
    cudaEvent_t never = nullptr;
    cudaMemcpy(host, numbers + 16, 4096, cudaMemcpyDeviceToHost); // @past_the_end
    cudaFree(numbers + 16);                                       // @inner_pointer
    cudaEventRecord(never);                                       // @null_event
    cudaMemcpy(numbers, host, 16, cudaMemcpyKind(17));            // @bad_direction
}

static void exhaust()
{
    size_t free_bytes, total_bytes;
    char *hoard, *more;
    OK(cudaMemGetInfo(&free_bytes, &total_bytes));
    OK(cudaMalloc(&hoard, free_bytes / 8));                 // @hoard
    exit(cudaMalloc(&more, total_bytes / 16 * 15) ? 1 : 0); // @no_room
}

static void abandon()
{
    set_up();
    lengthy<<<1, 1>>>(); // @abandoned
}

static void pile_up()
{
    set_up();
    for (int round = 0; round < 120; round++) {
        cudaEvent_t forgotten, tidy;
        OK(cudaEventCreate(&forgotten)); // @forgotten
        OK(cudaEventCreate(&tidy));
        harmless<<<1, 1>>>(numbers);
        OK(cudaEventDestroy(tidy));
    }
    OK(cudaDeviceSynchronize());
}

// Polling, probing and a child that leaves CUDA alone are all legal.
static void legal()
{
    set_up();
    cudaEvent_t done;
    OK(cudaEventCreate(&done));
    stray<<<1, 1>>>(numbers, 0);
    OK(cudaEventRecord(done));
    while (cudaEventQuery(done) == cudaErrorNotReady)
        usleep(100);
    int *huge;
    if (cudaMalloc(&huge, 1ul << 50) != cudaSuccess)
        cudaGetLastError();
    if (cudaSetDevice(99) != cudaSuccess)
        cudaGetLastError();
    if (fork() == 0)
        exit(0);
    wait(nullptr);
    OK(cudaFree(nullptr));
    OK(cudaFree(numbers));
    OK(cudaMalloc(&numbers, 4096));
    OK(cudaFree(numbers));
}

int main(int argc, char **argv)
{
    static const scenario scenarios[] = {{"forked", forked},     {"late", late},       {"configuration", configuration},
                                         {"ignored", ignored},   {"foreign", foreign}, {"hang", hang},
                                         {"shutdown", shutdown}, {"reset", reset},     {"twice", twice},
                                         {"legal", legal},       {"pile_up", pile_up}, {"misuse", misuse},
                                         {"exhaust", exhaust},   {"abandon", abandon}, {"stuck_wait", stuck_wait}};
    return run_scenario(scenarios, argc, argv);
}
