#include "report/report.h"
#include <string.h>

GW_DECLARE_LIST(gw_report_format);
GW_DECLARE_LIST(gw_section);

const struct gw_report_format *gw_report_format_find(const char *name)
{
    GW_EACH_REGISTERED(format, gw_report_format)
        if (strcmp((*format)->name, name) == 0)
            return *format;
    return NULL;
}

char *gw_report_format_names(void)
{
    struct gw_string names = {0};
    GW_EACH_REGISTERED(format, gw_report_format)
        gw_string_add(&names, "%s%s", names.length ? ", " : "", (*format)->name);
    return names.text;
}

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
