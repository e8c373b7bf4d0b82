#include "solver/system.h"
#include "common/example.h"
#include <stdlib.h>

struct system system_create(int side, int seed)
{
    int size = side * side, count = 0;
    struct system system = {size, allocate(size + 1, sizeof(int32_t)), allocate(5 * (size_t)size, sizeof(int32_t)),
                            allocate(5 * (size_t)size, sizeof(float)), seeded_floats(size, 1, seed)};
    for (int row = 0; row < size; row++) {
        const int columns[] = {row - side, row % side ? row - 1 : -1, row, (row + 1) % side ? row + 1 : -1, row + side};
        for (size_t i = 0; i < COUNT_OF(columns); i++) {
            if (columns[i] >= 0 && columns[i] < size) {
                system.columns[count] = columns[i];
                system.values[count++] = columns[i] == row ? 4.02f : -1;
            }
        }
        system.row_starts[row + 1] = count;
    }
    return system;
}

void system_free(struct system *system)
{
    free(system->row_starts);
    free(system->columns);
    free(system->values);
    free(system->right_side);
}

/* Sets `product` to the matrix times `vector`, and returns the dot product of the two. */
static double multiply(const struct system *system, const double *vector, double *product)
{
    double dot = 0;
    for (int row = 0; row < system->size; row++) {
        product[row] = 0;
        for (int i = system->row_starts[row]; i < system->row_starts[row + 1]; i++)
            product[row] += system->values[i] * vector[system->columns[i]];
        dot += vector[row] * product[row];
    }
    return dot;
}

float *solve_on_cpu(const struct system *system)
{
    int size = system->size;
    double *x = allocate(4 * (size_t)size, sizeof *x), *residual = x + size, *direction = residual + size;
    double *product = direction + size, square = 0;
    for (int i = 0; i < size; i++) {
        residual[i] = direction[i] = system->right_side[i];
        square += residual[i] * residual[i];
    }
    double goal = square * TOLERANCE * TOLERANCE;
    for (int iteration = 0; iteration < MAX_ITERATIONS && square > goal; iteration++) {
        double step = square / multiply(system, direction, product), new_square = 0;
        for (int i = 0; i < size; i++) {
            x[i] += step * direction[i];
            residual[i] -= step * product[i];
            new_square += residual[i] * residual[i];
        }
        for (int i = 0; i < size; i++)
            direction[i] = residual[i] + new_square / square * direction[i];
        square = new_square;
    }
    float *solution = allocate(size, sizeof *solution);
    for (int i = 0; i < size; i++)
        solution[i] = (float)x[i];
    free(x);
    return solution;
}
