#include "capture/cuda/names.h"
#include "capture/hash.h"
#include "capture/recorder.h"
#include <pthread.h>
#include <stdlib.h>

enum { BUCKETS = 2048, RECENT_SLOTS = 512, ID_BITS = 20 };

struct name {
    struct name *next;
    uint64_t hash;
    uint32_t id;
};

static struct name *_Atomic buckets[BUCKETS];
static _Atomic uint64_t recent[RECENT_SLOTS]; /* a hash of the two addresses, with the id in its low bits */
static _Atomic uint64_t asked[RECENT_SLOTS];
static pthread_mutex_t adding = PTHREAD_MUTEX_INITIALIZER;
static uint32_t name_count;

static uint32_t find(uint64_t hash)
{
    const struct name *known = atomic_load_explicit(&buckets[hash % BUCKETS], memory_order_acquire);
    while (known && known->hash != hash)
        known = known->next;
    return known ? known->id : 0;
}

uint32_t gw_cuda_name(const char *name)
{
    static struct gw_schema schema = {GW_API_CUDA, "name", "id:u text:s", 0};
    if (!name)
        return 0;
    uint64_t hash = XXH3_64bits(name, strlen(name));
    uint32_t id = find(hash);
    if (id)
        return id;
    pthread_mutex_lock(&adding);
    id = find(hash);
    struct name *added = id ? NULL : malloc(sizeof *added);
    if (added) {
        *added = (struct name){buckets[hash % BUCKETS], hash, id = ++name_count};
        /* Written before another thread can find it, so that no use comes earlier in the trace. */
        gw_record_fact(&schema, (struct gw_value[]){gw_number(id), gw_text(name)});
        atomic_store_explicit(&buckets[hash % BUCKETS], added, memory_order_release);
    }
    pthread_mutex_unlock(&adding);
    return id;
}

uint32_t gw_cuda_name_of(uint64_t handle, const char *name)
{
    const uint64_t hash = gw_hash_pair(handle, (uintptr_t)name, 0);
    _Atomic uint64_t *slot = &recent[hash % RECENT_SLOTS];
    uint64_t seen = atomic_load_explicit(slot, memory_order_acquire);
    if (seen >> ID_BITS == hash >> ID_BITS)
        return seen & ((1U << ID_BITS) - 1);
    uint32_t id = gw_cuda_name(name);
    if (id >> ID_BITS == 0)
        atomic_store_explicit(slot, hash >> ID_BITS << ID_BITS | id, memory_order_release);
    return id;
}

bool gw_cuda_was_asked_of(uint64_t handle, uint32_t context)
{
    const uint64_t hash = gw_hash_pair(handle, context, 0);
    _Atomic uint64_t *slot = &asked[hash % RECENT_SLOTS];
    bool was_asked = atomic_load_explicit(slot, memory_order_relaxed) == hash;
    if (!was_asked)
        atomic_store_explicit(slot, hash, memory_order_relaxed);
    return was_asked;
}

void gw_cuda_names_forget_handles(void)
{
    for (unsigned i = 0; i < RECENT_SLOTS; i++) {
        atomic_store_explicit(&recent[i], 0, memory_order_relaxed);
        atomic_store_explicit(&asked[i], 0, memory_order_relaxed);
    }
}

void gw_cuda_names_forget(void)
{
    gw_cuda_names_forget_handles();
    for (unsigned i = 0; i < BUCKETS; i++)
        buckets[i] = NULL;
    adding = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}
