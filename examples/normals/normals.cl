/* Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011): the numbers at any position, from that position and a key. */
uint4 philox(uint4 counter, uint2 key)
{
#pragma unroll
    for (int step = 0; step < 10; step++) {
        ulong first = (ulong)counter.x * 0xD2511F53u, second = (ulong)counter.z * 0xCD9E8D57u;
        counter = (uint4)((uint)(second >> 32) ^ counter.y ^ key.x, (uint)second,
                          (uint)(first >> 32) ^ counter.w ^ key.y, (uint)first);
        key += (uint2)(0x9E3779B9u, 0xBB67AE85u);
    }
    return counter;
}

/* The angle lies in [-pi, pi], where the native functions are most exact. */
float2 box_muller(uint radius_bits, uint angle_bits)
{
    float uniform = (float)radius_bits * 0x1p-32f + 0x1p-33f, angle = (float)as_int(angle_bits) * (0x1p-31f * M_PI_F);
    float radius = native_sqrt(fmax(native_log2(uniform) * (-2 * M_LN2_F), 0.0f));
    return radius * (float2)(native_cos(angle), native_sin(angle));
}

/* Neighbouring work-items write neighbouring vectors, and stride over the rest. */
kernel void draw_normals(global float4 *out, uint vector_count, constant uint2 *generator, uint batch)
{
    uint2 key = *generator;
    for (uint i = get_global_id(0); i < vector_count; i += get_global_size(0)) {
        uint4 bits = philox((uint4)(i, batch, 0, 0), key);
        out[i] = (float4)(box_muller(bits.x, bits.y), box_muller(bits.z, bits.w));
    }
}
