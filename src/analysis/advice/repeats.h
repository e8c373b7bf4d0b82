/* Objects that were made although an equal one, made earlier, could have been kept. */
#ifndef GW_ANALYSIS_ADVICE_REPEATS_H
#define GW_ANALYSIS_ADVICE_REPEATS_H

#include "analysis/analysis.h"

/* Returns, by object, the one before it that could have served in its place, or 0. The caller frees it. */
gw_id *gw_find_repeats(const struct gw_model *model);

/* For a call that builds a program, a hash of its options and devices, which is not 0; else 0. */
uint64_t gw_build_hash(const struct gw_model *model, gw_id call);

#endif
