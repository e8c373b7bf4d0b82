/* How much `--check` looked at, and what it could not see, so that finding nothing can be trusted as far as it goes. */
#ifndef GW_ANALYSIS_CHECK_COVERAGE_H
#define GW_ANALYSIS_CHECK_COVERAGE_H

#include "analysis/analysis.h"

struct gw_coverage {
    uint64_t commands, queues; /* that use memory in a known way */
    uint64_t opaque_commands;  /* work whose memory is unknown, such as a graph */
    uint64_t undeclared_launches;
    uint64_t unseen_waits;
    uint64_t unwatched_uploads;
    bool cut_short;
};

/* NULL without --check. */
const struct gw_coverage *gw_coverage(struct gw_analysis *analysis);

#endif
