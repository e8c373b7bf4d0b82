/* The task, and the same training on the CPU. The network tells whether a point lies inside a circle. */
#ifndef BACKPROP_MODEL_H
#define BACKPROP_MODEL_H

#include <stddef.h>

/* The weights are four to a hidden unit (for x, for y, its bias, and to the output), then the output's bias. */
enum { HIDDEN = 32, WEIGHT_COUNT = 4 * HIDDEN + 1 };
#define LEARNING_RATE 0.5f

struct task {
    int count;
    float *points; /* x and y of each */
    float *labels;
    float *first_weights;
};

struct task task_create(int count);
void task_free(struct task *task);

/* Full-batch gradient descent on the cross-entropy, from the first weights. */
void train_on_cpu(const struct task *task, int steps, float *weights);

#endif
