#include "analysis/advice/proposals.h"
#include "analysis/replay/graph.h"
#include "analysis/replay/path.h"
#include "base/numbers.h"
#include "model/dialect.h"

enum { MOST_TRIED = 12, MOST_NAMED = 3 };

/* The advice that was given. */
struct ledger {
    GW_VECTOR(struct gw_change) changes;
    int64_t cost_ns, best_gain_ns;
};

static void *make_ledger(struct gw_analysis *analysis)
{
    (void)analysis;
    return gw_alloc(1, sizeof(struct ledger));
}

static void free_ledger(void *result)
{
    struct ledger *ledger = result;
    GW_EACH(change, ledger->changes)
        free(change->items);
    free(ledger->changes.items);
    free(ledger);
}

static struct ledger *ledger_of(struct gw_analysis *analysis)
{
    static const struct gw_part part = {make_ledger, free_ledger};
    return gw_analysis_get(analysis, &part);
}

int64_t gw_least_gain_ns(struct gw_analysis *analysis)
{
    return gw_path(analysis)->total_ns / 100 + 1;
}

struct gw_proposal *gw_proposal_at(struct gw_proposals *proposals, const struct gw_model *model, gw_id call)
{
    uint32_t *position = gw_map_at(&proposals->positions, gw_call_site(model, call), 0);
    if (!*position)
        *position = 1 + GW_PUSH(*proposals, (struct gw_proposal){.call = call});
    return &proposals->items[*position - 1];
}

/* A CPU device's worker often takes the core of the thread that woke it. The wait then begins early, in the enqueue or
 * the flush, and goes with it: a worker that is kept busy is not woken. */
static void add_lost_core(struct gw_analysis *analysis, struct gw_proposal *proposal, gw_id wait, gw_id awaited)
{
    enum { REACH = 4 };
    const struct gw_model *model = analysis->model;
    gw_id id = model->commands.items[awaited].call;
    const struct gw_command *command = &model->commands.items[awaited];
    for (int i = 0; i < REACH && id && id < wait; i++, id = gw_graph(analysis)->next_calls[id]) {
        const struct gw_call *call = &model->calls.items[id];
        int64_t ns = call->end_ns - call->begin_ns;
        int64_t shared_ns = gw_min(call->end_ns, command->end_ns) - gw_max(call->begin_ns, command->start_ns);
        if (shared_ns <= ns / 2 || (call->flags & GW_CALL_BLOCKS) ||
            (id != command->call && gw_call_function(model, id)->kind != GW_FUNCTION_FLUSH))
            continue;
        proposal->bound_ns += ns;
        gw_edit(&proposal->change, call->command ? GW_EDIT_QUICK_CALL : GW_EDIT_DROP_CALL, id, 0);
    }
}

/* A timed launch on an idle GPU is stamped as started while its enqueue is still under way. The launches that were
 * estimated from it inherit that, though they would not take so long back to back. */
static void discount_tracing(const struct gw_model *model, struct gw_proposal *proposal, gw_id wait, gw_id awaited)
{
    const struct gw_dialect *dialect = gw_call_dialect(model, wait);
    const struct gw_command *command = &model->commands.items[awaited];
    int64_t early_ns = gw_min(
        model->calls.items[command->call].end_ns - command->start_ns,
        gw_min(dialect->traced_estimate_ns - command->timing_cost_ns, (command->end_ns - command->start_ns) / 2));
    proposal->cost_ns +=
        gw_min(dialect->traced_wait_ns, (model->calls.items[wait].end_ns - model->calls.items[wait].begin_ns) / 2);
    if (command->timing == GW_TIMING_ESTIMATED && gw_command_is_launch(command) && early_ns > 0)
        gw_edit(&proposal->change, GW_EDIT_SHORTEN, awaited, early_ns);
}

void gw_propose_no_wait(struct gw_analysis *analysis, struct gw_proposal *proposal, gw_id call)
{
    proposal->count++;
    proposal->bound_ns += analysis->model->calls.items[call].end_ns - analysis->model->calls.items[call].begin_ns;
    gw_edit(&proposal->change, GW_EDIT_NO_WAIT, call, 0);
    const struct gw_model *model = analysis->model;
    gw_id awaited = gw_call_awaited_work(model, call);
    if (model->commands.items[awaited].timing == GW_TIMING_UNKNOWN)
        return;
    if (model->devices.items[gw_command_device(model, awaited)].is_cpu)
        add_lost_core(analysis, proposal, call, awaited);
    else
        discount_tracing(model, proposal, call, awaited);
}

static int by_bound(const void *left, const void *right)
{
    const struct gw_proposal *a = left, *b = right;
    return a->bound_ns != b->bound_ns ? gw_compare(b->bound_ns, a->bound_ns) : gw_compare(a->call, b->call);
}

/* One that happens once and touches next to no time cannot be what another depends on. */
static bool could_matter(const struct gw_proposal *proposal, int64_t least_ns)
{
    return proposal->change.count && proposal->cost_ns <= proposal->bound_ns &&
           (proposal->count > 1 || proposal->bound_ns >= least_ns / 10);
}

/* -1 if there are not several. */
static int64_t joint_gain_ns(struct gw_analysis *analysis, const struct gw_proposals *proposals, int64_t least_ns)
{
    GW_VECTOR(struct gw_change) changes = {0};
    int64_t cost_ns = 0;
    GW_EACH(proposal, *proposals) {
        if (!could_matter(proposal, least_ns))
            continue;
        GW_PUSH(changes, proposal->change);
        cost_ns += proposal->cost_ns;
    }
    int64_t gain_ns =
        changes.count > 1 ? gw_max(0, gw_replay_gain_ns(analysis, changes.items, changes.count) - cost_ns) : -1;
    free(changes.items);
    return gain_ns;
}

static void merge(struct gw_proposals *proposals, int64_t gain_ns, int64_t least_ns)
{
    struct gw_proposal *best = NULL;
    GW_EACH(proposal, *proposals)
        if (could_matter(proposal, least_ns) && (!best || proposal->gain_ns > best->gain_ns))
            best = proposal;
    if (!best)
        return;
    GW_EACH(proposal, *proposals) {
        if (proposal == best || !could_matter(proposal, least_ns))
            continue;
        GW_EACH(edit, proposal->change)
            GW_PUSH(best->change, *edit);
        GW_PUSH(best->partners, proposal->call);
        best->cost_ns += proposal->cost_ns;
        proposal->gain_ns = 0;
    }
    best->gain_ns = gain_ns;
}

void gw_proposals_price(struct gw_analysis *analysis, struct gw_proposals *proposals)
{
    int64_t least_ns = gw_least_gain_ns(analysis), bound_ns = 0, apart_ns = 0;
    GW_SORT(*proposals, by_bound);
    GW_EACH(proposal, *proposals)
        bound_ns += proposal->change.count ? gw_max(0, proposal->bound_ns - proposal->cost_ns) : 0;
    int64_t joint_ns = bound_ns < least_ns ? 0 : joint_gain_ns(analysis, proposals, least_ns);
    if (joint_ns >= 0 && joint_ns < least_ns)
        return;
    uint32_t left = gw_replay_allowance(analysis, MOST_TRIED);
    GW_EACH(proposal, *proposals) {
        if (!left || !proposal->change.count || proposal->bound_ns - proposal->cost_ns < least_ns)
            continue;
        left--;
        int64_t gain_ns = gw_replay_gain_ns(analysis, &proposal->change, 1) - proposal->cost_ns;
        proposal->gain_ns = gain_ns >= least_ns ? gain_ns : 0;
        apart_ns += proposal->gain_ns;
    }
    if (joint_ns - apart_ns >= gw_max(least_ns, joint_ns / 5))
        merge(proposals, joint_ns, least_ns);
}

void gw_proposals_free(struct gw_proposals *proposals)
{
    GW_EACH(proposal, *proposals) {
        free(proposal->change.items);
        free(proposal->partners.items);
    }
    free(proposals->items);
    gw_map_free(&proposals->positions);
}

struct gw_finding *gw_advise(struct gw_analysis *analysis, struct gw_findings *findings, const struct gw_rule *rule,
                             struct gw_proposal *proposal)
{
    struct gw_finding *finding =
        proposal->gain_ns ? gw_finding_add(findings, analysis->model, rule, proposal->call) : NULL;
    if (!finding)
        return NULL;
    finding->gain_ns = proposal->gain_ns;
    finding->count = proposal->count;
    GW_EACH(partner, proposal->partners)
        gw_finding_relate(finding, analysis->model, "change too", *partner);
    struct ledger *ledger = ledger_of(analysis);
    GW_PUSH(ledger->changes, proposal->change);
    ledger->cost_ns += proposal->cost_ns;
    ledger->best_gain_ns = gw_max(ledger->best_gain_ns, proposal->gain_ns);
    proposal->change = (struct gw_change){0};
    return finding;
}

void gw_say_partners(struct gw_string *text, const struct gw_model *model, const struct gw_proposal *proposal)
{
    uint32_t count = proposal->partners.count, named = gw_min(count, MOST_NAMED);
    for (uint32_t i = 0; i < named; i++)
        gw_string_add(text, "%s%s",
                      i == 0           ? " The gain takes the same change at "
                      : i + 1 == count ? " and "
                                       : ", ",
                      gw_site_words(model, gw_call_site(model, proposal->partners.items[i])).text);
    if (count > named)
        gw_string_add(text, " and %s", gw_counted(count - named, "other line").text);
    gw_string_add(text, "%s", count ? "." : "");
}

int64_t gw_advised_gain_ns(struct gw_analysis *analysis)
{
    const struct ledger *ledger = ledger_of(analysis);
    if (ledger->changes.count < 2)
        return ledger->best_gain_ns;
    return gw_max(ledger->best_gain_ns,
                  gw_replay_gain_ns(analysis, ledger->changes.items, ledger->changes.count) - ledger->cost_ns);
}
