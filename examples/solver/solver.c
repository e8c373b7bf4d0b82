/* "Each of my forked workers switches the library's global context to its own GPU. Why do they hang in the first copy?"
 */
#include "gpuwhy.h"
#include "solver/gradients.h"
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

struct worker {
    int number;
    bool right;
    struct system system;
    struct context context;
};

static bool solve_and_check(const struct worker *worker, const struct context *context,
                            const struct gradients *gradients)
{
    cl_int status = gradients_upload(context, gradients);
    if (status != CL_SUCCESS) {
        fprintf(stderr, "worker %d: copying its system failed: %s (%d)\n", worker->number, status_name(status), status);
        return false;
    }
    float *solution = allocate(worker->system.size, sizeof *solution);
    double start_ms = now_ms();
    gpuwhy_region_begin("solve");
    int iterations = gradients_solve(context, gradients, solution);
    gpuwhy_region_end();
    double solved_ms = now_ms();
    float *expected = solve_on_cpu(&worker->system);
    printf("worker %d: %d unknowns, %d iterations, %.1f ms; CPU reference: %.1f ms\n", worker->number,
           worker->system.size, iterations, solved_ms - start_ms, now_ms() - solved_ms);
    char what[64];
    snprintf(what, sizeof what, "worker %d's solution", worker->number);
    bool right = check_floats(what, solution, expected, worker->system.size, 1e-4);
    free(solution);
    free(expected);
    return right;
}

/* The right way: a thread is given its context, and passes it to everything that it calls. */
static void *work(void *argument)
{
    struct worker *worker = argument;
    struct gradients *gradients = gradients_create(&worker->context, &worker->system);
    worker->right = solve_and_check(worker, &worker->context, gradients);
    gradients_free(gradients);
    return NULL;
}

/* The mistakes start here: a library that keeps a "current context" for the whole process. */
static const struct context *current_context;
static pthread_mutex_t switch_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t all_switched;

/* By the time a thread copies, another has switched the context. The lock and the barrier only make that certain. */
static void *work_on_current_context(void *argument)
{
    struct worker *worker = argument;
    pthread_mutex_lock(&switch_lock);
    current_context = &worker->context;
    struct gradients *gradients = gradients_create(current_context, &worker->system);
    pthread_mutex_unlock(&switch_lock);
    pthread_barrier_wait(&all_switched);
    worker->right = solve_and_check(worker, current_context, gradients);
    gradients_free(gradients);
    return NULL;
}

static void run_threads(struct worker *workers, int count, void *(*routine)(void *))
{
    pthread_t threads[MAX_DEVICES];
    pthread_barrier_init(&all_switched, NULL, count);
    for (int i = 0; i < count; i++) {
        int error = pthread_create(&threads[i], NULL, routine, &workers[i]);
        if (error)
            fail("cannot start a thread: %s", strerror(error));
    }
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    pthread_barrier_destroy(&all_switched);
}

/* A child gets a copy of the driver's memory, but none of its threads, and no right to the device. */
static void run_forks(struct worker *workers, int count, int patience_s)
{
    pid_t children[MAX_DEVICES];
    for (int i = 0; i < count; i++) {
        children[i] = fork();
        if (children[i] < 0)
            fail("cannot fork: %s", strerror(errno));
        if (children[i] == 0) {
            alarm(patience_s);
            current_context = &workers[i].context;
            _exit(
                !solve_and_check(&workers[i], current_context, gradients_create(current_context, &workers[i].system)));
        }
    }
    for (int i = 0; i < count; i++) {
        int status = 0;
        if (waitpid(children[i], &status, 0) < 0)
            fail("cannot wait for worker %d: %s", i, strerror(errno));
        if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
            fprintf(stderr, "worker %d: no answer after %d s\n", i, patience_s);
        else if (WIFSIGNALED(status))
            fprintf(stderr, "worker %d: %s\n", i, strsignal(WTERMSIG(status)));
        workers[i].right = WIFEXITED(status) && WEXITSTATUS(status) == 0;
    }
}

/* The device that --device names; without it, every device of the default one's platform. */
static int choose_devices(const struct options *options, cl_device_id *devices)
{
    devices[0] = choose_device(options);
    if (options->device)
        return 1;
    cl_platform_id platform;
    cl_uint count;
    CHECK(clGetDeviceInfo(devices[0], CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MAX_DEVICES, devices, &count));
    return count < MAX_DEVICES ? (int)count : MAX_DEVICES;
}

int main(int argc, char **argv)
{
    int count = 0, threads = 0, patience_s = 5;
    const struct usage usage = {
        .summary = "Solves one sparse system on each device of a platform, all at once, by conjugate gradients.",
        .mistake = "fork the workers after OpenCL has started, and let them switch a global context",
        .extras = {{"threads", "the other mistake: threads switch the global context", &threads, 0},
                   {"workers", "how many (default: one a device; at least 2 for a mistake)", &count, MAX_DEVICES},
                   {"patience", "seconds until a forked worker gives up (default: 5)", &patience_s, 86400}}};
    struct options options = parse_options(argc, argv, &usage);
    cl_device_id devices[MAX_DEVICES];
    int device_count = choose_devices(&options, devices);
    if (!count)
        count = device_count == 1 && (options.as_asked || threads) ? 2 : device_count;

    struct worker workers[MAX_DEVICES];
    for (int i = 0; i < count; i++)
        workers[i] = (struct worker){.number = i,
                                     .system = system_create(options.small ? 128 : 1024, i),
                                     .context = context_open(devices[i % device_count])};
    double start_ms = now_ms();
    if (threads)
        run_threads(workers, count, work_on_current_context);
    else if (options.as_asked)
        run_forks(workers, count, patience_s);
    else
        run_threads(workers, count, work);

    int right = 0;
    for (int i = 0; i < count; i++) {
        right += workers[i].right;
        context_close(&workers[i].context);
        system_free(&workers[i].system);
    }
    printf("%d of %d workers solved their system, in %.0f ms\n", right, count, now_ms() - start_ms);
    return right == count ? 0 : 1;
}
