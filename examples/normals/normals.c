/* "10^8 normal numbers take no time, but then the program pauses when I delete the generator. How fast is the GPU?" */
#include "normals/normals.h"
#include "common/device.h"
#include "gpuwhy.h"
#include <stdio.h>
#include <stdlib.h>

enum { GROUP_SIZE = 256, VECTORS_PER_ITEM = 8 };

struct generator {
    struct device device;
    cl_command_queue queue;
    cl_kernel kernel;
    cl_mem state, out;
    size_t items, group;
};

static void draw(const struct generator *generator, cl_uint batch)
{
    size_t items = generator->items, group = generator->group;
    SET_ARG(generator->kernel, 3, batch);
    CHECK(clEnqueueNDRangeKernel(generator->queue, generator->kernel, 1, NULL, &items, &group, 0, NULL, NULL));
}

static struct generator set_up(cl_device_id id, const struct job *job)
{
    GPUWHY_SCOPED_REGION("set-up");
    struct generator generator = {.device = open_device(id, NULL)};
    cl_uint vector_count = job->count / 4;
    cl_int status;
    generator.queue = clCreateCommandQueue(generator.device.context, id, 0, &status);
    CHECK(status);
    generator.state = create_buffer(&generator.device, sizeof job->key, job->key);
    generator.out = create_buffer(&generator.device, job->count * sizeof(float), NULL);
    generator.kernel = create_kernel(&generator.device, "draw_normals");
    SET_ARG(generator.kernel, 0, generator.out);
    SET_ARG(generator.kernel, 1, vector_count);
    SET_ARG(generator.kernel, 2, generator.state);
    size_t most;
    CHECK(clGetKernelWorkGroupInfo(generator.kernel, id, CL_KERNEL_WORK_GROUP_SIZE, sizeof most, &most, NULL));
    generator.group = most < GROUP_SIZE ? most : GROUP_SIZE;
    generator.items = round_up(vector_count / VECTORS_PER_ITEM, generator.group);

    draw(&generator, job->batches); /* the first launch compiles, and allocates the buffer */
    CHECK(clFinish(generator.queue));
    return generator;
}

static void draw_with_opencl(cl_device_id id, const struct job *job, float *numbers, struct phases *phases)
{
    GPUWHY_SCOPED_REGION("OpenCL");
    double start_ms = now_ms();
    struct generator generator = set_up(id, job);
    phases->set_up_ms = now_ms() - start_ms;

    start_ms = now_ms();
    gpuwhy_region_begin("generate");
    for (int batch = 0; batch < job->batches; batch++)
        draw(&generator, batch);
    if (!job->as_asked) /* the mistake is to stop the timer without this */
        CHECK(clFinish(generator.queue));
    gpuwhy_region_end();
    phases->generate_ms = now_ms() - start_ms;

    /* Whichever call blocks first pays for unfinished work: the release on NVIDIA's driver, the read on others. */
    start_ms = now_ms();
    gpuwhy_region_begin("tear-down");
    CHECK(clReleaseKernel(generator.kernel));
    CHECK(clReleaseMemObject(generator.state));
    CHECK(clEnqueueReadBuffer(generator.queue, generator.out, CL_TRUE, 0, sizeof *numbers, numbers, 0, NULL, NULL));
    gpuwhy_region_end();
    phases->tear_down_ms = now_ms() - start_ms;
    printf("the first number: %.4f\n", numbers[0]);

    size_t size_bytes = job->count * sizeof(float);
    CHECK(clEnqueueReadBuffer(generator.queue, generator.out, CL_TRUE, 0, size_bytes, numbers, 0, NULL, NULL));
    CHECK(clReleaseMemObject(generator.out));
    CHECK(clReleaseCommandQueue(generator.queue));
    close_device(&generator.device);
}

static void print_phases(const char *what, const struct job *job, const struct phases *phases, double cpu_ms)
{
    double batch_ms = phases->generate_ms / job->batches;
    printf("%s: %.4f ms a batch, %.1f times as fast as the CPU; set-up %.1f ms, tear-down %.3f ms\n", what, batch_ms,
           cpu_ms / batch_ms, phases->set_up_ms, phases->tear_down_ms);
}

int main(int argc, char **argv)
{
    int batches = 0;
    const struct usage usage = {
        .summary = "Draws batches of 10^8 normal numbers with Philox: in OpenCL, by cuRAND, and on the CPU.",
        .mistake = "time the launches, and pay for them at the next call that blocks",
        .extras = {{"batches", "how many to time (default: 200 on a GPU, else 4)", &batches, 1000000}}};
    struct options options = parse_options(argc, argv, &usage);
    cl_device_id id = choose_device(&options);
    struct job job = {.count = options.small ? 4000000 : 100000000,
                      .batches = batches      ? batches
                                 : is_gpu(id) ? 200
                                              : 4,
                      .key = {20240229, 1},
                      .as_asked = options.as_asked};
    float *numbers = allocate(job.count, sizeof(float)), *expected = allocate(job.count, sizeof(float));

    double start_ms = now_ms();
    draw_on_cpu(&job, expected);
    double cpu_ms = now_ms() - start_ms;
    printf("CPU reference, on one core: %.1f ms a batch of %zu\n", cpu_ms, job.count);

    struct phases phases;
    draw_with_opencl(id, &job, numbers, &phases);
    print_phases("OpenCL", &job, &phases, cpu_ms);
    /* A native logarithm loses digits close to 1, where the radius is close to 0. */
    bool right = check_floats("OpenCL's batch", numbers, expected, job.count, 5e-4);
    right &= check_statistics("OpenCL's batch", numbers, job.count);

    if (draw_with_curand(&job, numbers, &phases)) {
        print_phases("cuRAND", &job, &phases, cpu_ms);
        right &= check_statistics("cuRAND's batch", numbers, job.count);
    }
    free(numbers);
    free(expected);
    return right ? 0 : 1;
}
