/* A priority queue that gives the least key first. It starts zeroed and ends with free(heap.items). */
#ifndef GW_BASE_HEAP_H
#define GW_BASE_HEAP_H

#include <stdint.h>

struct gw_heap_item {
    int64_t key;
    uint32_t value; /* the lesser comes first among equal keys */
};

struct gw_heap {
    struct gw_heap_item *items; /* items[0] is the least */
    uint32_t count, capacity;
};

void gw_heap_push(struct gw_heap *heap, int64_t key, uint32_t value);
/* The heap must not be empty. */
struct gw_heap_item gw_heap_pop(struct gw_heap *heap);

#endif
