/* Each kernel has one work-item for each of its `count` output values, in the order channel, row, column. */

kernel void convolve(global const float *in, global float *out, int count, int side, int in_channels,
                     global const float *weights, global const float *biases, int window, int leaky)
{
    int i = get_global_id(0);
    if (i >= count)
        return;
    int area = side * side, filter = i / area, y = i % area / side, x = i % side, reach = window / 2;
    float sum = 0;
    for (int row = 0; row < window; row++) {
        for (int column = 0; column < window; column++) {
            int from_y = y + row - reach, from_x = x + column - reach;
            if (from_y < 0 || from_y >= side || from_x < 0 || from_x >= side)
                continue;
            global const float *value = in + from_y * side + from_x;
            global const float *weight = weights + (filter * in_channels * window + row) * window + column;
            for (int channel = 0; channel < in_channels; channel++)
                sum += value[channel * area] * weight[channel * window * window];
        }
    }
    sum += biases[filter];
    out[i] = leaky && sum < 0 ? 0.1f * sum : sum;
}

kernel void max_pool(global const float *in, global float *out, int count, int side, int stride)
{
    int i = get_global_id(0);
    if (i >= count)
        return;
    int in_side = side * stride, y = i / side % side * stride, x = i % side * stride;
    int right = min(x + 1, in_side - 1), below = min(y + 1, in_side - 1);
    global const float *plane = in + i / (side * side) * in_side * in_side;
    out[i] = fmax(fmax(plane[y * in_side + x], plane[y * in_side + right]),
                  fmax(plane[below * in_side + x], plane[below * in_side + right]));
}

kernel void enlarge(global const float *in, global float *out, int count, int side)
{
    int i = get_global_id(0);
    if (i < count)
        out[i] = in[i / side / 2 * (side / 2) + i % side / 2];
}

kernel void concatenate(global const float *in, global float *out, int count, int side, int in_channels,
                        global const float *rest)
{
    int i = get_global_id(0), in_count = in_channels * side * side;
    if (i < count)
        out[i] = i < in_count ? in[i] : rest[i - in_count];
}

kernel void decode(global const float *in, global float *out, int count, int side, int values_per_box)
{
    int i = get_global_id(0), field = i / (side * side) % values_per_box;
    if (i < count)
        out[i] = field == 2 || field == 3 ? in[i] : 1 / (1 + exp(-in[i]));
}
