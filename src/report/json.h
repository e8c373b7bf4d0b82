/* The JSON report, and the pieces that other sections and formats build theirs from. Each returns a new reference. */
#ifndef GW_REPORT_JSON_H
#define GW_REPORT_JSON_H

#include "analysis/analysis.h"
#include <jansson.h>

json_t *gw_json_report(struct gw_analysis *analysis);

/* Null for NULL. Bytes that are not UTF-8, and control characters, are spelled \xNN. */
json_t *gw_json_text(const char *text);
json_t *gw_json_site(const struct gw_model *model, gw_id site);
json_t *gw_json_stack(const struct gw_model *model, gw_id stack);

#endif
