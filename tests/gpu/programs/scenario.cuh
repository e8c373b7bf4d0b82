// What the CUDA test programs share. Each runs the one scenario that its argument names, and marks the lines that the
// tests refer to with a trailing "@name".
#pragma once
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda_runtime.h>

#define OK(call)                                                                                                       \
    do {                                                                                                               \
        if (int status = (call)) {                                                                                     \
            fprintf(stderr, "line %d: error %d\n", __LINE__, status);                                                  \
            exit(99);                                                                                                  \
        }                                                                                                              \
    } while (0)

// Takes a time that is known whatever the device.
__device__ inline void spin(long microseconds)
{
    long begin_ns, now_ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(begin_ns));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now_ns));
    while (now_ns - begin_ns < microseconds * 1000);
}

struct scenario {
    const char *name;
    void (*run)();
};

template <size_t count> int run_scenario(const scenario (&scenarios)[count], int argc, char **argv)
{
    for (const scenario &each : scenarios)
        if (argc == 2 && strcmp(argv[1], each.name) == 0) {
            each.run();
            return 0;
        }
    fprintf(stderr, "usage: %s SCENARIO\n", argv[0]);
    return 2;
}
