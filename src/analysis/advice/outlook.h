/* What the run could gain: from all the advice together, and from each of its main kernels being twice as fast. */
#ifndef GW_ANALYSIS_ADVICE_OUTLOOK_H
#define GW_ANALYSIS_ADVICE_OUTLOOK_H

#include "analysis/analysis.h"

struct gw_what_if {
    const char *kernel;
    gw_id site;
    int64_t device_ns, path_ns; /* in all, and on the critical path */
    int64_t gain_ns;
};

struct gw_outlook {
    int64_t replayed_ns; /* with nothing changed; -1 if the replay could not finish */
    bool is_faithful;    /* if not, no gain is predicted */
    uint32_t advice_count;
    int64_t advised_gain_ns;
    GW_VECTOR(struct gw_what_if) what_ifs; /* greatest gain first */
};

const struct gw_outlook *gw_outlook(struct gw_analysis *analysis);

#endif
