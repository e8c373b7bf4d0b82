#include "analysis/breakdown.h"
#include "trace/clock.h"

#define LEAST_WAIT_NS GW_MS

static const struct gw_rule hidden_sync;

static void describe(struct gw_finding *finding, const struct gw_model *model, const struct gw_call_row *row)
{
    struct gw_words site = gw_site_words(model, row->site);
    if (row->full_queue_ns > row->hidden_ns / 2) {
        gw_string_add(&finding->message,
                      "%s at %s blocked for %s because its queue was full. The driver holds only so many commands, so "
                      "an enqueue waits until an earlier one has run.",
                      row->name, site.text, gw_duration(row->hidden_ns).text);
        gw_string_add(&finding->fix, "The device sets the pace here. Enqueue fewer, larger commands, or do the host's "
                                     "other work between batches instead of after the last.");
    } else {
        gw_string_add(&finding->message,
                      "%s at %s blocked for %s, until earlier work had finished. Nothing promises that it waits; it is "
                      "inferred from its returning when that work ended.",
                      row->name, site.text, gw_duration(row->hidden_ns).text);
        enum gw_function_kind kind = gw_call_function(model, row->first_call)->kind;
        gw_string_add(&finding->fix, "%s",
                      kind == GW_FUNCTION_RELEASE    ? "Keep the object and use it again, or release it after a wait "
                                                       "that the program needs anyway."
                      : kind == GW_FUNCTION_ALLOCATE ? "Allocate before the work is enqueued, and use the memory again."
                                                     : "Move the call to where the device is idle. For a transfer, use "
                                                       "pinned host memory.");
    }
    finding->weight_ns = row->hidden_ns;
    finding->count = row->hidden_count;
    gw_breakdown(finding, model, row);
}

static void find(struct gw_analysis *analysis, struct gw_findings *findings)
{
    const struct gw_call_rows *rows = gw_call_rows(analysis);
    GW_EACH(row, *rows) {
        if (row->hidden_ns < LEAST_WAIT_NS || row->hidden_ns < row->total_ns / 4)
            continue;
        struct gw_finding *finding = gw_finding_add(findings, analysis->model, &hidden_sync, row->first_call);
        if (finding)
            describe(finding, analysis->model, row);
    }
}

static const struct gw_rule hidden_sync = {
    "hidden-sync",
    GW_ADVICE,
    "A call that should not block waited for the device",
    "The call returned only when outstanding work ended, though no specification says that it waits. The work's time "
    "shows in this call, and the host could do nothing else meanwhile.",
    "Releasing or freeing memory while kernels run, allocating pinned memory, an asynchronous copy of pageable memory, "
    "or enqueueing onto a full queue.",
    "Make and release objects outside the busy part of the program, and use them again inside it.",
    find};
GW_REGISTER(gw_rule, hidden_sync);
