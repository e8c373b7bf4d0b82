#include "normals/normals.h"
#include <stdio.h>

#ifdef HAVE_CURAND
#include "gpuwhy.h"
#include <cuda_runtime_api.h>
#include <curand.h>

/* Both libraries return 0 for success. */
#define CHECK_CUDA(call)                                                                                               \
    do {                                                                                                               \
        int status = (int)(call);                                                                                      \
        if (status)                                                                                                    \
            fail("curand.c:%d: error %d", __LINE__, status);                                                           \
    } while (0)

bool draw_with_curand(const struct job *job, float *numbers, struct phases *phases)
{
    int device_count = 0;
    if (cudaGetDeviceCount(&device_count) != cudaSuccess || device_count == 0) {
        printf("cuRAND: skipped, as there is no CUDA device\n");
        return false;
    }
    GPUWHY_SCOPED_REGION("cuRAND");
    struct cudaDeviceProp properties;
    curandGenerator_t generator;
    void *out;
    size_t size_bytes = job->count * sizeof(float);

    double start_ms = now_ms();
    gpuwhy_region_begin("set-up");
    CHECK_CUDA(cudaGetDeviceProperties(&properties, 0));
    printf("CUDA device: %s\n", properties.name);
    CHECK_CUDA(cudaMalloc(&out, size_bytes));
    CHECK_CUDA(curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_PHILOX4_32_10));
    CHECK_CUDA(curandSetPseudoRandomGeneratorSeed(generator, (uint64_t)job->key[1] << 32 | job->key[0]));
    CHECK_CUDA(curandGenerateNormal(generator, out, job->count, 0, 1)); /* the first call loads the kernels */
    CHECK_CUDA(cudaDeviceSynchronize());
    gpuwhy_region_end();
    phases->set_up_ms = now_ms() - start_ms;

    start_ms = now_ms();
    gpuwhy_region_begin("generate");
    for (int batch = 0; batch < job->batches; batch++)
        CHECK_CUDA(curandGenerateNormal(generator, out, job->count, 0, 1));
    if (!job->as_asked) /* the mistake is to stop the timer without this */
        CHECK_CUDA(cudaDeviceSynchronize());
    gpuwhy_region_end();
    phases->generate_ms = now_ms() - start_ms;

    start_ms = now_ms();
    gpuwhy_region_begin("tear-down");
    CHECK_CUDA(curandDestroyGenerator(generator));
    gpuwhy_region_end();
    phases->tear_down_ms = now_ms() - start_ms;

    CHECK_CUDA(cudaMemcpy(numbers, out, size_bytes, cudaMemcpyDeviceToHost));
    CHECK_CUDA(cudaFree(out));
    return true;
}

#else

bool draw_with_curand(const struct job *job, float *numbers, struct phases *phases)
{
    (void)job;
    (void)numbers;
    (void)phases;
    printf("cuRAND: skipped, as this build had no CUDA toolkit\n");
    return false;
}

#endif
