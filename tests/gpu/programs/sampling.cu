// Launches so many short kernels that gpuwhy samples them, with long ones among them.
#include "scenario.cuh"
#include <thread>

__global__ void tick(long microseconds, const volatile long *more_microseconds)
{
    spin(microseconds + *more_microseconds);
}

__global__ void rare(long microseconds)
{
    spin(microseconds);
}

// The last launch has the same stack as the others, and is not waited for.
static void hurry(long last_microseconds, long last_more_microseconds)
{
    long *more;
    OK(cudaHostAlloc(&more, sizeof *more, cudaHostAllocMapped));
    *more = 0;
    rare<<<1, 1>>>(0);
    for (int left = 5000; left-- > 0;) {
        if (left % 50 == 0)
            OK(cudaDeviceSynchronize());
        if (!left)
            *more = last_more_microseconds;
        tick<<<1, 1>>>(left ? 0 : last_microseconds, more); // @tick
    }
}

static void fresh()
{
    void *memory;
    OK(cudaMalloc(&memory, 1 << 20));
    hurry(0, 0);
    rare<<<1, 1>>>(30000); // @fresh
    OK(cudaFree(memory));  // @fresh_wait
}

static void changed()
{
    hurry(30000, 0);
    OK(cudaDeviceSynchronize()); // @changed_wait
}

static void threaded()
{
    hurry(0, 0);
    std::thread([] {
        rare<<<1, 1>>>(30000);        // @threaded
        OK(cudaStreamSynchronize(0)); // @threaded_wait
    }).join();
}

static void unseen()
{
    hurry(0, 30000);
    OK(cudaDeviceSynchronize()); // @unseen_wait
}

int main(int argc, char **argv)
{
    static const scenario scenarios[] = {
        {"fresh", fresh}, {"changed", changed}, {"threaded", threaded}, {"unseen", unseen}};
    return run_scenario(scenarios, argc, argv);
}
