#include "capture/cuda/names.h"
#include "capture/recorder.h"
#include <pthread.h>
#include <stdlib.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

enum { BUCKETS = 2048 };

struct name {
    struct name *next;
    uint64_t hash;
    uint32_t id;
};

static struct name *_Atomic buckets[BUCKETS];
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

void gw_cuda_names_forget(void)
{
    for (unsigned i = 0; i < BUCKETS; i++)
        buckets[i] = NULL;
    adding = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}
