/* Waits that no specification promises. One is recognised by the call's ending when outstanding work ends. */
#ifndef GW_ANALYSIS_HIDDEN_H
#define GW_ANALYSIS_HIDDEN_H

#include "analysis/analysis.h"

enum gw_hidden_kind { GW_HIDDEN_DRAIN /* until a queue was empty */, GW_HIDDEN_FULL_QUEUE /* until it had room */ };

struct gw_hidden_wait {
    gw_id call, command; /* a call that waited for several queues has an entry for each */
    enum gw_hidden_kind kind;
};

struct gw_hidden_waits {
    struct gw_hidden_wait *items; /* sorted by call */
    uint32_t count, capacity;
};

const struct gw_hidden_waits *gw_hidden_waits(struct gw_analysis *analysis);

/* The entries of one call, which are not to be freed. */
struct gw_hidden_waits gw_hidden_waits_of(const struct gw_hidden_waits *all, gw_id call);

#endif
