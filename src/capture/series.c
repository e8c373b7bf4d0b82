#include "capture/series.h"
#include "capture/hash.h"
#include "capture/recorder.h"
#include "capture/relaxed.h"
#include "trace/clock.h"
#include <stdlib.h>

enum { SERIES_SLOTS = 8192, WAYS = 4 };
enum { PROOF_SAMPLES = 8, MAX_PERIOD = 128, RARE_CHANGE_LAUNCHES = 32, MAX_CREDIT = 40, RESERVED_CREDIT = 32 };
/* A series is timed about once for each so much of its device time, which keeps the cost under 1% of that time. */
#define WORK_PER_SAMPLE_NS (1200 * GW_US)
#define ALWAYS_TIMED_NS (500 * GW_US)
#define TIMING_COST_NS (8 * GW_US)
/* Differences this small are the timer's, not the command's. */
#define JITTER_NS (2 * GW_US)
/* Queues that overlap do more than a second of work in a second, so a thread also earns one credit for each so much
 * of wall time. The last RESERVED_CREDIT are for a change of input, in a series where that is not the rule. */
#define TIME_PER_CREDIT_NS (1500 * GW_US)
/* Without credit, a series' turn is put off until it has waited so many times as long. */
enum { LONGEST_DELAY = 4 };
/* Where no result has come back yet, commands are timed for so long before they are taken to be short. */
enum { BLIND_SAMPLES = 256, BLIND_PERIOD = 16 };

/* Races between threads on these fields can only change which commands are timed. */
struct gw_series {
    _Alignas(64) _Atomic uint64_t key;
    _Atomic uint64_t input;
    _Atomic int64_t mean_ns, spread_ns;
    _Atomic uint32_t asked, learned, skipped, gap, owed, same_input;
};

static struct gw_series all_series[SERIES_SLOTS];
static GW_THREAD_LOCAL uint64_t draws;
static GW_THREAD_LOCAL int64_t credit_spent_until_ns;

struct gw_series *gw_series_find(uint64_t key)
{
    key |= 1; /* an unused slot has 0 */
    struct gw_series *set = &all_series[(key >> 32) % (SERIES_SLOTS / WAYS) * WAYS], *rarest = set;
    for (struct gw_series *series = set; series < set + WAYS; series++) {
        if (GW_GET(series->key) == key)
            return series;
        if (GW_GET(rarest->key) && (!GW_GET(series->key) || GW_GET(series->asked) < GW_GET(rarest->asked)))
            rarest = series;
    }
    GW_SET(rarest->key, key);
    GW_SET(rarest->asked, 0);
    GW_SET(rarest->learned, 0);
    GW_SET(rarest->owed, 0);
    return rarest;
}

/* An even period could fall in step with the program's own loop. */
static uint32_t draw_gap(uint32_t period)
{
    draws++;
    return period / 2 + (uint32_t)(XXH3_64bits(&draws, sizeof draws) % period);
}

static uint32_t period_of(const struct gw_series *series)
{
    if (!gw_series_is_known(series))
        return GW_GET(series->asked) < BLIND_SAMPLES ? 1 : BLIND_PERIOD;
    int64_t mean_ns = GW_GET(series->mean_ns) + 1;
    if (mean_ns >= ALWAYS_TIMED_NS)
        return 1;
    int64_t period = WORK_PER_SAMPLE_NS / mean_ns, unrest = 10 * GW_GET(series->spread_ns) / mean_ns;
    period = (period < MAX_PERIOD ? period : MAX_PERIOD) / (1 + unrest * unrest);
    return period > 1 ? (uint32_t)period : 1;
}

static bool spend_credit(int64_t now_ns, enum gw_sample_price price, int reserved)
{
    int64_t oldest_ns = now_ns - MAX_CREDIT * TIME_PER_CREDIT_NS;
    int64_t until_ns =
        (credit_spent_until_ns > oldest_ns ? credit_spent_until_ns : oldest_ns) + price * TIME_PER_CREDIT_NS;
    if (until_ns + reserved * TIME_PER_CREDIT_NS > now_ns)
        return false;
    credit_spent_until_ns = until_ns;
    return true;
}

/* New arguments or a new upload can turn a short kernel into a long one. */
static bool input_changed(struct gw_series *series, uint64_t input, int64_t now_ns, enum gw_sample_price price)
{
    uint32_t same = GW_GET(series->same_input);
    bool changed = input != GW_GET(series->input);
    GW_SET(series->input, input);
    GW_SET(series->same_input, changed ? 0 : same + 1);
    return changed && (price == GW_SAMPLE_FREE || same >= RARE_CHANGE_LAUNCHES ||
                       spend_credit(now_ns, price, same ? 0 : RESERVED_CREDIT));
}

static bool has_turn(const struct gw_series *series, int64_t now_ns, enum gw_sample_price price)
{
    uint32_t skipped = GW_GET(series->skipped), gap = GW_GET(series->gap);
    return skipped >= gap && (price == GW_SAMPLE_FREE || skipped >= LONGEST_DELAY * gap ||
                              !gw_series_is_known(series) || spend_credit(now_ns, price, RESERVED_CREDIT));
}

uint32_t gw_series_commands_worth(int64_t surprise_ns)
{
    enum { MOST = 1 << 20 };
    return surprise_ns / 4 / TIMING_COST_NS < MOST ? surprise_ns / 4 / TIMING_COST_NS : MOST;
}

bool gw_series_due(struct gw_series *series, uint64_t input, int64_t now_ns, enum gw_sample_price price)
{
    bool changed = input_changed(series, input, now_ns, price);
    uint32_t owed = GW_GET(series->owed);
    if (owed) {
        GW_SET(series->owed, owed - 1);
        return true;
    }
    uint32_t asked = GW_GET(series->asked);
    if (!changed && asked && !has_turn(series, now_ns, price)) {
        GW_SET(series->skipped, GW_GET(series->skipped) + 1);
        return false;
    }
    GW_SET(series->asked, asked + (asked < UINT32_MAX));
    GW_SET(series->skipped, 0);
    GW_SET(series->gap, draw_gap(period_of(series)));
    return true;
}

void gw_series_learn(struct gw_series *series, int64_t duration_ns)
{
    if (!series)
        return;
    uint32_t learned = GW_GET(series->learned);
    /* The first run of a kernel is often unlike the rest, so the second starts afresh. */
    int64_t mean_ns = learned > 1 ? GW_GET(series->mean_ns) : duration_ns;
    int64_t spread_ns = learned > 1 ? GW_GET(series->spread_ns) : 0;
    int64_t off_ns = llabs(duration_ns - mean_ns) - JITTER_NS;
    GW_SET(series->mean_ns, mean_ns + (duration_ns - mean_ns) / 4);
    GW_SET(series->spread_ns, spread_ns + ((off_ns > 0 ? off_ns : 0) - spread_ns) / 4);
    GW_SET(series->learned, learned + (learned < PROOF_SAMPLES));
    if (off_ns <= mean_ns / 2)
        return;
    GW_SET(series->gap, 0);
    if (gw_series_commands_worth(off_ns) > GW_GET(series->owed))
        GW_SET(series->owed, gw_series_commands_worth(off_ns));
}

bool gw_series_is_known(const struct gw_series *series)
{
    return GW_GET(series->learned) >= PROOF_SAMPLES;
}

int64_t gw_series_mean_ns(const struct gw_series *series)
{
    return GW_GET(series->mean_ns);
}
