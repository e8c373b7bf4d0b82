/* Pairs that make the same things again in a loop. */
#include "opencl/rig.h"

double build_each_round(bool fixed)
{
    struct rig rig = open_rig(main_device, KIB, 1000);
    double sum = 0;
    start_timer();
    for (int round = 0; round < 25; round++) {
        struct rig own = rig;
        if (!fixed) {
            own.program = build_program(rig.context);
            own.spin = make_spin(own.program, rig.buffer, 1000);
        }
        LAUNCH(rig.queue, own.spin);
        sum += first_value(&rig);
        if (!fixed) {
            MUST(clReleaseKernel(own.spin));
            MUST(clReleaseProgram(own.program));
        }
    }
    stop_timer();
    close_rig(&rig);
    return sum;
}

double buffer_each_round(bool fixed)
{
    enum { ROUNDS = 150 };
    const float zero = 0;
    struct rig rig = open_rig(main_device, KIB, 1000), own = rig;
    double sum = 0;
    start_timer();
    for (int round = 0; round < ROUNDS; round++) {
        if (!fixed || round == 0)
            own.buffer = make_buffer(rig.context, 32 * MIB);
        MUST(clEnqueueFillBuffer(rig.queue, own.buffer, &zero, sizeof zero, 0, KIB, 0, NULL, NULL));
        MUST(clSetKernelArg(rig.spin, 0, sizeof own.buffer, &own.buffer));
        LAUNCH(rig.queue, rig.spin);
        sum += first_value(&own);
        if (!fixed || round == ROUNDS - 1)
            MUST(clReleaseMemObject(own.buffer));
    }
    stop_timer();
    close_rig(&rig);
    return sum;
}

double context_each_round(bool fixed)
{
    enum { ROUNDS = 3 };
    const float zero = 0;
    struct rig rig = {0};
    double sum = 0;
    start_timer();
    for (int round = 0; round < ROUNDS; round++) {
        if (!fixed || round == 0)
            rig = open_rig(main_device, KIB, 1000);
        WRITE(rig.queue, rig.buffer, CL_TRUE, 0, sizeof zero, &zero);
        LAUNCH(rig.queue, rig.spin);
        sum += first_value(&rig);
        if (!fixed || round == ROUNDS - 1)
            close_rig(&rig);
    }
    stop_timer();
    return sum;
}
