/* Conjugate gradients, with the scalars kept on the device so that an iteration needs no wait.
 * The host defines GROUP_SIZE. A kernel that makes a dot product leaves one part of it for each work-group. */

enum { SQUARE, STEP, TURN }; /* the residual's squared length, and the textbook's alpha and beta */

/* The sum is right in the group's first work-item only. */
float group_sum(local float *terms, float term)
{
    terms[get_local_id(0)] = term;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0)
        for (int i = 1; i < GROUP_SIZE; i++)
            term += terms[i];
    return term;
}

kernel void multiply(int size, global const int *row_starts, global const int *columns, global const float *values,
                     global const float *direction, global float *product, global float *parts)
{
    local float terms[GROUP_SIZE];
    float dot_product = 0;
    for (int row = get_global_id(0); row < size; row += get_global_size(0)) {
        float sum = 0;
        for (int i = row_starts[row]; i < row_starts[row + 1]; i++)
            sum += values[i] * direction[columns[i]];
        product[row] = sum;
        dot_product += sum * direction[row];
    }
    dot_product = group_sum(terms, dot_product);
    if (get_local_id(0) == 0)
        parts[get_group_id(0)] = dot_product;
}

float sum_parts(local float *terms, global const float *parts, int count)
{
    float sum = 0;
    for (int i = get_local_id(0); i < count; i += GROUP_SIZE)
        sum += parts[i];
    return group_sum(terms, sum);
}

kernel void choose_step(int part_count, global const float *parts, global float *scalars)
{
    local float terms[GROUP_SIZE];
    float curvature = sum_parts(terms, parts, part_count);
    if (get_local_id(0) == 0)
        scalars[STEP] = curvature > 0 ? scalars[SQUARE] / curvature : 0;
}

kernel void advance(int size, global const float *scalars, global const float *direction, global const float *product,
                    global float *x, global float *residual, global float *parts)
{
    local float terms[GROUP_SIZE];
    float square = 0;
    for (int i = get_global_id(0); i < size; i += get_global_size(0)) {
        x[i] += scalars[STEP] * direction[i];
        residual[i] -= scalars[STEP] * product[i];
        square += residual[i] * residual[i];
    }
    square = group_sum(terms, square);
    if (get_local_id(0) == 0)
        parts[get_group_id(0)] = square;
}

kernel void choose_turn(int part_count, global const float *parts, global float *scalars)
{
    local float terms[GROUP_SIZE];
    float square = sum_parts(terms, parts, part_count);
    if (get_local_id(0) == 0) {
        scalars[TURN] = scalars[SQUARE] > 0 ? square / scalars[SQUARE] : 0;
        scalars[SQUARE] = square;
    }
}

kernel void turn(int size, global const float *scalars, global const float *residual, global float *direction)
{
    for (int i = get_global_id(0); i < size; i += get_global_size(0))
        direction[i] = residual[i] + scalars[TURN] * direction[i];
}
