/* A set of bytes: equal rows at equal distances, in equal slices. A plain range is one row. */
#ifndef GW_MODEL_SHAPE_H
#define GW_MODEL_SHAPE_H

#include <stdbool.h>
#include <stdint.h>

/* Only the functions below make one, so that rows ascend and never meet. All zero is the empty set. */
struct gw_shape {
    uint64_t begin, row_bytes;
    uint64_t row_pitch, slice_pitch; /* 0 if there is one row, or one slice */
    uint32_t rows, slices;
};

/* Both give the empty set for sizes that no memory can have. */
struct gw_shape gw_shape_range(uint64_t begin, uint64_t size_bytes);
/* `extent` is the bytes of a row, the rows and the slices. */
struct gw_shape gw_shape_box(uint64_t begin, const uint64_t extent[3], uint64_t row_pitch, uint64_t slice_pitch);

/* Just past the last byte. */
static inline uint64_t gw_shape_end(const struct gw_shape *shape)
{
    return shape->begin + (shape->slices - 1) * shape->slice_pitch + (shape->rows - 1) * shape->row_pitch +
           shape->row_bytes;
}

#define GW_NO_BYTE UINT64_MAX

/* The first byte that is in both, or GW_NO_BYTE. */
uint64_t gw_shape_meet(const struct gw_shape *a, const struct gw_shape *b);

/* For sorting: by first byte, and 0 for equal shapes. */
int gw_shape_compare(const struct gw_shape *a, const struct gw_shape *b);

/* True only if `outer` holds all of `inner`. Of shapes with gaps, it recognises only an equal one. */
bool gw_shape_covers(const struct gw_shape *outer, const struct gw_shape *inner);

#endif
