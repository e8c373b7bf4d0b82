/* Takes a time that is set by `steps` and by little else. */
kernel void spin(global float *values, int steps)
{
    float x = values[0];
    for (int i = 0; i < steps; i++)
        x = x * 0.999f + 1.0f;
    values[0] = x + 1.0f;
}
