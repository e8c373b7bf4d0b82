#include "report/report.h"

GW_DECLARE_LIST(gw_section);

static bool precedes(const struct gw_section *a, const struct gw_section *b)
{
    return a->order != b->order ? a->order < b->order : (uintptr_t)a < (uintptr_t)b;
}

const struct gw_section *gw_section_next(const struct gw_section *after)
{
    const struct gw_section *next = NULL;
    GW_EACH_REGISTERED(section, gw_section)
        if ((!after || precedes(after, *section)) && (!next || precedes(*section, next)))
            next = *section;
    return next;
}
