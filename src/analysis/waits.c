#include "analysis/waits.h"
#include "analysis/hidden.h"
#include "base/numbers.h"

struct tally {
    const struct gw_model *model;
    struct gw_call_rows *rows;
    struct gw_map row_positions, cause_positions;
    uint32_t *counted_by; /* for each command, the row that last counted it */
    uint32_t row;         /* its position plus one */
};

static void add_cause(struct tally *tally, struct gw_call_row *row, const struct gw_piece *piece)
{
    const struct gw_command *command = &tally->model->commands.items[piece->command];
    const struct gw_call *launch = &tally->model->calls.items[command->call];
    gw_id site = gw_command_site(tally->model, piece->command);
    uint32_t *position = gw_map_at(&tally->cause_positions, gw_pair(tally->row, site), (uintptr_t)command->name);
    if (!*position)
        *position =
            1 + GW_PUSH(row->causes, (struct gw_cause){.name = command->name, .site = site, .command = piece->command});
    struct gw_cause *cause = &row->causes.items[*position - 1];
    int64_t ns = piece->end_ns - piece->begin_ns;
    cause->ns += ns;
    cause->inferred_ns += piece->inferred ? ns : 0;
    cause->estimated_ns += command->timing == GW_TIMING_ESTIMATED ? ns : 0;
    if (tally->counted_by[piece->command] != tally->row) {
        tally->counted_by[piece->command] = tally->row;
        cause->count++;
        cause->launch_ns += launch->end_ns - launch->begin_ns;
    }
}

static void add_piece(void *context, const struct gw_piece *piece)
{
    struct tally *tally = context;
    struct gw_call_row *row = &tally->rows->items[tally->row - 1];
    row->reason_ns[piece->reason] += piece->end_ns - piece->begin_ns;
    if (row->count == 1)
        row->first_reason_ns[piece->reason] += piece->end_ns - piece->begin_ns;
    if (piece->reason == GW_REASON_WAITED)
        add_cause(tally, row, piece);
}

static struct gw_call_row *row_of(struct tally *tally, gw_id id)
{
    const struct gw_model *model = tally->model;
    const struct gw_call *call = &model->calls.items[id];
    const struct gw_call_row fresh = {.name = gw_call_function(model, id)->name,
                                      .site = gw_call_site(model, id),
                                      .first_call = id,
                                      .first_ns = call->end_ns - call->begin_ns};
    uint32_t *position = gw_map_at(&tally->row_positions, (uintptr_t)fresh.name, fresh.site);
    if (!*position)
        *position = 1 + GW_PUSH(*tally->rows, fresh);
    tally->row = *position;
    return &tally->rows->items[*position - 1];
}

static void add_call(struct gw_analysis *analysis, struct tally *tally, const struct gw_hidden_waits *all, gw_id id)
{
    const struct gw_call *call = &tally->model->calls.items[id];
    const struct gw_command *own = &tally->model->commands.items[call->command];
    struct gw_hidden_waits hidden = gw_hidden_waits_of(all, id);
    struct gw_call_row *row = row_of(tally, id);
    int64_t waited_before_ns = row->reason_ns[GW_REASON_WAITED];
    row->count++;
    row->total_ns += call->end_ns - call->begin_ns;
    row->own_bytes += gw_command_is_transfer(own) ? own->size : 0;
    if (!(call->flags & GW_CALL_BLOCKS) && !hidden.count) {
        bool is_first = own->flags & GW_COMMAND_FIRST_LAUNCH;
        add_piece(tally, &(struct gw_piece){call->begin_ns, call->end_ns,
                                            is_first ? GW_REASON_FIRST_LAUNCH : GW_REASON_DRIVER, 0, false});
        return;
    }
    row->waits = true;
    gw_walk(analysis, id, add_piece, tally);
    int64_t waited_ns = row->reason_ns[GW_REASON_WAITED] - waited_before_ns;
    if (hidden.count && waited_ns && !(call->flags & GW_CALL_BLOCKS)) {
        row->hidden_count++;
        row->hidden_ns += waited_ns;
        row->full_queue_ns += hidden.items[0].kind == GW_HIDDEN_FULL_QUEUE ? waited_ns : 0;
    }
}

static int by_total(const void *left, const void *right)
{
    const struct gw_call_row *a = left, *b = right;
    return a->total_ns != b->total_ns ? gw_compare(b->total_ns, a->total_ns) : gw_compare(a->first_call, b->first_call);
}

static int by_time(const void *left, const void *right)
{
    const struct gw_cause *a = left, *b = right;
    return a->ns != b->ns ? gw_compare(b->ns, a->ns) : gw_compare(a->command, b->command);
}

static void *make(struct gw_analysis *analysis)
{
    const struct gw_model *model = analysis->model;
    const struct gw_hidden_waits *hidden = gw_hidden_waits(analysis);
    struct tally tally = {.model = model,
                          .rows = gw_alloc(1, sizeof *tally.rows),
                          .counted_by = gw_alloc(model->commands.count, sizeof *tally.counted_by)};
    GW_EACH_ID(id, model->calls)
        if (!(model->calls.items[id].flags & GW_CALL_LEFT_OUT))
            add_call(analysis, &tally, hidden, id);
    GW_SORT(*tally.rows, by_total);
    GW_EACH(row, *tally.rows)
        GW_SORT(row->causes, by_time);
    free(tally.counted_by);
    gw_map_free(&tally.row_positions);
    gw_map_free(&tally.cause_positions);
    return tally.rows;
}

static void release(void *result)
{
    struct gw_call_rows *rows = result;
    GW_EACH(row, *rows)
        free(row->causes.items);
    free(rows->items);
    free(rows);
}

const struct gw_call_rows *gw_call_rows(struct gw_analysis *analysis)
{
    static const struct gw_part part = {make, release};
    return gw_analysis_get(analysis, &part);
}
