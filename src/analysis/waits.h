/* The host's time in each function at each site, and what that time went to. */
#ifndef GW_ANALYSIS_WAITS_H
#define GW_ANALYSIS_WAITS_H

#include "analysis/walk.h"

/* The commands of one name and site that a row waited for. */
struct gw_cause {
    const char *name;
    gw_id site;
    gw_id command; /* one of them */
    uint64_t count;
    int64_t ns, inferred_ns, estimated_ns; /* the last two are parts of the first */
    int64_t launch_ns;                     /* how long their enqueue calls took */
};

struct gw_call_row {
    const char *name;
    gw_id site, first_call;
    uint64_t count;
    int64_t total_ns, first_ns;
    int64_t reason_ns[GW_REASON_COUNT]; /* adds up to `total_ns` */
    int64_t first_reason_ns[GW_REASON_COUNT];
    bool waits;                        /* some of its calls did */
    uint64_t hidden_count;             /* calls that waited without a promise to */
    int64_t hidden_ns, full_queue_ns;  /* their part of the waited time, and a full queue's part of that */
    uint64_t own_bytes;                /* moved by its own commands */
    GW_VECTOR(struct gw_cause) causes; /* most time first */
};

struct gw_call_rows {
    struct gw_call_row *items; /* most time first */
    uint32_t count, capacity;
};

const struct gw_call_rows *gw_call_rows(struct gw_analysis *analysis);

static inline int64_t gw_row_other_ns(const struct gw_call_row *row)
{
    return row->total_ns - row->reason_ns[GW_REASON_WAITED] - row->reason_ns[GW_REASON_OWN];
}

/* Whether enough of a figure is inferred, or estimated, to call it so. */
static inline bool gw_is_notable_part(int64_t part_ns, int64_t whole_ns)
{
    return part_ns > whole_ns / 10;
}

#endif
