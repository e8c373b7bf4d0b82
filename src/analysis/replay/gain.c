/* Gains, as the difference between two replays, so that an error common to both cancels. */
#include "analysis/replay/replay.h"
#include "base/numbers.h"

/* Calls and commands that one question may replay in all. */
enum { QUESTION_BUDGET = 3000000 };

static void *make(struct gw_analysis *analysis)
{
    int64_t *wall_ns = gw_alloc(1, sizeof *wall_ns);
    *wall_ns = gw_replay(analysis, NULL, 0);
    return wall_ns;
}

int64_t gw_replay_baseline_ns(struct gw_analysis *analysis)
{
    static const struct gw_part part = {make, free};
    return *(const int64_t *)gw_analysis_get(analysis, &part);
}

bool gw_replay_is_faithful(struct gw_analysis *analysis)
{
    int64_t wall_ns = analysis->model->run.end_ns - analysis->model->run.begin_ns;
    int64_t replayed_ns = gw_replay_baseline_ns(analysis);
    return replayed_ns >= 0 && llabs(replayed_ns - wall_ns) <= wall_ns / 50;
}

int64_t gw_replay_gain_ns(struct gw_analysis *analysis, const struct gw_change *changes, uint32_t count)
{
    int64_t wall_ns = gw_replay_is_faithful(analysis) ? gw_replay(analysis, changes, count) : -1;
    return wall_ns < 0 ? 0 : gw_max(0, gw_replay_baseline_ns(analysis) - wall_ns);
}

uint32_t gw_replay_allowance(const struct gw_analysis *analysis, uint32_t most)
{
    return gw_clamp(QUESTION_BUDGET / ((int64_t)analysis->model->calls.count + analysis->model->commands.count + 1), 1,
                    most);
}
