// One process that uses OpenCL and CUDA, starting either first.
#define CL_TARGET_OPENCL_VERSION 120
#include "scenario.cuh"
#include <CL/cl.h>

__global__ void linger(long microseconds)
{
    spin(microseconds);
}

static void use_cuda()
{
    linger<<<1, 1>>>(30000);     // @cuda_launch
    OK(cudaDeviceSynchronize()); // @cuda_wait
}

static void use_opencl()
{
    const char *source = "kernel void recur(global float *x) {"
                         "  float value = x[0];"
                         "  for (int i = 0; i < 20000000; i++) value = value * 0.999f + 1.0f;"
                         "  x[0] = value; }";
    cl_platform_id platform;
    cl_device_id device;
    size_t one = 1;
    OK(clGetPlatformIDs(1, &platform, nullptr));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr));
    cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, nullptr);
    cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
    OK(clBuildProgram(program, 1, &device, "", nullptr, nullptr));
    cl_kernel kernel = clCreateKernel(program, "recur", nullptr);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof(float), nullptr, nullptr);
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &one, nullptr, 0, nullptr, nullptr)); // @opencl_launch
    OK(clFinish(queue));                                                                       // @opencl_wait
}

int main(int argc, char **argv)
{
    static const scenario scenarios[] = {{"opencl_first", [] { use_opencl(), use_cuda(); }},
                                         {"cuda_first", [] { use_cuda(), use_opencl(); }}};
    return run_scenario(scenarios, argc, argv);
}
