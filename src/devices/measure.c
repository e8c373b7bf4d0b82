#include "devices/measure.h"
#include "trace/clock.h"
#include <stdlib.h>
#include <string.h>

enum { FEW_REPEATS = 7, MANY_REPEATS = 101, LAUNCH_BATCH = 100 };

/* A mapping this many times quicker than the quickest copy cannot have copied. */
enum { ZERO_COPY_FACTOR = 10 };

struct step {
    enum { LAUNCH, COPY, MAP } kind;
    size_t amount; /* launches or bytes */
    enum gw_direction_of_copy direction;
    void *host;
};

/* Once `error` is set, the remaining steps are skipped. */
struct session {
    const struct gw_probe *probe;
    int error;
};

static int64_t time_once(struct session *session, const struct step *step)
{
    const struct gw_probe *probe = session->probe;
    if (!session->error && step->amount == probe->size_bytes)
        session->error = probe->dirty(probe->state);
    if (session->error)
        return 0;
    int64_t begin_ns = gw_now_ns();
    if (step->kind == LAUNCH)
        session->error = probe->launch(probe->state, (int)step->amount);
    else
        session->error =
            (step->kind == MAP ? probe->map : probe->copy)(probe->state, step->direction, step->host, step->amount);
    return gw_now_ns() - begin_ns;
}

static int compare_times(const void *a, const void *b)
{
    int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

/* Never 0. The first run, which pays for compilation and page faults, is left out. */
static int64_t median_ns(struct session *session, struct step step, int repeats)
{
    int64_t times_ns[MANY_REPEATS];
    time_once(session, &step);
    for (int i = 0; i < repeats; i++)
        times_ns[i] = time_once(session, &step);
    qsort(times_ns, repeats, sizeof *times_ns, compare_times);
    return times_ns[repeats / 2] > 0 ? times_ns[repeats / 2] : 1;
}

static double bytes_per_s(struct session *session, struct step step)
{
    return (double)step.amount * GW_SECOND / (double)median_ns(session, step, FEW_REPEATS);
}

static struct gw_bandwidth bandwidth(struct session *session, enum gw_direction_of_copy direction, void *pageable)
{
    const struct gw_probe *probe = session->probe;
    struct gw_bandwidth result = {0};
    result.pageable_bytes_per_s = bytes_per_s(session, (struct step){COPY, probe->size_bytes, direction, pageable});
    result.pinned_bytes_per_s = bytes_per_s(session, (struct step){COPY, probe->size_bytes, direction, probe->pinned});
    if (probe->map)
        result.map_bytes_per_s = bytes_per_s(session, (struct step){MAP, probe->size_bytes, direction, pageable});
    return result;
}

int gw_measure(const struct gw_probe *probe, struct gw_baseline *baseline)
{
    void *pageable = malloc(probe->size_bytes);
    if (!pageable)
        return probe->out_of_memory;
    memset(pageable, 1, probe->size_bytes); /* untouched pages all share one, which always sits in the cache */
    memset(probe->pinned, 1, probe->size_bytes);

    struct session session = {probe, 0};
    baseline->upload = bandwidth(&session, GW_COPY_UP, pageable);
    baseline->download = bandwidth(&session, GW_COPY_DOWN, pageable);
    baseline->transfer_ns = median_ns(&session, (struct step){COPY, 4, GW_COPY_DOWN, pageable}, MANY_REPEATS);
    baseline->launch_ns = median_ns(&session, (struct step){.kind = LAUNCH, .amount = 1}, MANY_REPEATS);
    baseline->enqueue_ns =
        median_ns(&session, (struct step){.kind = LAUNCH, .amount = LAUNCH_BATCH}, FEW_REPEATS) / LAUNCH_BATCH;
    if (probe->map)
        baseline->zero_copy = bytes_per_s(&session, (struct step){MAP, probe->size_bytes, GW_COPY_DOWN, NULL}) >
                              ZERO_COPY_FACTOR * baseline->download.pinned_bytes_per_s;
    free(pageable);
    return session.error;
}
