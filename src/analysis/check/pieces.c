#include "analysis/check/pieces.h"

/* How many partial transfers of the same memory are looked at, on each side of a launch. */
enum { REACH = 64 };

/* Touches are counted from 1 here, so that 0 is none. */
struct narrower {
    const struct gw_model *model;
    const struct gw_order *order;
    struct gw_touch *touches;
    uint32_t count;
    uint32_t *ties; /* by a launch's touch: that of the transfer which shows its piece */
};

static bool is_piece(const struct gw_model *model, const struct gw_touch *touch)
{
    const struct gw_object *memory = &model->objects.items[touch->memory];
    uint64_t size_bytes = touch->shape.row_bytes * touch->shape.rows * touch->shape.slices;
    return !(touch->flags & GW_TOUCH_LAUNCH) && size_bytes < memory->size_bytes;
}

/* The second waits for the first on the device, and the host has not waited in between. */
static bool hands_over(const struct gw_order *order, gw_id first, gw_id second)
{
    return order->standings[first].awaited_ns > order->standings[second].released_ns &&
           gw_precedes_on_device(order, first, second);
}

/* Ties each launch that has no piece yet to the nearest one before it, or after it. */
static void tie(const struct narrower *narrower, bool before)
{
    uint32_t *nearest = gw_alloc(narrower->model->objects.count, sizeof *nearest); /* by memory */
    uint32_t *further = gw_alloc(narrower->count + 1, sizeof *further);
    for (uint32_t step = 0; step < narrower->count; step++) {
        uint32_t at = before ? step + 1 : narrower->count - step;
        const struct gw_touch *touch = &narrower->touches[at - 1];
        if (is_piece(narrower->model, touch)) {
            further[at] = nearest[touch->memory];
            nearest[touch->memory] = at;
        }
        uint32_t piece = touch->flags & GW_TOUCH_LAUNCH ? nearest[touch->memory] : 0;
        for (unsigned tries = 0; piece && !narrower->ties[at] && tries < REACH; tries++, piece = further[piece]) {
            gw_id transfer = narrower->touches[piece - 1].command;
            if (before ? hands_over(narrower->order, transfer, touch->command)
                       : hands_over(narrower->order, touch->command, transfer))
                narrower->ties[at] = piece;
        }
    }
    free(nearest);
    free(further);
}

static void narrow(struct gw_touch *launch, const struct gw_touch *piece)
{
    launch->flags |= GW_TOUCH_DOUBTFUL;
    /* A pointer's allocation may hold unrelated things, so its touch is dropped and not moved. */
    if (!(launch->flags & GW_TOUCH_POINTER))
        launch->shape = piece->shape;
    else if (gw_shape_meet(&launch->shape, &piece->shape) == GW_NO_BYTE)
        launch->root = 0;
}

void gw_narrow_to_pieces(const struct gw_model *model, const struct gw_order *order, struct gw_usage *usage)
{
    const struct narrower narrower = {model, order, usage->touches.items, usage->touches.count,
                                      gw_alloc(usage->touches.count + 1, sizeof(uint32_t))};
    struct gw_map first_pieces = {0}, cut_up = {0}; /* both by (memory, first byte) of the argument */
    tie(&narrower, true);
    tie(&narrower, false);
    for (uint32_t at = 1; at <= narrower.count; at++) {
        const struct gw_touch *launch = &narrower.touches[at - 1];
        uint32_t piece = narrower.ties[at];
        if (!piece)
            continue;
        uint32_t *first = gw_map_at(&first_pieces, launch->memory, launch->shape.begin);
        *first = *first ? *first : piece;
        if (gw_shape_meet(&narrower.touches[*first - 1].shape, &narrower.touches[piece - 1].shape) == GW_NO_BYTE)
            *gw_map_at(&cut_up, launch->memory, launch->shape.begin) = 1;
    }
    for (uint32_t at = 1; at <= narrower.count; at++) {
        struct gw_touch *launch = &narrower.touches[at - 1];
        if (narrower.ties[at] && gw_map_get(&cut_up, launch->memory, launch->shape.begin))
            narrow(launch, &narrower.touches[narrower.ties[at] - 1]);
    }
    usage->touches.count = 0;
    for (uint32_t i = 0; i < narrower.count; i++)
        if (narrower.touches[i].root)
            narrower.touches[usage->touches.count++] = narrower.touches[i];
    free(narrower.ties);
    gw_map_free(&first_pieces);
    gw_map_free(&cut_up);
}
