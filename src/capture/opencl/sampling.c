#include "capture/opencl/sampling.h"
#include "trace/clock.h"
#include <stdlib.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

enum { SERIES_SLOTS = 8192, WAYS = 4, KERNEL_SLOTS = 1021, ARGUMENT_SLOTS = 16381 };
enum { PROOF_SAMPLES = 8, MAX_PERIOD = 128, RARE_CHANGE_LAUNCHES = 32, MAX_CREDIT = 32 };
/* A series is timed about once for each so much of its device time, which keeps the cost under 1% of that time. */
#define WORK_PER_SAMPLE_NS (1200 * GW_US)
#define ALWAYS_TIMED_NS (500 * GW_US)
#define TIMING_COST_NS (8 * GW_US)
/* Differences this small are the timer's, not the command's. */
#define JITTER_NS (2 * GW_US)
/* A thread may time one more command, whose input has changed, for each so much of wall time. */
#define TIME_PER_CREDIT_NS (2 * GW_MS)
/* Where no result has come back yet, commands are timed for so long before they are taken to be short. */
enum { BLIND_SAMPLES = 256, BLIND_PERIOD = 16 };

/* Races between threads on these fields can only change which commands are timed. */
#define GET(field) atomic_load_explicit(&(field), memory_order_relaxed)
#define SET(field, value) atomic_store_explicit(&(field), (value), memory_order_relaxed)

struct gw_cl_series {
    _Alignas(64) _Atomic uint64_t key;
    _Atomic uint64_t input;
    _Atomic int64_t mean_ns, spread_ns;
    _Atomic uint32_t asked, learned, skipped, gap, owed, same_input;
};

struct kernel {
    _Atomic uint64_t name, arguments;
};

static struct gw_cl_series all_series[SERIES_SLOTS];
static struct kernel kernels[KERNEL_SLOTS];
static _Atomic uint64_t arguments[ARGUMENT_SLOTS];
static GW_THREAD_LOCAL uint64_t upload_count, draws;
static GW_THREAD_LOCAL int64_t credit_spent_until_ns;

static struct kernel *kernel_of(uint64_t handle)
{
    return &kernels[handle % KERNEL_SLOTS];
}

static bool is_launch(const struct gw_cl_call *call)
{
    return call->id == GW_clEnqueueNDRangeKernel || call->id == GW_clEnqueueTask;
}

/* What the command's duration depends on, as far as its call shows. */
static uint64_t size_of(const struct gw_cl_call *call)
{
    const struct gw_cl_entry *entry = &gw_cl_entries[call->id];
    const uint64_t *sizes = NULL;
    uint64_t count = 3, size = 1;
    switch (call->id) {
    case GW_clEnqueueNDRangeKernel:
        sizes = gw_cl_pointer(call, 4);
        count = call->arguments[2] <= 3 ? call->arguments[2] : 0;
        break;
    case GW_clEnqueueReadBuffer:
    case GW_clEnqueueWriteBuffer:
    case GW_clEnqueueSVMMemcpy:
    case GW_clEnqueueSVMMemFill:
    case GW_clEnqueueSVMMap:
        return call->arguments[4];
    case GW_clEnqueueCopyBuffer:
    case GW_clEnqueueFillBuffer:
    case GW_clEnqueueMapBuffer:
        return call->arguments[5];
    case GW_clEnqueueUnmapMemObject:
        return call->arguments[1];
    case GW_clEnqueueCommandBufferKHR:
        return call->arguments[2];
    default:
        for (unsigned at = 0; at < entry->argument_count; at++)
            if (entry->encodings[at] == GW_CL_AS_TRIPLE)
                sizes = gw_cl_pointer(call, at); /* the region is the last */
    }
    for (uint64_t i = 0; sizes && i < count; i++)
        size *= sizes[i];
    return size;
}

struct gw_cl_series *gw_cl_series_of(const struct gw_cl_call *call, bool after_wait)
{
    const uint64_t parts[] = {(uint64_t)call->open.stream->number << 32 | call->open.stack,
                              (uintptr_t)call->queue + after_wait,
                              is_launch(call) ? GET(kernel_of(call->arguments[1])->name) : call->id, size_of(call)};
    uint64_t key = XXH3_64bits(parts, sizeof parts) | 1;
    struct gw_cl_series *set = &all_series[(key >> 32) % (SERIES_SLOTS / WAYS) * WAYS], *rarest = set;
    for (struct gw_cl_series *series = set; series < set + WAYS; series++) {
        if (GET(series->key) == key)
            return series;
        if (GET(series->asked) < GET(rarest->asked))
            rarest = series;
    }
    SET(rarest->key, key);
    SET(rarest->asked, 0);
    SET(rarest->learned, 0);
    SET(rarest->owed, 0);
    return rarest;
}

/* An even period could fall in step with the program's own loop. */
static uint32_t draw_gap(uint32_t period)
{
    draws++;
    return period / 2 + (uint32_t)(XXH3_64bits(&draws, sizeof draws) % period);
}

static uint32_t period_of(const struct gw_cl_series *series)
{
    if (GET(series->learned) < PROOF_SAMPLES)
        return GET(series->asked) < BLIND_SAMPLES ? 1 : BLIND_PERIOD;
    int64_t mean_ns = GET(series->mean_ns) + 1;
    if (mean_ns >= ALWAYS_TIMED_NS)
        return 1;
    int64_t period = WORK_PER_SAMPLE_NS / mean_ns, unrest = 10 * GET(series->spread_ns) / mean_ns;
    period = (period < MAX_PERIOD ? period : MAX_PERIOD) / (1 + unrest * unrest);
    return period > 1 ? (uint32_t)period : 1;
}

static bool spend_credit(int64_t now_ns)
{
    int64_t oldest_ns = now_ns - MAX_CREDIT * TIME_PER_CREDIT_NS;
    int64_t until_ns = (credit_spent_until_ns > oldest_ns ? credit_spent_until_ns : oldest_ns) + TIME_PER_CREDIT_NS;
    if (until_ns > now_ns)
        return false;
    credit_spent_until_ns = until_ns;
    return true;
}

/* New arguments or a new upload can turn a short kernel into a long one. */
static bool input_changed(struct gw_cl_series *series, const struct gw_cl_call *call, bool is_cheap)
{
    uint64_t input = GET(kernel_of(call->arguments[1])->arguments) + upload_count;
    uint32_t same = GET(series->same_input);
    bool changed = input != GET(series->input);
    SET(series->input, input);
    SET(series->same_input, changed ? 0 : same + 1);
    return changed && (is_cheap || same >= RARE_CHANGE_LAUNCHES || spend_credit(call->open.begin_ns));
}

uint32_t gw_cl_commands_worth(int64_t surprise_ns)
{
    enum { MOST = 1 << 20 };
    return surprise_ns / 4 / TIMING_COST_NS < MOST ? surprise_ns / 4 / TIMING_COST_NS : MOST;
}

bool gw_cl_series_due(struct gw_cl_series *series, const struct gw_cl_call *call, bool is_cheap)
{
    bool changed = is_launch(call) && input_changed(series, call, is_cheap);
    uint32_t owed = GET(series->owed);
    if (owed) {
        SET(series->owed, owed - 1);
        return true;
    }
    uint32_t skipped = GET(series->skipped), asked = GET(series->asked);
    if (!changed && asked && skipped < GET(series->gap)) {
        SET(series->skipped, skipped + 1);
        return false;
    }
    SET(series->asked, asked + (asked < UINT32_MAX));
    SET(series->skipped, 0);
    SET(series->gap, draw_gap(period_of(series)));
    return true;
}

void gw_cl_series_learn(struct gw_cl_series *series, int64_t duration_ns)
{
    if (!series)
        return;
    uint32_t learned = GET(series->learned);
    /* The first run of a kernel is often unlike the rest, so the second starts afresh. */
    int64_t mean_ns = learned > 1 ? GET(series->mean_ns) : duration_ns;
    int64_t spread_ns = learned > 1 ? GET(series->spread_ns) : 0;
    int64_t off_ns = llabs(duration_ns - mean_ns) - JITTER_NS;
    SET(series->mean_ns, mean_ns + (duration_ns - mean_ns) / 4);
    SET(series->spread_ns, spread_ns + ((off_ns > 0 ? off_ns : 0) - spread_ns) / 4);
    SET(series->learned, learned + (learned < PROOF_SAMPLES));
    if (off_ns <= mean_ns / 2)
        return;
    SET(series->gap, 0);
    if (gw_cl_commands_worth(off_ns) > GET(series->owed))
        SET(series->owed, gw_cl_commands_worth(off_ns));
}

int64_t gw_cl_series_mean_ns(const struct gw_cl_series *series)
{
    return GET(series->mean_ns);
}

static void note_argument(const struct gw_cl_call *call)
{
    const void *value = gw_cl_pointer(call, 3);
    _Atomic uint64_t *slot = &arguments[(call->arguments[0] + call->arguments[1]) % ARGUMENT_SLOTS];
    uint64_t hash = value ? XXH3_64bits_withSeed(value, call->arguments[2], call->arguments[1]) : call->arguments[2];
    struct kernel *kernel = kernel_of(call->arguments[0]);
    if (hash != GET(*slot)) {
        SET(kernel->arguments, GET(kernel->arguments) + hash - GET(*slot));
        SET(*slot, hash);
    }
}

void gw_cl_series_watch(const struct gw_cl_call *call)
{
    const char *name;
    switch (call->status == CL_SUCCESS ? call->id : GW_CL_ID_COUNT) {
    case GW_clCreateKernel: /* some libraries make a new kernel object for every launch */
        name = gw_cl_pointer(call, 1);
        SET(kernel_of(call->returned)->name, XXH3_64bits_withSeed(name, strlen(name), call->arguments[0]));
        break;
    case GW_clSetKernelArg:
        note_argument(call);
        break;
    case GW_clEnqueueNDRangeKernel:
    case GW_clEnqueueTask:
        if (!GET(kernel_of(call->arguments[1])->name))
            SET(kernel_of(call->arguments[1])->name, call->arguments[1]);
        break;
    case GW_clEnqueueWriteBuffer:
    case GW_clEnqueueWriteBufferRect:
    case GW_clEnqueueWriteImage:
    case GW_clEnqueueFillBuffer:
    case GW_clEnqueueUnmapMemObject:
    case GW_clEnqueueSVMMemcpy:
    case GW_clEnqueueSVMUnmap:
        upload_count++;
        break;
    default:
        break;
    }
}
