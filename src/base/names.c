#include "base/names.h"
#include <string.h>

const char *gw_name_of_bytes(struct gw_names *names, const void *bytes, size_t size_bytes)
{
    if (!bytes)
        return NULL;
    size_t length = strnlen(bytes, size_bytes);
    uint32_t *position = gw_map_at(&names->positions, gw_hash(bytes, length, 0), gw_hash(bytes, length, 1));
    if (!*position)
        *position = 1 + GW_PUSH(names->copies, memcpy(gw_alloc(length + 1, 1), bytes, length));
    return names->copies.items[*position - 1];
}

const char *gw_name(struct gw_names *names, const char *text)
{
    return gw_name_of_bytes(names, text, text ? strlen(text) : 0);
}

void gw_names_free(struct gw_names *names)
{
    GW_EACH(copy, names->copies)
        free(*copy);
    free(names->copies.items);
    gw_map_free(&names->positions);
}
