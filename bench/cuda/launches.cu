// Prints the microseconds a launch takes in three patterns, each the median of five rounds.
#include <algorithm>
#include <chrono>
#include <cstdio>

__global__ void recur(float *values, int steps)
{
    float value = values[threadIdx.x];
    while (steps--)
        value = value * 0.999f + 1.0f;
    values[threadIdx.x] = value;
}

struct pattern {
    const char *name;
    int steps, launches_per_wait, waits;
};

static double round_us(const pattern &pattern, float *values)
{
    auto begin = std::chrono::steady_clock::now();
    for (int wait = 0; wait < pattern.waits; wait++) {
        for (int launch = 0; launch < pattern.launches_per_wait; launch++)
            recur<<<1, 64>>>(values, pattern.steps);
        cudaDeviceSynchronize();
    }
    std::chrono::duration<double, std::micro> elapsed = std::chrono::steady_clock::now() - begin;
    return elapsed.count() / (pattern.waits * pattern.launches_per_wait);
}

int main()
{
    float *values;
    if (cudaMalloc(&values, 64 * sizeof *values) != cudaSuccess) {
        fprintf(stderr, "no CUDA device: %s\n", cudaGetErrorString(cudaGetLastError()));
        return 1;
    }
    for (const pattern &each :
         {pattern{"batched", 1, 100, 100}, pattern{"synchronous", 1, 1, 4000}, pattern{"long", 10000, 100, 8}}) {
        double rounds[5];
        for (double &round : rounds)
            round = round_us(each, values);
        std::nth_element(rounds, rounds + 2, rounds + 5);
        printf("%s %.3f\n", each.name, rounds[2]);
    }
    return cudaGetLastError() != cudaSuccess;
}
