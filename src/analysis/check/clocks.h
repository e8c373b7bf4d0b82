/* Vector clocks that share their equal parts, so that one for each command stays cheap however many chains there are.
 * A clock gives a number for each chain. It never changes once handed out, and 0 is the clock of all zeros. */
#ifndef GW_ANALYSIS_CHECK_CLOCKS_H
#define GW_ANALYSIS_CHECK_CLOCKS_H

#include "base/vector.h"

enum { GW_CLOCK_BITS = 4, GW_CLOCK_WIDTH = 1 << GW_CLOCK_BITS };

/* A node of a tree: numbers at the lowest level, and positions of nodes above it. */
struct gw_clock_node {
    uint32_t slots[GW_CLOCK_WIDTH];
};

struct gw_clocks {
    GW_VECTOR(struct gw_clock_node) nodes;
    struct gw_clock_merger *mergers;
    unsigned top_level;
    uint32_t first_draft; /* nodes from here on belong to the draft */
};

/* Chains are numbered from 1 to the count. */
struct gw_clocks gw_clocks_make(uint32_t chain_count);
void gw_clocks_free(struct gw_clocks *clocks);

/* A clock is made as a draft, which starts as 0: each of these two returns the draft and invalidates the one that it
 * was given, until gw_clock_keep. */

/* The greater number of the two, for each chain. */
uint32_t gw_clock_merge(struct gw_clocks *clocks, uint32_t draft, uint32_t other);
/* At least this number for the chain. */
uint32_t gw_clock_raise(struct gw_clocks *clocks, uint32_t draft, uint32_t chain, uint32_t number);

static inline void gw_clock_keep(struct gw_clocks *clocks)
{
    clocks->first_draft = clocks->nodes.count;
}

static inline unsigned gw_clock_slot(uint32_t chain, unsigned level)
{
    return ((chain - 1) >> level * GW_CLOCK_BITS) % GW_CLOCK_WIDTH;
}

static inline uint32_t gw_clock_read(const struct gw_clocks *clocks, uint32_t clock, uint32_t chain)
{
    for (unsigned level = clocks->top_level + 1; level-- > 0;)
        clock = clocks->nodes.items[clock].slots[gw_clock_slot(chain, level)];
    return clock;
}

#endif
