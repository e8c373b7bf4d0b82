#include "analysis/summary.h"
#include "analysis/activity.h"
#include "analysis/waits.h"
#include "base/numbers.h"

struct adder {
    struct gw_analysis *analysis;
    const struct gw_model *model;
    struct gw_summary *summary;
    struct gw_map positions;
};

static struct gw_work *work_of(struct adder *adder, gw_id id, bool by_line)
{
    const struct gw_command *command = &adder->model->commands.items[id];
    struct gw_summary *summary = adder->summary;
    struct gw_works *works = by_line                         ? &summary->lines
                             : gw_command_is_launch(command) ? &summary->kernels
                                                             : &summary->moves;
    gw_id site = gw_command_site(adder->model, id);
    uint32_t *position =
        gw_map_at(&adder->positions, (uintptr_t)command->name, gw_pair(by_line ? site + 1 : 0, command->kind));
    if (!*position)
        *position =
            1 + GW_PUSH(*works, (struct gw_work){
                                    .name = command->name, .site = site, .first_command = id, .kind = command->kind});
    return &works->items[*position - 1];
}

static void add_to(struct gw_work *work, const struct gw_command *command, const struct gw_call *launch)
{
    int64_t ns = gw_command_device_ns(command);
    if (work->count++ == 0) {
        work->first_ns = ns;
        work->first_launch_ns = launch ? launch->end_ns - launch->begin_ns : 0;
    }
    work->estimated_count += command->timing == GW_TIMING_ESTIMATED || command->timing == GW_TIMING_INFERRED;
    work->untimed_count += command->timing == GW_TIMING_UNKNOWN;
    work->device_ns += ns;
    work->inferred_ns += command->timing == GW_TIMING_INFERRED ? ns : 0;
    work->launch_ns += launch ? launch->end_ns - launch->begin_ns : 0;
    work->launch_count += launch != NULL;
    if (gw_command_is_transfer(command)) {
        work->size_bytes += command->size;
        work->timed_bytes += command->timing == GW_TIMING_UNKNOWN ? 0 : command->size;
    }
}

static void add_commands(struct adder *adder)
{
    const struct gw_model *model = adder->model;
    struct gw_summary *summary = adder->summary;
    GW_EACH_ID(id, model->commands) {
        const struct gw_command *command = &model->commands.items[id];
        const struct gw_call *call = &model->calls.items[command->call];
        if (command->kind >= GW_COMMAND_USER_EVENT || (call->flags & GW_CALL_LEFT_OUT))
            continue;
        summary->command_count++;
        if (!gw_command_is_work(command))
            continue;
        summary->estimated_count += command->timing == GW_TIMING_ESTIMATED || command->timing == GW_TIMING_INFERRED;
        summary->untimed_count += command->timing == GW_TIMING_UNKNOWN;
        const struct gw_call *launch = gw_call_waits(adder->analysis, command->call) ? NULL : call;
        add_to(work_of(adder, id, true), command, launch);
        if (command->kind != GW_COMMAND_OTHER)
            add_to(work_of(adder, id, false), command, launch);
    }
}

static enum gw_purpose purpose_of(const struct gw_model *model, const struct gw_call_row *row)
{
    switch (gw_call_function(model, row->first_call)->kind) {
    case GW_FUNCTION_START:
        return GW_PURPOSE_START;
    case GW_FUNCTION_BUILD:
        return GW_PURPOSE_BUILD;
    case GW_FUNCTION_ALLOCATE:
        return GW_PURPOSE_ALLOCATE;
    case GW_FUNCTION_RELEASE:
        return GW_PURPOSE_RELEASE;
    default:
        return row->waits && !row->hidden_count ? GW_PURPOSE_WAIT : GW_PURPOSE_CALLS;
    }
}

static void add_calls(struct adder *adder)
{
    const struct gw_model *model = adder->model;
    struct gw_summary *summary = adder->summary;
    const struct gw_call_rows *rows = gw_call_rows(adder->analysis);
    GW_EACH(row, *rows) {
        int64_t waited_ns = row->reason_ns[GW_REASON_WAITED] + row->reason_ns[GW_REASON_OWN];
        summary->call_count += row->count;
        summary->has_lines |= model->sites.items[row->site].frame.file != NULL;
        summary->purpose_ns[GW_PURPOSE_WAIT] += waited_ns;
        summary->purpose_ns[GW_PURPOSE_FIRST_LAUNCH] += row->reason_ns[GW_REASON_FIRST_LAUNCH];
        summary->purpose_ns[purpose_of(model, row)] +=
            row->total_ns - waited_ns - row->reason_ns[GW_REASON_FIRST_LAUNCH];
        gw_id own = model->calls.items[row->first_call].command;
        if (row->reason_ns[GW_REASON_OWN] && gw_command_is_work(&model->commands.items[own]))
            work_of(adder, own, true)->waited_ns += row->reason_ns[GW_REASON_OWN];
        for (int by_line = 0; by_line < 2 && row->reason_ns[GW_REASON_STAGING]; by_line++)
            if (gw_command_is_transfer(&model->commands.items[own]))
                work_of(adder, own, by_line)->staging_ns += row->reason_ns[GW_REASON_STAGING];
        GW_EACH(cause, row->causes)
            work_of(adder, cause->command, true)->waited_ns += cause->ns;
    }
}

static void add_devices(struct adder *adder)
{
    const struct gw_model *model = adder->model;
    const struct gw_activity *activity = gw_activity(adder->analysis);
    struct gw_device_load *loads = gw_alloc(model->devices.count, sizeof *loads);
    struct gw_span *spans = gw_alloc(model->devices.count, sizeof *spans);
    GW_EACH_ID(id, model->commands) {
        const struct gw_command *command = &model->commands.items[id];
        if (!gw_command_is_work(command) || (model->calls.items[command->call].flags & GW_CALL_LEFT_OUT))
            continue;
        gw_id device = gw_command_device(model, id);
        spans[device].begin_ns =
            loads[device].command_count++ ? gw_min(spans[device].begin_ns, command->start_ns) : command->start_ns;
        spans[device].end_ns = gw_max(spans[device].end_ns, command->end_ns);
        *(gw_command_is_launch(command) ? &loads[device].kernel_ns : &loads[device].transfer_ns) +=
            command->end_ns - command->start_ns;
    }
    for (gw_id id = 0; id < model->devices.count; id++) {
        loads[id].device = id;
        loads[id].span_ns = spans[id].end_ns - spans[id].begin_ns;
        loads[id].busy_ns = gw_min(gw_busy_ns(&activity->devices[id], spans[id].begin_ns, spans[id].end_ns),
                                   loads[id].kernel_ns + loads[id].transfer_ns);
        if (loads[id].command_count)
            GW_PUSH(adder->summary->devices, loads[id]);
    }
    free(spans);
    free(loads);
}

static int by_device_time(const void *left, const void *right)
{
    const struct gw_work *a = left, *b = right;
    return a->device_ns != b->device_ns ? gw_compare(b->device_ns, a->device_ns)
                                        : gw_compare(a->first_command, b->first_command);
}

static void *make(struct gw_analysis *analysis)
{
    const struct gw_run *run = &analysis->model->run;
    struct gw_summary *summary = gw_alloc(1, sizeof *summary);
    struct adder adder = {analysis, analysis->model, summary, {0}};
    summary->wall_ns = run->end_ns - run->begin_ns;
    summary->complete = run->ending == GW_ENDING_EXIT && run->gaps.count == 0;
    add_commands(&adder);
    add_calls(&adder);
    add_devices(&adder);
    GW_SORT(summary->lines, by_device_time);
    GW_SORT(summary->kernels, by_device_time);
    GW_SORT(summary->moves, by_device_time);
    gw_map_free(&adder.positions);
    return summary;
}

static void release(void *result)
{
    struct gw_summary *summary = result;
    free(summary->lines.items);
    free(summary->kernels.items);
    free(summary->moves.items);
    free(summary->devices.items);
    free(summary);
}

const struct gw_summary *gw_summary(struct gw_analysis *analysis)
{
    static const struct gw_part part = {make, release};
    return gw_analysis_get(analysis, &part);
}
