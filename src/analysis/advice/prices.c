#include "analysis/advice/prices.h"
#include "analysis/replay/graph.h"
#include "base/numbers.h"
#include "devices/baseline.h"
#include "trace/clock.h"

/* Assumed, not measured: the kernel locks pinned memory page by page, at about this many bytes a nanosecond. */
#define PINNING_RATE 2.0
/* A smaller transfer says more about the fixed cost than about the rate. */
enum { SAMPLE_BYTES = 1 << 20 };

struct total {
    double size_bytes, ns;
};

static struct gw_rates rates_from(const struct gw_bandwidth *bandwidth)
{
    return (struct gw_rates){bandwidth->pinned_bytes_per_s / GW_SECOND, bandwidth->pageable_bytes_per_s / GW_SECOND,
                             bandwidth->map_bytes_per_s / GW_SECOND, false};
}

static void load_measured(const struct gw_device *device, struct gw_prices *prices)
{
    struct gw_baseline baseline;
    prices->zero_copy = device->zero_copy;
    if (device->zero_copy || !device->name || !gw_baseline_load(device->api, device->name, &baseline))
        return;
    *prices = (struct gw_prices){baseline.zero_copy, baseline.transfer_ns, rates_from(&baseline.upload),
                                 rates_from(&baseline.download)};
}

/* A bus is about as fast one way as the other, so either direction stands in for one that was never measured. */
static void learn(struct gw_rates *rates, struct total own, struct total opposite)
{
    struct total total = own.ns > 0 || rates->pinned > 0 ? own : opposite;
    if (total.ns <= 0)
        return;
    rates->pinned = total.size_bytes / total.ns;
    rates->pinned_from_trace = true;
}

static void *make(struct gw_analysis *analysis)
{
    const struct gw_model *model = analysis->model;
    struct gw_prices *prices = gw_alloc(model->devices.count, sizeof *prices);
    struct total(*totals)[2] = gw_alloc(model->devices.count, sizeof *totals);
    GW_EACH(command, model->commands) {
        if ((command->kind != GW_COMMAND_UPLOAD && command->kind != GW_COMMAND_DOWNLOAD) ||
            !(command->flags & GW_COMMAND_PINNED) || command->timing != GW_TIMING_MEASURED ||
            command->size < SAMPLE_BYTES)
            continue;
        struct total *total = &totals[model->queues.items[command->queue].device][command->kind == GW_COMMAND_DOWNLOAD];
        total->size_bytes += (double)command->size;
        total->ns += (double)(command->end_ns - command->start_ns);
    }
    GW_EACH_ID(id, model->devices) {
        load_measured(&model->devices.items[id], &prices[id]);
        learn(&prices[id].upload, totals[id][0], totals[id][1]);
        learn(&prices[id].download, totals[id][1], totals[id][0]);
    }
    free(totals);
    return prices;
}

const struct gw_prices *gw_prices(struct gw_analysis *analysis)
{
    static const struct gw_part part = {make, free};
    return gw_analysis_get(analysis, &part);
}

const struct gw_rates *gw_rates_of(struct gw_analysis *analysis, gw_id command)
{
    const struct gw_prices *prices = &gw_prices(analysis)[gw_command_device(analysis->model, command)];
    return analysis->model->commands.items[command].kind == GW_COMMAND_UPLOAD ? &prices->upload : &prices->download;
}

bool gw_is_pageable(struct gw_analysis *analysis, gw_id command)
{
    const struct gw_command *of = &analysis->model->commands.items[command];
    return gw_command_is_host_copy(of) && !(of->flags & GW_COMMAND_PINNED) && of->size > GW_SMALL_TRANSFER_BYTES &&
           of->timing != GW_TIMING_UNKNOWN &&
           !gw_prices(analysis)[gw_command_device(analysis->model, command)].zero_copy;
}

int64_t gw_transfer_cost_ns(const struct gw_model *model, gw_id command)
{
    const struct gw_command *of = &model->commands.items[command];
    const struct gw_call *call = &model->calls.items[of->call];
    int64_t ready_ns = gw_max(call->begin_ns, model->commands.items[gw_latest_edge(model, command)].end_ns);
    return gw_max(0, gw_max(call->end_ns, of->end_ns) - gw_min(ready_ns, of->start_ns));
}

bool gw_edit_pin(struct gw_analysis *analysis, struct gw_change *change, struct gw_pinning *pinning, gw_id command)
{
    const struct gw_command *of = &analysis->model->commands.items[command];
    const struct gw_call *call = &analysis->model->calls.items[of->call];
    double rate = gw_rates_of(analysis, command)->pinned;
    if (rate <= 0)
        return false;
    double pinned_ns = (double)of->size / rate;
    if (pinned_ns >= (double)gw_transfer_cost_ns(analysis->model, command))
        return true;
    gw_edit(change, GW_EDIT_SHORTEN, command, of->end_ns - of->start_ns - (int64_t)pinned_ns);
    gw_edit(change, GW_EDIT_PROMPT, command, 0);
    gw_edit(change, GW_EDIT_QUICK_CALL, of->call, 0);
    /* With nowhere to stage it, a blocking call lasts until the data has landed, and any other returns at once. */
    if (!(call->flags & GW_CALL_BLOCKS))
        gw_edit(change, GW_EDIT_NO_WAIT, of->call, 0);
    else if (call->awaited != command)
        gw_edit_also_wait(change, of->call, command, 0);
    GW_PUSH(*pinning, (struct gw_host_range){of->host_address, of->host_address + of->size});
    return true;
}

static int by_begin(const void *left, const void *right)
{
    uint64_t a = ((const struct gw_host_range *)left)->begin, b = ((const struct gw_host_range *)right)->begin;
    return (a > b) - (a < b);
}

int64_t gw_pinning_cost_ns(struct gw_pinning *pinning)
{
    const double most_ns = 1e18;
    uint64_t reached = 0;
    double ns = 0;
    GW_SORT(*pinning, by_begin);
    GW_EACH(range, *pinning) {
        if (range->end <= reached || range->end < range->begin)
            continue;
        ns += (double)(range->end - (range->begin > reached ? range->begin : reached)) / PINNING_RATE;
        reached = range->end;
    }
    return (int64_t)(ns < most_ns ? ns : most_ns);
}
