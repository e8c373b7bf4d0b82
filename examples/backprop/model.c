#include "backprop/model.h"
#include "common/example.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>

struct task task_create(int count)
{
    struct task task = {count, seeded_floats(2 * (size_t)count, 2, 1), allocate(count, sizeof(float)),
                        seeded_floats(WEIGHT_COUNT, 1, 2)};
    for (int i = 0; i < count; i++)
        task.labels[i] = hypotf(task.points[2 * i], task.points[2 * i + 1]) < 1.6f; /* about half of them */
    return task;
}

void task_free(struct task *task)
{
    free(task->points);
    free(task->labels);
    free(task->first_weights);
}

static void add_gradient(const float *weights, const float *point, float label, double *gradient)
{
    float hidden[HIDDEN], sum = weights[4 * HIDDEN];
    for (int unit = 0; unit < HIDDEN; unit++) {
        const float *w = weights + 4 * unit;
        float input = w[0] * point[0] + w[1] * point[1] + w[2];
        hidden[unit] = input / (1 + fabsf(input));
        sum += w[3] * hidden[unit];
    }
    float error = 1 / (1 + expf(-sum)) - label;
    for (int unit = 0; unit < HIDDEN; unit++) {
        float slope = 1 - fabsf(hidden[unit]), hidden_error = error * weights[4 * unit + 3] * slope * slope;
        gradient[4 * unit] += hidden_error * point[0];
        gradient[4 * unit + 1] += hidden_error * point[1];
        gradient[4 * unit + 2] += hidden_error;
        gradient[4 * unit + 3] += error * hidden[unit];
    }
    gradient[4 * HIDDEN] += error;
}

void train_on_cpu(const struct task *task, int steps, float *weights)
{
    memcpy(weights, task->first_weights, WEIGHT_COUNT * sizeof *weights);
    for (int step = 0; step < steps; step++) {
        double gradient[WEIGHT_COUNT] = {0};
        for (int i = 0; i < task->count; i++)
            add_gradient(weights, task->points + 2 * i, task->labels[i], gradient);
        for (int i = 0; i < WEIGHT_COUNT; i++)
            weights[i] -= LEARNING_RATE * (float)(gradient[i] / task->count);
    }
}
