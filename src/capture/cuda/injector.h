/* Who called InitializeInjection. NVIDIA's OpenCL driver does too, though CUPTI sees nothing of it. */
#ifndef GW_CAPTURE_CUDA_INJECTOR_H
#define GW_CAPTURE_CUDA_INJECTOR_H

#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

static inline bool gw_cuda_is_injecting(const void *return_address)
{
    Dl_info caller;
    return !dladdr(return_address, &caller) || !caller.dli_fname || !strstr(caller.dli_fname, "libnvidia-opencl");
}

#endif
