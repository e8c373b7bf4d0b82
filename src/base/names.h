/* Keeps one copy of each string, so that equal names are equal pointers. It starts zeroed and owns the copies. */
#ifndef GW_BASE_NAMES_H
#define GW_BASE_NAMES_H

#include "base/map.h"
#include "base/vector.h"

struct gw_names {
    struct gw_map positions;
    GW_VECTOR(char *) copies;
};

/* Both give NULL for NULL. A name ends at its first zero byte. */
const char *gw_name_of_bytes(struct gw_names *names, const void *bytes, size_t size_bytes);
const char *gw_name(struct gw_names *names, const char *text);
void gw_names_free(struct gw_names *names);

#endif
