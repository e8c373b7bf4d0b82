#include "capture/stack.h"
#include "capture/modules.h"
#include "trace/clock.h"
#include <stdlib.h>
#include <unwind.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

enum { MAX_FRAMES = 64, BUCKETS = 1024, SIGHTINGS_PER_BUCKET = 16 };

struct frame {
    uintptr_t address;
    const uintptr_t *slot; /* where on the stack that return address lies */
};

struct sighting {
    struct sighting *next;
    struct gw_caller caller;
    uint32_t stack, depth;
    struct frame frames[];
};

/* The same stack is seen at other addresses by other threads, and after `alloca`; it keeps its number. */
struct known_stack {
    struct known_stack *next;
    uint64_t hash;
    uint32_t stack;
};

struct gw_stack_cache {
    struct sighting *sightings[BUCKETS];
    struct known_stack *known[BUCKETS];
    struct gw_modules modules;
    uint32_t stack_count;
};

struct walk {
    uintptr_t first_address;
    uint32_t depth;
    bool recognisable;
    struct frame frames[MAX_FRAMES];
};

/* Slots are read from the innermost outwards, so each lies in a frame that the one before has shown to be live. */
__attribute__((no_sanitize("address", "thread"))) static bool still_holds(const struct frame *frames, uint32_t depth)
{
    for (uint32_t i = 0; i < depth; i++)
        if (*frames[i].slot != frames[i].address)
            return false;
    return true;
}

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *context, void *argument)
{
    struct walk *walk = argument;
    struct frame frame = {_Unwind_GetIP(context), (const uintptr_t *)_Unwind_GetCFA(context) - 1};
    if (!frame.address)
        return _URC_END_OF_STACK;
    if (walk->depth == 0 && frame.address != walk->first_address)
        return _URC_NO_REASON; /* one of gpuwhy's own */
    walk->recognisable = walk->recognisable && still_holds(&frame, 1);
    walk->frames[walk->depth++] = frame;
    return walk->depth < MAX_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static uint32_t number_stack(struct gw_stream *stream, const struct walk *walk)
{
    static struct gw_schema schema = {GW_API_NONE, "stack", "id:u modules:u* offsets:p*", 0};
    struct gw_stack_cache *cache = stream->stacks;
    uint64_t modules[MAX_FRAMES], offsets[MAX_FRAMES];
    for (uint32_t i = 0; i < walk->depth; i++)
        modules[i] = gw_modules_locate(&cache->modules, stream->writer, walk->frames[i].address, &offsets[i]);
    size_t size_bytes = walk->depth * sizeof(uint64_t);
    uint64_t hash = XXH64(offsets, size_bytes, XXH64(modules, size_bytes, 0));
    struct known_stack **bucket = &cache->known[hash % BUCKETS];
    for (const struct known_stack *known = *bucket; known; known = known->next)
        if (known->hash == hash)
            return known->stack;
    struct known_stack *known = malloc(sizeof *known);
    if (!known)
        return 0;
    *known = (struct known_stack){*bucket, hash, ++cache->stack_count};
    *bucket = known;
    gw_writer_fact(
        stream->writer, &schema, gw_now_ns(),
        (struct gw_value[]){gw_number(known->stack), gw_list(modules, walk->depth), gw_list(offsets, walk->depth)});
    return known->stack;
}

static void remember(struct sighting **bucket, struct gw_caller caller, uint32_t stack, const struct walk *walk)
{
    struct sighting *sighting = malloc(sizeof *sighting + walk->depth * sizeof(struct frame));
    if (!sighting)
        return;
    *sighting = (struct sighting){*bucket, caller, stack, walk->depth};
    memcpy(sighting->frames, walk->frames, walk->depth * sizeof(struct frame));
    *bucket = sighting;
    for (unsigned kept = 1; sighting->next && kept < SIGHTINGS_PER_BUCKET; kept++)
        sighting = sighting->next;
    free(sighting->next);
    sighting->next = NULL;
}

__attribute__((noinline)) static uint32_t unwind(struct gw_stream *stream, struct sighting **bucket,
                                                 struct gw_caller caller)
{
    struct walk walk = {.first_address = (uintptr_t)caller.return_address, .recognisable = true};
    _Unwind_Backtrace(visit_frame, &walk);
    if (walk.depth == 0) {
        walk.frames[walk.depth++].address = walk.first_address;
        walk.recognisable = false;
    }
    uint32_t stack = number_stack(stream, &walk);
    if (stack && walk.recognisable)
        remember(bucket, caller, stack, &walk);
    return stack;
}

uint32_t gw_stack_record(struct gw_stream *stream, struct gw_caller caller)
{
    if (!stream->stacks)
        stream->stacks = calloc(1, sizeof *stream->stacks);
    if (!stream->stacks)
        return 0;
    struct sighting **bucket = &stream->stacks->sightings[XXH3_64bits(&caller, sizeof caller) % BUCKETS];
    for (const struct sighting *seen = *bucket; seen; seen = seen->next)
        if (seen->caller.return_address == caller.return_address && seen->caller.frame == caller.frame &&
            still_holds(seen->frames, seen->depth))
            return seen->stack;
    return unwind(stream, bucket, caller);
}
