/* The host defines WIDTH, HEIGHT, RADIUS and RUN, the pixels that one work-item makes. The frame's edge repeats. */
#define AREA ((2 * RADIUS + 1) * (2 * RADIUS + 1))
#define AT(x, y) (clamp((int)(y), 0, HEIGHT - 1) * WIDTH + clamp((int)(x), 0, WIDTH - 1))

/* The box filter as first written: every pixel sums its whole window. */
kernel void box_filter(global const uchar *in, global uchar *out)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= WIDTH)
        return;
    uint sum = 0;
    for (int dy = -RADIUS; dy <= RADIUS; dy++)
        for (int dx = -RADIUS; dx <= RADIUS; dx++)
            sum += in[AT(x + dx, y + dy)];
    out[y * WIDTH + x] = sum / AREA;
}

/* The same filter in two passes, each sliding a sum along a run of pixels. */
kernel void box_rows(global const uchar *restrict in, global ushort *restrict sums)
{
    int left = get_global_id(0) * RUN, y = get_global_id(1);
    if (left >= WIDTH)
        return;
    uint sum = 0;
#pragma unroll
    for (int dx = -RADIUS; dx < RADIUS; dx++)
        sum += in[AT(left + dx, y)];
#pragma unroll
    for (int i = 0; i < RUN; i++) {
        sum += in[AT(left + i + RADIUS, y)];
        if (WIDTH % RUN == 0 || left + i < WIDTH)
            sums[y * WIDTH + left + i] = sum;
        sum -= in[AT(left + i - RADIUS, y)];
    }
}

kernel void box_columns(global const ushort *restrict sums, global uchar *restrict out)
{
    int x = get_global_id(0), top = get_global_id(1) * RUN;
    if (x >= WIDTH)
        return;
    uint sum = 0;
#pragma unroll
    for (int dy = -RADIUS; dy < RADIUS; dy++)
        sum += sums[AT(x, top + dy)];
#pragma unroll
    for (int i = 0; i < RUN; i++) {
        sum += sums[AT(x, top + i + RADIUS)];
        if (HEIGHT % RUN == 0 || top + i < HEIGHT)
            out[(top + i) * WIDTH + x] = sum / AREA;
        sum -= sums[AT(x, top + i - RADIUS)];
    }
}

int3 three_pixels(global const uchar *in, int x, int y)
{
    return (int3)(in[AT(x - 1, y)], in[AT(x, y)], in[AT(x + 1, y)]);
}

kernel void convolve(global const uchar *restrict in, global uchar *restrict out, constant int *weights)
{
    int x = get_global_id(0), top = get_global_id(1) * RUN;
    if (x >= WIDTH)
        return;
    int3 upper = vload3(0, weights), middle = vload3(1, weights), lower = vload3(2, weights);
    int3 above = three_pixels(in, x, top - 1), here = three_pixels(in, x, top);
#pragma unroll
    for (int i = 0; i < RUN; i++) {
        int3 below = three_pixels(in, x, top + i + 1), sum = upper * above + middle * here + lower * below;
        if (HEIGHT % RUN == 0 || top + i < HEIGHT)
            out[(top + i) * WIDTH + x] = clamp(sum.x + sum.y + sum.z + weights[9], 0, 255);
        above = here;
        here = below;
    }
}
