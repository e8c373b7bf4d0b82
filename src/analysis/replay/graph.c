#include "analysis/replay/graph.h"
#include "base/numbers.h"

struct gw_ties gw_ties_of(const struct gw_ties *all, gw_id call)
{
    uint32_t first = 0, count = 0;
    GW_COUNT_LEADING(first, all->count, at, all->items[at].call < call);
    while (first + count < all->count && all->items[first + count].call == call)
        count++;
    return (struct gw_ties){count ? all->items + first : NULL, count, 0};
}

static gw_id later_command(const struct gw_model *model, gw_id held, gw_id id)
{
    return !held || model->commands.items[id].end_ns > model->commands.items[held].end_ns ? id : held;
}

gw_id gw_latest_edge(const struct gw_model *model, gw_id command)
{
    const struct gw_command *of = &model->commands.items[command];
    gw_id latest = 0;
    for (uint32_t i = 0; i < of->edge_count; i++)
        latest = later_command(model, latest, model->edges.items[of->first_edge + i].from);
    return latest;
}

gw_id gw_call_awaited_work(const struct gw_model *model, gw_id call)
{
    gw_id id = gw_call_awaited(&model->calls.items[call]);
    while (id && model->commands.items[id].kind == GW_COMMAND_JOIN)
        id = gw_latest_edge(model, id);
    return id;
}

gw_id gw_latest_hold(const struct gw_graph *graph, gw_id call)
{
    gw_id latest = gw_call_awaited(&graph->model->calls.items[call]);
    if (!(graph->marks[call] & GW_MARK_HELD))
        return latest;
    struct gw_ties holds = gw_ties_of(&graph->holds, call);
    GW_EACH(hold, holds)
        latest = later_command(graph->model, latest, hold->other);
    return latest;
}

gw_id gw_latest_link(const struct gw_graph *graph, gw_id call)
{
    const struct gw_call *calls = graph->model->calls.items;
    struct gw_ties links = gw_ties_of(&graph->links, call);
    gw_id latest = 0;
    GW_EACH(link, links)
        latest = !latest || calls[link->other].end_ns > calls[latest].end_ns ? link->other : latest;
    return latest;
}

static void *make(struct gw_analysis *analysis)
{
    const struct gw_model *model = analysis->model;
    struct gw_graph *graph = gw_alloc(1, sizeof *graph);
    *graph = (struct gw_graph){.model = model,
                               .paces = gw_alloc(model->devices.count, sizeof *graph->paces),
                               .first_calls = gw_alloc(model->threads.count, sizeof *graph->first_calls),
                               .next_calls = gw_alloc(model->calls.count, sizeof *graph->next_calls),
                               .marks = gw_alloc(model->calls.count, sizeof *graph->marks),
                               .bounds = gw_alloc(model->commands.count, sizeof *graph->bounds),
                               .rivals = gw_alloc(model->commands.count, sizeof *graph->rivals)};
    gw_graph_add_threads(graph, analysis);
    gw_graph_add_devices(graph);
    return graph;
}

static void release(void *result)
{
    struct gw_graph *graph = result;
    void *arrays[] = {graph->paces,  graph->first_calls, graph->next_calls,  graph->marks,     graph->bounds,
                      graph->rivals, graph->holds.items, graph->links.items, graph->sets.items};
    for (size_t i = 0; i < GW_LENGTH(arrays); i++)
        free(arrays[i]);
    free(graph);
}

const struct gw_graph *gw_graph(struct gw_analysis *analysis)
{
    static const struct gw_part part = {make, release};
    return gw_analysis_get(analysis, &part);
}
