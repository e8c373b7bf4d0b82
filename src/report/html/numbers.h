/* Writes integers as text that a browser decodes quickly: zigzag varints, deflated, in base64. */
#ifndef GW_REPORT_HTML_NUMBERS_H
#define GW_REPORT_HTML_NUMBERS_H

#include <stdint.h>
#include <stdio.h>

struct gw_numbers;

struct gw_numbers *gw_numbers_open(FILE *out);
void gw_numbers_put(struct gw_numbers *numbers, const int64_t *values, size_t count);
void gw_numbers_close(struct gw_numbers *numbers);

#endif
