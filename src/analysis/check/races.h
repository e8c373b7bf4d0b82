/* Finds the pairs of touches that conflict and that nothing orders. */
#ifndef GW_ANALYSIS_CHECK_RACES_H
#define GW_ANALYSIS_CHECK_RACES_H

#include "analysis/check/check.h"

/* The worst race between two lines, and the first of those. `earlier` is the one that was enqueued first. */
struct gw_race {
    const struct gw_touch *earlier, *later;
    enum gw_conflict conflict;
    bool polled; /* the program had seen by polling that one was over; then the conflict counts as only possible */
};

struct gw_races {
    GW_VECTOR(struct gw_race) all;
    struct gw_map counts; /* (site, 0) to how many of its commands race with an earlier one */
    bool cut_short;       /* the search grew too long, and some pairs were left out */
};

/* Empty without --check. A use against an open mapping is not among them. */
const struct gw_races *gw_races(struct gw_analysis *analysis);

#endif
