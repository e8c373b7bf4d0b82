#include "capture/cuda/parameters.h"
#include "capture/cuda/queries.h"
#include "capture/hash.h"
#include <string.h>

enum { SLOTS = 2048, HASHED_PARAMETERS = 23, HASHED_BYTES = 128 };

struct kernel {
    CUfunction function;
    uint8_t count, sizes_bytes[HASHED_PARAMETERS];
};

static struct kernel kernels[SLOTS];
static unsigned kernel_count;

void gw_cuda_parameters_forget(void)
{
    if (kernel_count)
        memset(kernels, 0, sizeof kernels);
    kernel_count = 0;
}

static const struct kernel *find_or_ask(CUfunction function)
{
    if (kernel_count == SLOTS / 2)
        gw_cuda_parameters_forget();
    size_t slot = gw_hash_pair((uintptr_t)function, 0, 0) % SLOTS;
    while (kernels[slot].function && kernels[slot].function != function)
        slot = (slot + 1) % SLOTS;
    struct kernel *kernel = &kernels[slot];
    if (kernel->function)
        return kernel;
    size_t sizes_bytes[HASHED_PARAMETERS];
    kernel_count++;
    kernel->function = function;
    kernel->count = gw_cuda_parameter_sizes(function, sizes_bytes, HASHED_PARAMETERS);
    for (unsigned i = 0; i < kernel->count; i++)
        kernel->sizes_bytes[i] = sizes_bytes[i] < HASHED_BYTES ? sizes_bytes[i] : HASHED_BYTES;
    return kernel;
}

uint64_t gw_cuda_parameters_hash(CUfunction function, void *const *parameters)
{
    const struct kernel *kernel = function && parameters ? find_or_ask(function) : NULL;
    uint64_t hash = 0;
    for (unsigned i = 0; kernel && i < kernel->count && parameters[i]; i++)
        hash += XXH3_64bits_withSeed(parameters[i], kernel->sizes_bytes[i], i);
    return hash;
}
