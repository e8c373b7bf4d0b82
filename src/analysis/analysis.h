/* Everything that is worked out from a model. Each part is computed when first asked for, and kept. */
#ifndef GW_ANALYSIS_ANALYSIS_H
#define GW_ANALYSIS_ANALYSIS_H

#include "model/model.h"

struct gw_analysis;

/* A kind of result. Its file wraps gw_analysis_get in a typed function, such as gw_call_rows(analysis). */
struct gw_part {
    void *(*make)(struct gw_analysis *analysis);
    void (*free)(void *result);
};

struct gw_kept_part {
    const struct gw_part *part;
    void *result;
};

/* Starts as {.model = model}. The model must outlive it. */
struct gw_analysis {
    struct gw_model *model; /* only its names are added to */
    GW_VECTOR(struct gw_kept_part) parts;
};

void *gw_analysis_get(struct gw_analysis *analysis, const struct gw_part *part);
void gw_analysis_free(struct gw_analysis *analysis);

#endif
