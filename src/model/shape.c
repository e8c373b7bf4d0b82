#include "model/shape.h"
#include <stddef.h>

/* Leaves room to add a few such numbers up. */
#define LARGEST (UINT64_C(1) << 60)

struct gw_shape gw_shape_range(uint64_t begin, uint64_t size_bytes)
{
    return gw_shape_box(begin, (uint64_t[]){size_bytes, 1, 1}, 0, 0);
}

static bool fits(uint64_t count, uint64_t pitch)
{
    return count && count <= UINT32_MAX && pitch <= LARGEST / count;
}

struct gw_shape gw_shape_box(uint64_t begin, const uint64_t extent[3], uint64_t row_pitch, uint64_t slice_pitch)
{
    struct gw_shape shape = {begin,     extent[0], extent[1] > 1 ? row_pitch : 0, extent[2] > 1 ? slice_pitch : 0,
                             extent[1], extent[2]};
    if (begin > LARGEST || !fits(1, extent[0]) || !extent[0] || !fits(extent[1], shape.row_pitch) ||
        !fits(extent[2], shape.slice_pitch))
        return (struct gw_shape){0};
    uint64_t slice_bytes = (shape.rows - 1) * shape.row_pitch + shape.row_bytes;
    if ((shape.rows > 1 && row_pitch < shape.row_bytes) || (shape.slices > 1 && slice_pitch < slice_bytes))
        return (struct gw_shape){0};
    for (int dimension = 0; dimension < 2; dimension++) { /* rows that adjoin become one */
        if (shape.rows == 1)
            shape = (struct gw_shape){begin, shape.row_bytes, shape.slice_pitch, 0, shape.slices, 1};
        if (shape.row_pitch == shape.row_bytes)
            shape = (struct gw_shape){begin, shape.row_bytes * shape.rows, shape.slice_pitch, 0, shape.slices, 1};
    }
    return shape;
}

/* The first byte of the shape from `byte` on. */
static uint64_t next_byte(const struct gw_shape *shape, uint64_t byte)
{
    if (byte >= gw_shape_end(shape))
        return GW_NO_BYTE;
    if (byte <= shape->begin)
        return shape->begin;
    uint64_t in_slice = shape->slice_pitch ? (byte - shape->begin) % shape->slice_pitch : byte - shape->begin;
    uint64_t row = shape->row_pitch ? in_slice / shape->row_pitch : 0, in_row = in_slice - row * shape->row_pitch;
    if (row < shape->rows && in_row < shape->row_bytes)
        return byte;
    return row + 1 < shape->rows ? byte - in_row + shape->row_pitch : byte - in_slice + shape->slice_pitch;
}

/* Tiles of one picture, the usual rectangles, need no walk along their rows. */
static bool in_separate_columns(const struct gw_shape *a, const struct gw_shape *b)
{
    uint64_t pitch = a->row_pitch;
    if (!pitch || b->row_pitch != pitch || a->slice_pitch % pitch || b->slice_pitch % pitch)
        return false;
    uint64_t distance = (b->begin % pitch + pitch - a->begin % pitch) % pitch;
    return distance >= a->row_bytes && distance + b->row_bytes <= pitch;
}

uint64_t gw_shape_meet(const struct gw_shape *a, const struct gw_shape *b)
{
    if (in_separate_columns(a, b))
        return GW_NO_BYTE;
    uint64_t in_a = next_byte(a, b->begin), in_b = next_byte(b, in_a);
    while (in_a != in_b && in_b != GW_NO_BYTE) {
        in_a = next_byte(a, in_b);
        in_b = next_byte(b, in_a);
    }
    return in_b;
}

int gw_shape_compare(const struct gw_shape *a, const struct gw_shape *b)
{
    const uint64_t left[] = {a->begin, a->row_bytes, a->rows, a->row_pitch, a->slices, a->slice_pitch};
    const uint64_t right[] = {b->begin, b->row_bytes, b->rows, b->row_pitch, b->slices, b->slice_pitch};
    for (size_t i = 0; i < sizeof left / sizeof *left; i++)
        if (left[i] != right[i])
            return left[i] < right[i] ? -1 : 1;
    return 0;
}

bool gw_shape_covers(const struct gw_shape *outer, const struct gw_shape *inner)
{
    if (outer->rows > 1)
        return gw_shape_compare(outer, inner) == 0;
    return outer->begin <= inner->begin && gw_shape_end(inner) <= gw_shape_end(outer);
}
