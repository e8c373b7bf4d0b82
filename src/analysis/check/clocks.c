#include "analysis/check/clocks.h"
#include <stdbool.h>
#include <string.h>

/* Recent merges of nodes, so that merging two clocks again costs only what has changed in them. */
enum { MERGER_BITS = 18 };

struct gw_clock_merger {
    uint32_t a, b, merged;
};

struct gw_clocks gw_clocks_make(uint32_t chain_count)
{
    struct gw_clocks clocks = {.mergers = gw_alloc(1 << MERGER_BITS, sizeof *clocks.mergers), .first_draft = 1};
    for (uint64_t room = GW_CLOCK_WIDTH; room < chain_count; room *= GW_CLOCK_WIDTH)
        clocks.top_level++;
    GW_PUSH(clocks.nodes, (struct gw_clock_node){0});
    return clocks;
}

void gw_clocks_free(struct gw_clocks *clocks)
{
    free(clocks->nodes.items);
    free(clocks->mergers);
}

static bool holds(const struct gw_clocks *clocks, uint32_t position, const struct gw_clock_node *node)
{
    return memcmp(&clocks->nodes.items[position], node, sizeof *node) == 0;
}

static uint32_t merge(struct gw_clocks *clocks, uint32_t left, uint32_t right, unsigned level)
{
    uint32_t a = left < right ? left : right, b = left < right ? right : left;
    if (!a || a == b)
        return b;
    struct gw_clock_merger *merger = &clocks->mergers[(a * 0x9e3779b1U + b) * 0x85ebca6bU >> (32 - MERGER_BITS)];
    if (merger->a == a && merger->b == b)
        return merger->merged;
    struct gw_clock_node node = clocks->nodes.items[a];
    const struct gw_clock_node other = clocks->nodes.items[b];
    for (unsigned i = 0; i < GW_CLOCK_WIDTH; i++) {
        uint32_t greater = node.slots[i] > other.slots[i] ? node.slots[i] : other.slots[i];
        node.slots[i] = level ? merge(clocks, node.slots[i], other.slots[i], level - 1) : greater;
    }
    uint32_t merged = holds(clocks, a, &node) ? a : holds(clocks, b, &node) ? b : GW_PUSH(clocks->nodes, node);
    *merger = (struct gw_clock_merger){a, b, merged};
    return merged;
}

uint32_t gw_clock_merge(struct gw_clocks *clocks, uint32_t a, uint32_t b)
{
    uint32_t merged = merge(clocks, a, b, clocks->top_level);
    gw_clock_keep(clocks);
    return merged;
}

static uint32_t write_number(struct gw_clocks *clocks, uint32_t position, uint32_t chain, uint32_t number,
                             unsigned level)
{
    unsigned slot = (chain >> level * GW_CLOCK_BITS) % GW_CLOCK_WIDTH;
    const struct gw_clock_node node = clocks->nodes.items[position];
    if (position < clocks->first_draft)
        position = GW_PUSH(clocks->nodes, node);
    uint32_t value = level ? write_number(clocks, node.slots[slot], chain, number, level - 1) : number;
    clocks->nodes.items[position].slots[slot] = value;
    return position;
}

uint32_t gw_clock_raise(struct gw_clocks *clocks, uint32_t clock, uint32_t chain, uint32_t number)
{
    if (gw_clock_read(clocks, clock, chain) >= number)
        return clock;
    return write_number(clocks, clock, chain, number, clocks->top_level);
}
