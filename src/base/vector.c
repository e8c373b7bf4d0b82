#include "base/vector.h"

void *gw_vector_grow(void *items, uint32_t *capacity, size_t item_bytes)
{
    if (*capacity > UINT32_MAX / 2)
        gw_out_of_memory();
    *capacity = *capacity ? 2 * *capacity : 4;
    void *grown = reallocarray(items, *capacity, item_bytes);
    if (!grown)
        gw_out_of_memory();
    return grown;
}
