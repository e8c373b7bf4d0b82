/* A simulation. Threads run ahead until they need a command whose end is not yet known; commands take their engines in
 * the order in which they become ready. Each keeps the delay that it had after whatever held it up in the recording,
 * and has at most the device's usual delay after everything else. */
#include "analysis/replay/replay.h"
#include "analysis/replay/graph.h"
#include "base/heap.h"
#include "base/numbers.h"
#include "trace/clock.h"

/* A wait that returns later than this after its command was spent on something that the trace does not show. */
#define LONGEST_WAKE_NS (300 * GW_US)
#define LONGEST_CPU_WAKE_NS (8 * GW_MS)
/* A start this late is the driver's work on the command, which no amount of queueing ahead hides. */
#define LONGEST_LAUNCH_NS (10 * GW_MS)
#define IS_THREAD 0x80000000U
#define EDITED(kind) (1U << (kind))

struct command {
    int64_t time_ns;      /* when it was enqueued, then when it was ready, and last its end */
    uint32_t waiter;      /* the first of those that wait for it: a command, or IS_THREAD and a thread */
    uint32_t next_waiter; /* in the list that this one is in */
};

struct thread {
    gw_id call;
    bool has_begun;
    int64_t now_ns, recorded_ns; /* when its last call returned, in the replay and in the recording */
    uint32_t next_waiter;
};

struct replay {
    const struct gw_graph *graph;
    const struct gw_model *model;
    enum gw_turn_order order;
    uint8_t *call_edits, *command_edits; /* EDITED bits */
    int64_t *saved_ns;                   /* by command */
    struct gw_change amounts;            /* the edits of calls that have an amount, sorted by call */
    struct command *commands;
    bool *is_over;
    uint32_t *edges_over; /* for a command with many edges, how many are known to be over */
    struct thread *threads;
    int64_t (*engines)[GW_ENGINE_COUNT][GW_MAX_SLOTS]; /* by device: when each slot is free */
    struct gw_heap ready;
    GW_VECTOR(uint32_t) woken;
    struct gw_map returns; /* from a followed call to its place in `return_times` */
    GW_VECTOR(int64_t) return_times;
    GW_VECTOR(gw_id) linked_threads; /* that wait for another thread's call */
};

static int by_id(const void *left, const void *right)
{
    return gw_compare(((const struct gw_edit *)left)->id, ((const struct gw_edit *)right)->id);
}

static void apply(struct replay *replay, const struct gw_change *change)
{
    GW_EACH(edit, *change) {
        *(edit->kind < GW_EDIT_SHORTEN ? &replay->call_edits[edit->id] : &replay->command_edits[edit->id]) |=
            EDITED(edit->kind);
        if (edit->kind == GW_EDIT_SHORTEN && llabs(edit->ns) > llabs(replay->saved_ns[edit->id]))
            replay->saved_ns[edit->id] = edit->ns;
        if (edit->kind < GW_EDIT_SHORTEN && (edit->ns || edit->other))
            GW_PUSH(replay->amounts, *edit);
    }
}

static struct gw_change amounts_of(const struct replay *replay, gw_id call)
{
    const struct gw_change *all = &replay->amounts;
    uint32_t first = 0, count = 0;
    GW_COUNT_LEADING(first, all->count, at, all->items[at].id < call);
    while (first + count < all->count && all->items[first + count].id == call)
        count++;
    return (struct gw_change){count ? all->items + first : NULL, count, 0};
}

static int64_t amount_ns(const struct replay *replay, gw_id call, enum gw_edit_kind kind)
{
    int64_t ns = 0;
    struct gw_change amounts =
        replay->call_edits[call] & EDITED(kind) ? amounts_of(replay, call) : (struct gw_change){0};
    GW_EACH(edit, amounts)
        ns += edit->kind == kind ? edit->ns : 0;
    return ns;
}

static void end_command(struct replay *replay, gw_id id, int64_t end_ns)
{
    replay->commands[id].time_ns = end_ns;
    replay->is_over[id] = true;
    for (uint32_t waiter = replay->commands[id].waiter; waiter;) {
        GW_PUSH(replay->woken, waiter);
        waiter = waiter & IS_THREAD ? replay->threads[waiter & ~IS_THREAD].next_waiter
                                    : replay->commands[waiter].next_waiter;
    }
}

/* True if the command is over. If not, the waiter is woken when it is. */
static bool await(struct replay *replay, uint32_t waiter, gw_id id)
{
    if (replay->is_over[id])
        return true;
    *(waiter & IS_THREAD ? &replay->threads[waiter & ~IS_THREAD].next_waiter : &replay->commands[waiter].next_waiter) =
        replay->commands[id].waiter;
    replay->commands[id].waiter = waiter;
    return false;
}

static bool is_dropped(const struct replay *replay, const struct gw_command *command)
{
    return command->kind != GW_COMMAND_JOIN && (replay->call_edits[command->call] & EDITED(GW_EDIT_DROP_CALL));
}

/* When the command could start if its engine were free. `edges_ns` is when the last of its edges is over. */
static int64_t ready_ns(const struct replay *replay, gw_id id, int64_t enqueued_ns, int64_t edges_ns,
                        int64_t recorded_edges_ns)
{
    const struct gw_model *model = replay->model;
    const struct gw_command *command = &model->commands.items[id];
    const struct gw_pace *pace = &replay->graph->paces[gw_command_device(model, id)];
    if (is_dropped(replay, command))
        return gw_max(enqueued_ns, edges_ns);
    enum gw_bound bound =
        replay->command_edits[id] & EDITED(GW_EDIT_PROMPT) ? GW_BOUND_ENGINE : replay->graph->bounds[id];
    bool is_work = gw_command_is_work(command);
    int64_t launch_ns = command->start_ns - model->calls.items[command->call].begin_ns;
    int64_t gap_ns = command->start_ns - recorded_edges_ns, usual_gap_ns = is_work ? pace->gap_ns : 0;
    if (bound != GW_BOUND_ENQUEUE)
        launch_ns = gw_min(launch_ns, is_work ? pace->launch_ns : 0);
    else if (!gw_command_is_launch(command) || (command->flags & GW_COMMAND_FIRST_LAUNCH) ||
             launch_ns > LONGEST_LAUNCH_NS)
        usual_gap_ns += gw_max(0, launch_ns - pace->launch_ns);
    if (bound != GW_BOUND_EDGE)
        gap_ns = gw_min(gap_ns, usual_gap_ns);
    return gw_max(enqueued_ns + launch_ns, edges_ns ? edges_ns + gap_ns : 0);
}

static int64_t duration_ns(const struct replay *replay, gw_id id)
{
    const struct gw_command *command = &replay->model->commands.items[id];
    int64_t saved_ns = replay->command_edits[id] & EDITED(GW_EDIT_SHORTEN) ? replay->saved_ns[id] : 0;
    return is_dropped(replay, command) ? 0 : gw_max(0, command->end_ns - command->start_ns - saved_ns);
}

static void advance_command(struct replay *replay, gw_id id)
{
    const struct gw_model *model = replay->model;
    const struct gw_command *command = &model->commands.items[id];
    const struct gw_edge *edges = model->edges.items + command->first_edge;
    bool is_unchained = replay->command_edits[id] & EDITED(GW_EDIT_UNCHAIN), has_many = command->edge_count > 2;
    if (command->kind == GW_COMMAND_USER_EVENT && replay->graph->rivals[id])
        return;
    for (uint32_t i = has_many ? replay->edges_over[id] : 0; i < command->edge_count; i++) {
        if ((is_unchained && edges[i].kind == GW_EDGE_QUEUE) || await(replay, id, edges[i].from))
            continue;
        if (has_many)
            replay->edges_over[id] = i;
        return;
    }
    int64_t edges_ns = 0, recorded_ns = 0;
    for (uint32_t i = 0; i < command->edge_count; i++) {
        if (!is_unchained || edges[i].kind != GW_EDGE_QUEUE)
            edges_ns = gw_max(edges_ns, replay->commands[edges[i].from].time_ns);
        recorded_ns = gw_max(recorded_ns, model->commands.items[edges[i].from].end_ns);
    }
    int64_t start_ns = ready_ns(replay, id, replay->commands[id].time_ns, edges_ns, recorded_ns);
    if (gw_engine_of(model, id) == GW_ENGINE_NONE || is_dropped(replay, command)) {
        end_command(replay, id, start_ns + duration_ns(replay, id));
        return;
    }
    replay->commands[id].time_ns = start_ns;
    if (replay->order == GW_TURNS_AS_RECORDED && replay->graph->bounds[id] == GW_BOUND_ENGINE)
        start_ns += command->start_ns -
                    ready_ns(replay, id, model->calls.items[command->call].begin_ns, recorded_ns, recorded_ns);
    gw_heap_push(&replay->ready, start_ns, id);
}

static void run_on_engine(struct replay *replay, gw_id id)
{
    const struct gw_model *model = replay->model;
    gw_id device = gw_command_device(model, id), rival = replay->graph->rivals[id];
    const struct gw_pace *pace = &replay->graph->paces[device];
    enum gw_engine engine = gw_engine_of(model, id);
    int64_t *slots = replay->engines[device][engine], *slot = slots;
    for (uint32_t i = 1; i < pace->slots[engine]; i++)
        slot = slots[i] < *slot ? &slots[i] : slot;
    int64_t gap_ns = rival ? model->commands.items[id].start_ns - model->commands.items[rival].end_ns : 0;
    if (replay->graph->bounds[id] != GW_BOUND_ENGINE)
        gap_ns = gw_min(gap_ns, pace->gap_ns);
    int64_t end_ns = gw_max(replay->commands[id].time_ns, *slot ? *slot + gap_ns : 0) + duration_ns(replay, id);
    *slot = gw_max(*slot, end_ns);
    end_command(replay, id, end_ns);
}

/* When the thread's next call begins, or -1 if that depends on a call of another thread that is still to come. */
static int64_t begin_ns(struct replay *replay, const struct thread *thread)
{
    const struct gw_graph *graph = replay->graph;
    const struct gw_call *calls = replay->model->calls.items;
    gw_id id = thread->call;
    int64_t after_ns = thread->now_ns, host_ns = calls[id].begin_ns - thread->recorded_ns;
    if (graph->marks[id] & GW_MARK_NESTED)
        return gw_max(0, after_ns + host_ns);
    if (graph->marks[id] & GW_MARK_LINKED) {
        struct gw_ties links = gw_ties_of(&graph->links, id);
        GW_EACH(link, links) {
            uint32_t position = gw_map_get(&replay->returns, link->other, 0);
            if (!position)
                return -1;
            after_ns = gw_max(after_ns, replay->return_times.items[position - 1]);
        }
        host_ns = calls[id].begin_ns - calls[gw_latest_link(graph, id)].end_ns;
    }
    if (graph->marks[id] & GW_MARK_ELASTIC)
        return after_ns;
    return after_ns + gw_max(0, host_ns - amount_ns(replay, id, GW_EDIT_SHORTEN_HOST));
}

/* The call's time after `hold`, the last thing that it waited for. Negative where clocks disagree. */
static int64_t own_cost_ns(const struct replay *replay, gw_id id, gw_id hold)
{
    const struct gw_model *model = replay->model;
    const struct gw_call *call = &model->calls.items[id];
    int64_t held_ns = model->commands.items[hold].end_ns;
    int64_t cost_ns = call->end_ns - gw_max(call->begin_ns, held_ns);
    unsigned edits = replay->call_edits[id];
    if (replay->graph->marks[id] & GW_MARK_ELASTIC)
        cost_ns = hold ? call->end_ns - held_ns : 0;
    if (!edits)
        return cost_ns;
    if (edits & EDITED(GW_EDIT_DROP_CALL))
        return amount_ns(replay, id, GW_EDIT_DROP_CALL);
    gw_id about = call->command ? call->command : hold;
    gw_id device = gw_command_device(model, model->commands.items[about].queue ? about : gw_latest_edge(model, about));
    const struct gw_pace *pace = &replay->graph->paces[device];
    bool waits = hold && !(edits & EDITED(GW_EDIT_NO_WAIT));
    if (edits & EDITED(GW_EDIT_QUICK_CALL))
        cost_ns = gw_min(cost_ns, waits ? pace->wake_ns : pace->enqueue_ns);
    if (hold && !waits && gw_call_function(model, id)->kind == GW_FUNCTION_WAIT)
        cost_ns -= model->devices.items[device].is_cpu ? LONGEST_CPU_WAKE_NS : LONGEST_WAKE_NS;
    else if (hold && !waits && call->command)
        cost_ns = gw_max(cost_ns - pace->wake_ns, pace->enqueue_ns);
    return waits ? cost_ns : gw_max(0, cost_ns);
}

/* False if the thread has to wait. Else raises `time_ns` to the command's end. */
static bool pass(struct replay *replay, gw_id thread, gw_id command, int64_t *time_ns)
{
    if (command && !await(replay, IS_THREAD | thread, command))
        return false;
    *time_ns = gw_max(*time_ns, replay->commands[command].time_ns);
    return true;
}

/* When the thread's call returns, or -1 if that is not yet known. */
static int64_t return_ns(struct replay *replay, gw_id thread)
{
    const struct gw_graph *graph = replay->graph;
    gw_id id = replay->threads[thread].call;
    unsigned edits = replay->call_edits[id];
    int64_t time_ns = replay->threads[thread].now_ns;
    if (!(edits & (EDITED(GW_EDIT_NO_WAIT) | EDITED(GW_EDIT_DROP_CALL)))) {
        if (!pass(replay, thread, gw_call_awaited(&replay->model->calls.items[id]), &time_ns))
            return -1;
        struct gw_ties holds = graph->marks[id] & GW_MARK_HELD ? gw_ties_of(&graph->holds, id) : (struct gw_ties){0};
        GW_EACH(hold, holds)
            if (!pass(replay, thread, hold->other, &time_ns))
                return -1;
    }
    struct gw_change amounts = edits & EDITED(GW_EDIT_ALSO_WAIT) ? amounts_of(replay, id) : (struct gw_change){0};
    GW_EACH(edit, amounts)
        if (!pass(replay, thread, edit->other, &time_ns))
            return -1;
    time_ns += own_cost_ns(replay, id, gw_latest_hold(graph, id)) + amount_ns(replay, id, GW_EDIT_ALSO_WAIT);
    return gw_max(time_ns, replay->threads[thread].now_ns);
}

/* A call makes its command and then, if it waits for several, a join. Some make a run of commands. */
static void enqueue(struct replay *replay, gw_id call, int64_t time_ns)
{
    const struct gw_model *model = replay->model;
    const struct gw_call *of = &model->calls.items[call];
    gw_id first = of->command ? of->command : of->awaited;
    while (first > 1 && model->commands.items[first - 1].call == call)
        first--;
    for (gw_id id = first; id && id < model->commands.count && model->commands.items[id].call == call; id++) {
        replay->commands[id].time_ns = time_ns;
        advance_command(replay, id);
    }
    if (replay->graph->marks[call] & GW_MARK_SETS)
        end_command(replay, gw_ties_of(&replay->graph->sets, call).items->other, time_ns);
}

static void publish_return(struct replay *replay, gw_id call, int64_t time_ns)
{
    *gw_map_at(&replay->returns, call, 0) = 1 + GW_PUSH(replay->return_times, time_ns);
    GW_EACH(thread, replay->linked_threads)
        GW_PUSH(replay->woken, IS_THREAD | *thread);
    replay->linked_threads.count = 0;
}

static void advance_thread(struct replay *replay, gw_id id)
{
    const struct gw_graph *graph = replay->graph;
    for (struct thread *thread = &replay->threads[id]; thread->call; thread->call = graph->next_calls[thread->call]) {
        if (!thread->has_begun) {
            int64_t time_ns = begin_ns(replay, thread);
            if (time_ns < 0) {
                GW_PUSH(replay->linked_threads, id);
                return;
            }
            enqueue(replay, thread->call, time_ns);
            if (graph->marks[thread->call] & GW_MARK_NESTED)
                continue;
            thread->now_ns = time_ns;
            thread->has_begun = true;
        }
        int64_t time_ns = return_ns(replay, id);
        if (time_ns < 0)
            return;
        thread->now_ns = time_ns;
        thread->recorded_ns = replay->model->calls.items[thread->call].end_ns;
        thread->has_begun = false;
        if (graph->marks[thread->call] & GW_MARK_FOLLOWED)
            publish_return(replay, thread->call, time_ns);
    }
}

static int64_t simulate(struct replay *replay)
{
    const struct gw_model *model = replay->model;
    for (gw_id id = 0; id < model->threads.count; id++) {
        replay->threads[id] = (struct thread){
            .call = replay->graph->first_calls[id], .now_ns = model->run.begin_ns, .recorded_ns = model->run.begin_ns};
        GW_PUSH(replay->woken, IS_THREAD | id);
    }
    while (replay->woken.count || replay->ready.count) {
        uint32_t next = replay->woken.count ? replay->woken.items[--replay->woken.count] : 0;
        if (next & IS_THREAD) {
            advance_thread(replay, next & ~IS_THREAD);
        } else if (next) {
            advance_command(replay, next);
        } else {
            run_on_engine(replay, gw_heap_pop(&replay->ready).value);
        }
    }
    int64_t last_ns = model->run.begin_ns, recorded_ns = model->run.begin_ns;
    for (gw_id id = 0; id < model->threads.count; id++) {
        if (replay->threads[id].call)
            return -1;
        last_ns = gw_max(last_ns, replay->threads[id].now_ns);
        recorded_ns = gw_max(recorded_ns, replay->threads[id].recorded_ns);
    }
    return last_ns + (model->run.end_ns - recorded_ns) - model->run.begin_ns;
}

int64_t gw_replay(struct gw_analysis *analysis, enum gw_turn_order order, const struct gw_change *changes,
                  uint32_t count)
{
    const struct gw_model *model = analysis->model;
    struct replay replay = {.graph = gw_graph(analysis),
                            .model = model,
                            .order = order,
                            .call_edits = gw_alloc(model->calls.count, sizeof *replay.call_edits),
                            .command_edits = gw_alloc(model->commands.count, sizeof *replay.command_edits),
                            .saved_ns = gw_alloc(model->commands.count, sizeof *replay.saved_ns),
                            .commands = gw_alloc(model->commands.count, sizeof *replay.commands),
                            .is_over = gw_alloc(model->commands.count, sizeof *replay.is_over),
                            .edges_over = gw_alloc(model->commands.count, sizeof *replay.edges_over),
                            .threads = gw_alloc(model->threads.count, sizeof *replay.threads),
                            .engines = gw_alloc(model->devices.count, sizeof *replay.engines)};
    for (uint32_t i = 0; i < count; i++)
        apply(&replay, &changes[i]);
    GW_SORT(replay.amounts, by_id);
    int64_t wall_ns = simulate(&replay);
    void *arrays[] = {replay.call_edits,
                      replay.command_edits,
                      replay.saved_ns,
                      replay.commands,
                      replay.is_over,
                      replay.edges_over,
                      replay.threads,
                      replay.engines,
                      replay.amounts.items,
                      replay.ready.items,
                      replay.return_times.items,
                      replay.linked_threads.items,
                      replay.woken.items};
    for (size_t i = 0; i < GW_LENGTH(arrays); i++)
        free(arrays[i]);
    gw_map_free(&replay.returns);
    return wall_ns;
}
