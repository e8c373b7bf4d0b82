/* What transfers cost on each device: from the trace itself, or else from `gpuwhy devices --measure`. */
#ifndef GW_ANALYSIS_ADVICE_PRICES_H
#define GW_ANALYSIS_ADVICE_PRICES_H

#include "analysis/advice/proposals.h"

/* Below this size, a transfer's fixed cost outweighs its bytes. */
enum { GW_SMALL_TRANSFER_BYTES = 64 << 10 };

/* Bytes per nanosecond, in one direction; 0 if unknown. */
struct gw_rates {
    double pinned, pageable, mapped; /* the last is map, memcpy and unmap together */
    bool pinned_from_trace;
};

struct gw_prices {
    bool zero_copy;
    int64_t transfer_ns; /* the fixed cost of a blocking transfer; 0 if unknown */
    struct gw_rates upload, download;
};

/* By device. */
const struct gw_prices *gw_prices(struct gw_analysis *analysis);

/* The rates for an upload or a download. */
const struct gw_rates *gw_rates_of(struct gw_analysis *analysis, gw_id command);

/* The host memory that a proposal pins. Starts zeroed, and ends with free(pinning.items). */
struct gw_pinning {
    struct gw_host_range {
        uint64_t begin, end;
    } * items;
    uint32_t count, capacity;
};

/* Whether it is an upload or a download of pageable memory, large enough for that to matter, on a device that copies.
 */
bool gw_is_pageable(struct gw_analysis *analysis, gw_id command);

/* From when the transfer could have started until it and its call were over. */
int64_t gw_transfer_cost_ns(const struct gw_model *model, gw_id command);

/* Makes a pageable transfer a pinned one. False, with nothing changed, if the pinned rate is unknown. */
bool gw_edit_pin(struct gw_analysis *analysis, struct gw_change *change, struct gw_pinning *pinning, gw_id command);

/* What it takes to pin that memory once. */
int64_t gw_pinning_cost_ns(struct gw_pinning *pinning);

#endif
