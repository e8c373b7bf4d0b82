#include "analysis/check/coverage.h"
#include "analysis/check/races.h"
#include <string.h>

/* By context: more than 1 if its commands can run side by side. Elsewhere no declaration is asked for, or needed. */
static uint32_t *count_lanes(const struct gw_model *model)
{
    uint32_t *lanes = gw_alloc(model->objects.count, sizeof *lanes);
    GW_EACH_ID(queue, model->queues)
        lanes[gw_queue_context(model, queue)] += 1 + model->queues.items[queue].out_of_order;
    return lanes;
}

static void *make(struct gw_analysis *analysis)
{
    const struct gw_model *model = analysis->model;
    const struct gw_usage *usage = &gw_check(analysis)->usage;
    struct gw_coverage *coverage = gw_alloc(1, sizeof *coverage);
    bool *used = gw_alloc(model->queues.count, sizeof *used);
    uint32_t *lanes = count_lanes(model);
    const struct gw_touch *touch = usage->touches.items;
    uint32_t touches_left = usage->touches.count;
    GW_EACH_ID(id, model->commands) {
        const struct gw_command *command = &model->commands.items[id];
        bool touches = false, undeclared = false;
        for (; touches_left && touch->command == id; touch++, touches_left--) {
            touches = true;
            undeclared |= touch->flags & GW_TOUCH_UNDECLARED;
        }
        coverage->commands += touches;
        coverage->queues += touches && !used[command->queue];
        used[command->queue] |= touches;
        coverage->undeclared_launches += undeclared && lanes[gw_queue_context(model, command->queue)] > 1;
        coverage->opaque_commands += !touches && !command->access_count && command->kind <= GW_COMMAND_FILL;
        coverage->unseen_waits += (command->flags & GW_COMMAND_UNSEEN_EDGE) != 0;
    }
    free(used);
    free(lanes);
    GW_EACH(fact, model->facts)
        coverage->unwatched_uploads += strcmp(model->functions.items[fact->function].name, "source_unwatched") == 0;
    coverage->cut_short = gw_races(analysis)->cut_short;
    return coverage;
}

const struct gw_coverage *gw_coverage(struct gw_analysis *analysis)
{
    static const struct gw_part part = {make, free};
    return gw_check(analysis) ? gw_analysis_get(analysis, &part) : NULL;
}
