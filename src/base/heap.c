#include "base/heap.h"
#include "base/vector.h"
#include <stdbool.h>

static bool precedes(struct gw_heap_item a, struct gw_heap_item b)
{
    return a.key != b.key ? a.key < b.key : a.value < b.value;
}

void gw_heap_push(struct gw_heap *heap, int64_t key, uint32_t value)
{
    const struct gw_heap_item item = {key, value};
    uint32_t at = GW_PUSH(*heap, item);
    for (; at && precedes(item, heap->items[(at - 1) / 2]); at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = item;
}

struct gw_heap_item gw_heap_pop(struct gw_heap *heap)
{
    struct gw_heap_item least = heap->items[0], item = heap->items[--heap->count];
    uint32_t at = 0;
    for (uint32_t child = 1; child < heap->count; at = child, child = 2 * at + 1) {
        child += child + 1 < heap->count && precedes(heap->items[child + 1], heap->items[child]);
        if (!precedes(heap->items[child], item))
            break;
        heap->items[at] = heap->items[child];
    }
    heap->items[at] = item;
    return least;
}
