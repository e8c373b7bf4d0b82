/* A CLBlast client: multiplies square matrices, each product followed by a wait.
 *
 * usage: sgemm SIZE PRODUCTS */
#define CL_TARGET_OPENCL_VERSION 120
#include <clblast_c.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
}

int main(int count, char **arguments)
{
    size_t n = count == 3 ? strtoul(arguments[1], NULL, 10) : 0, products = n ? strtoul(arguments[2], NULL, 10) : 0;
    cl_platform_id platform;
    cl_device_id device;
    if (!products || clGetPlatformIDs(1, &platform, NULL) ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
        return fprintf(stderr, "usage: sgemm SIZE PRODUCTS, with an OpenCL device\n"), 2;
    float *matrix = calloc(n * n, sizeof *matrix);
    if (!matrix)
        return 1;
    for (size_t i = 0; i < n * n; i++)
        matrix[i] = (float)(i % 7);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_mem in = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, n * n * sizeof *matrix, matrix, NULL);
    cl_mem out = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, n * n * sizeof *matrix, matrix, NULL);
    int failed = 0;
    double begin_ms = 0, sum = 0;
    for (size_t i = 0; i <= products; i++) { /* the first builds the kernels */
        begin_ms = i == 1 ? now_ms() : begin_ms;
        failed |= CLBlastSgemm(CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeNo, n, n, n, 1, in, 0, n, in,
                               0, n, 0, out, 0, n, &queue, NULL); // @product
        failed |= clFinish(queue);                                // @finish
    }
    printf("product: %.4f ms\n", (now_ms() - begin_ms) / (double)products);
    failed |= clEnqueueReadBuffer(queue, out, CL_TRUE, 0, n * n * sizeof *matrix, matrix, 0, NULL, NULL);
    for (size_t i = 0; i < n * n; i++)
        sum += matrix[i];
    printf("sum: %.0f\n", sum);
    free(matrix);
    return failed != 0;
}
