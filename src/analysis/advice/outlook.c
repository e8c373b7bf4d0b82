#include "analysis/advice/outlook.h"
#include "analysis/advice/proposals.h"
#include "analysis/replay/path.h"
#include "analysis/summary.h"
#include "base/numbers.h"

enum { TOP_KERNELS = 5 };

static int64_t path_ns(const struct gw_path *path, const char *kernel)
{
    GW_EACH(row, path->rows)
        if (row->kind == GW_PATH_KERNEL && row->name == kernel)
            return row->ns;
    return 0;
}

static int64_t halved_gain_ns(struct gw_analysis *analysis, gw_id launch)
{
    struct gw_edit edit = {.id = launch, .kind = GW_EDIT_HALVE};
    return gw_replay_gain_ns(analysis, &(struct gw_change){&edit, 1, 1}, 1);
}

static int by_gain(const void *left, const void *right)
{
    const struct gw_what_if *a = left, *b = right;
    return a->gain_ns != b->gain_ns ? gw_compare(b->gain_ns, a->gain_ns) : gw_compare(b->device_ns, a->device_ns);
}

static void *make(struct gw_analysis *analysis)
{
    struct gw_outlook *outlook = gw_alloc(1, sizeof *outlook);
    const struct gw_findings *findings = gw_findings(analysis);
    const struct gw_summary *summary = gw_summary(analysis);
    outlook->replayed_ns = gw_replay_baseline_ns(analysis);
    outlook->is_faithful = gw_replay_is_faithful(analysis);
    GW_EACH(finding, findings->all)
        outlook->advice_count += (*finding)->gain_ns > 0;
    outlook->advised_gain_ns = gw_advised_gain_ns(analysis);
    uint32_t replays = gw_max(2, gw_replay_allowance(analysis, TOP_KERNELS));
    GW_EACH(work, summary->kernels) {
        if (!outlook->is_faithful || !replays || outlook->what_ifs.count == TOP_KERNELS ||
            work->device_ns < gw_least_gain_ns(analysis))
            break;
        struct gw_what_if what_if = {work->name, work->site, work->device_ns, path_ns(gw_path(analysis), work->name),
                                     0};
        if (what_if.path_ns) { /* else nothing waits for it */
            what_if.gain_ns = halved_gain_ns(analysis, work->first_command);
            replays--;
        }
        GW_PUSH(outlook->what_ifs, what_if);
    }
    GW_SORT(outlook->what_ifs, by_gain);
    return outlook;
}

static void release(void *result)
{
    free(((struct gw_outlook *)result)->what_ifs.items);
    free(result);
}

const struct gw_outlook *gw_outlook(struct gw_analysis *analysis)
{
    static const struct gw_part part = {make, release};
    return gw_analysis_get(analysis, &part);
}
