/* The text report: its sections, one after the other. */
#include "report/report.h"

static char *write_text(struct gw_analysis *analysis, FILE *out)
{
    struct gw_page page = gw_page_open(out);
    for (const struct gw_section *section = NULL; (section = gw_section_next(section));)
        if (section->text)
            section->text(analysis, &page);
    return NULL;
}

static const struct gw_report_format text = {"text", write_text};
GW_REGISTER(gw_report_format, text);
