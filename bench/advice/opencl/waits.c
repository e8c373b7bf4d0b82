/* Pairs in which the host waits when it need not. */
#include "opencl/rig.h"

static double finish(const struct rig *rig)
{
    float value = first_value(rig);
    stop_timer();
    close_rig(rig);
    return value;
}

double finish_before_host_work(bool fixed)
{
    struct rig rig = open_rig(main_device, KIB, TICK);
    start_timer();
    for (int frame = 0; frame < 30; frame++) {
        LAUNCH(rig.queue, rig.spin);
        MUST(fixed ? clFlush(rig.queue) : clFinish(rig.queue));
        host_work(1500);
    }
    return finish(&rig);
}

double finish_after_each_launch(bool fixed)
{
    struct rig rig = open_rig(main_device, KIB, TICK / 250);
    start_timer();
    for (int step = 0; step < 6000; step++) {
        LAUNCH(rig.queue, rig.spin);
        if (!fixed)
            MUST(clFinish(rig.queue));
    }
    return finish(&rig);
}

double release_while_running(bool fixed)
{
    enum { FRAMES = 30 };
    const float zero = 0;
    struct rig rig = open_rig(main_device, KIB, TICK);
    cl_mem inputs[FRAMES];
    for (int frame = 0; frame < FRAMES; frame++) {
        inputs[frame] = make_buffer(rig.context, 4 * MIB);
        MUST(clEnqueueFillBuffer(rig.queue, inputs[frame], &zero, sizeof zero, 0, 4 * MIB, 0, NULL, NULL));
    }
    first_value(&rig);
    start_timer();
    for (int frame = 0; frame < FRAMES; frame++) {
        LAUNCH(rig.queue, rig.spin);
        MUST(clFlush(rig.queue));
        if (!fixed)
            MUST(clReleaseMemObject(inputs[frame]));
        host_work(2000);
        first_value(&rig);
        if (fixed)
            MUST(clReleaseMemObject(inputs[frame]));
    }
    return finish(&rig);
}

static double use_two_devices(bool fixed, bool reads)
{
    if (!other_device)
        give_up(NOT_POSSIBLE_HERE, "there is only one device");
    const struct rig rigs[] = {open_rig(main_device, KIB, 2 * TICK), open_rig(other_device, KIB, 2 * TICK)};
    double sum = 0;
    start_timer();
    for (int round = 0; round < 12; round++) {
        for (int i = 0; i < 2; i++) {
            LAUNCH(rigs[i].queue, rigs[i].spin);
            MUST(clFlush(rigs[i].queue));
            if (!fixed && reads)
                sum += first_value(&rigs[i]);
            else if (!fixed)
                MUST(clFinish(rigs[i].queue));
        }
        for (int i = 0; i < 2 && fixed; i++) {
            if (reads)
                sum += first_value(&rigs[i]);
            else
                MUST(clFinish(rigs[i].queue));
        }
    }
    sum += finish(&rigs[0]) + first_value(&rigs[1]);
    close_rig(&rigs[1]);
    return sum;
}

double finish_each_device(bool fixed)
{
    return use_two_devices(fixed, false);
}

double read_each_device(bool fixed)
{
    return use_two_devices(fixed, true);
}
