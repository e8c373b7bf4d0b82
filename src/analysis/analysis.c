#include "analysis/analysis.h"

void *gw_analysis_get(struct gw_analysis *analysis, const struct gw_part *part)
{
    GW_EACH(kept, analysis->parts)
        if (kept->part == part)
            return kept->result;
    void *result = part->make(analysis);
    GW_PUSH(analysis->parts, (struct gw_kept_part){part, result});
    return result;
}

void gw_analysis_free(struct gw_analysis *analysis)
{
    for (uint32_t i = analysis->parts.count; i-- > 0;)
        analysis->parts.items[i].part->free(analysis->parts.items[i].result);
    free(analysis->parts.items);
    *analysis = (struct gw_analysis){0};
}
