/* The host defines COUNT (of points), HIDDEN, GROUP_SIZE and RATE, and USE_PIPE if the device has pipes.
 * Values of hidden units lie unit by unit. The weights are laid out as model.h says. */

/* A pipe promises no order between work-items, so each packet says which point it is for. */
#ifdef USE_PIPE
#define SENDS(name) write_only pipe int2 name
#define RECEIVES(name) read_only pipe int2 name
#else
#define SENDS(name) global int2 *name
#define RECEIVES(name) global const int2 *name
#endif

kernel void forward_hidden(global const float2 *points, global const float *weights, global float *hidden)
{
    int i = get_global_id(0);
    global const float *w = weights + 4 * (i / COUNT);
    float input = dot(vload2(0, w), points[i % COUNT]) + w[2];
    hidden[i] = input / (1 + fabs(input));
}

kernel void forward_output(global const float *hidden, global const float *weights, global float *sums)
{
    int point = get_global_id(0);
    float sum = weights[4 * HIDDEN];
    for (int unit = 0; unit < HIDDEN; unit++)
        sum += weights[4 * unit + 3] * hidden[unit * COUNT + point];
    sums[point] = sum;
}

kernel void output_error(global const float *sums, global const float *labels, global float *losses, SENDS(link))
{
    int point = get_global_id(0);
    float sum = sums[point], label = labels[point];
    losses[point] = fmax(sum, 0.0f) - sum * label + log(1 + exp(-fabs(sum)));
    int2 packet = (int2)(point, as_int(1 / (1 + exp(-sum)) - label));
#ifdef USE_PIPE
    write_pipe(link, &packet); /* it has room for every point */
#else
    link[point] = packet;
#endif
}

/* `errors` holds the hidden units' errors, and then the output's. */
kernel void hidden_error(RECEIVES(link), global const float *hidden, global const float *weights, global float *errors)
{
    int2 packet;
#ifdef USE_PIPE
    if (read_pipe(link, &packet) != 0)
        return;
#else
    packet = link[get_global_id(0)];
#endif
    int point = packet.x;
    float error = as_float(packet.y);
    for (int unit = 0; unit < HIDDEN; unit++) {
        float slope = 1 - fabs(hidden[unit * COUNT + point]);
        errors[unit * COUNT + point] = error * weights[4 * unit + 3] * slope * slope;
    }
    errors[HIDDEN * COUNT + point] = error;
}

/* One work-group for each weight. */
kernel void update_weights(global const float *points, global const float *hidden, global const float *errors,
                           global float *weights)
{
    local float parts[GROUP_SIZE];
    int weight = get_group_id(0), unit = weight / 4, role = unit < HIDDEN ? weight % 4 : 2, item = get_local_id(0);
    global const float *error = errors + (role == 3 ? HIDDEN : unit) * COUNT;
    float sum = 0;
    for (int point = item; point < COUNT; point += GROUP_SIZE)
        sum += error[point] * (role < 2 ? points[2 * point + role] : role == 2 ? 1 : hidden[unit * COUNT + point]);
    parts[item] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item == 0) {
        for (int other = 1; other < GROUP_SIZE; other++)
            sum += parts[other];
        weights[weight] -= RATE * (sum / COUNT);
    }
}
