/* Totals of the run: the devices' work by line and by kernel, the host's time by purpose, and each device's load. */
#ifndef GW_ANALYSIS_SUMMARY_H
#define GW_ANALYSIS_SUMMARY_H

#include "analysis/analysis.h"

/* Commands of one name, or of one name and site. */
struct gw_work {
    const char *name;
    gw_id site; /* of the first, where sites are merged */
    gw_id first_command;
    enum gw_command_kind kind;
    uint64_t count, estimated_count, untimed_count;
    uint64_t size_bytes, timed_bytes; /* of transfers: all, and those with a duration */
    int64_t device_ns, inferred_ns, first_ns;
    int64_t launch_ns, first_launch_ns; /* the host's time in the enqueue calls that did not wait */
    uint64_t launch_count;
    int64_t staging_ns; /* the driver's copying of pageable memory that its timestamps leave out */
    int64_t waited_ns;  /* how long the host waited for them, in any call */
};

struct gw_works {
    struct gw_work *items; /* most device time first */
    uint32_t count, capacity;
};

/* What the host's time in calls went to, summed over threads. */
enum gw_purpose {
    GW_PURPOSE_START,
    GW_PURPOSE_BUILD,
    GW_PURPOSE_FIRST_LAUNCH,
    GW_PURPOSE_ALLOCATE,
    GW_PURPOSE_RELEASE,
    GW_PURPOSE_WAIT,
    GW_PURPOSE_CALLS,
    GW_PURPOSE_COUNT
};

struct gw_device_load {
    gw_id device;
    uint64_t command_count;
    int64_t busy_ns, kernel_ns, transfer_ns;
    int64_t span_ns; /* from its first command's start to its last one's end */
};

struct gw_summary {
    int64_t wall_ns;
    uint64_t call_count, command_count, estimated_count, untimed_count;
    bool complete;           /* nothing is known to be missing */
    bool has_lines;          /* some call has a source line */
    struct gw_works lines;   /* all work, by name and site */
    struct gw_works kernels; /* by name */
    struct gw_works moves;   /* transfers, by direction */
    int64_t purpose_ns[GW_PURPOSE_COUNT];
    GW_VECTOR(struct gw_device_load) devices; /* those that were given work */
};

const struct gw_summary *gw_summary(struct gw_analysis *analysis);

/* The time before the real work: starting, building and first launches. */
static inline int64_t gw_setup_ns(const struct gw_summary *summary)
{
    return summary->purpose_ns[GW_PURPOSE_START] + summary->purpose_ns[GW_PURPOSE_BUILD] +
           summary->purpose_ns[GW_PURPOSE_FIRST_LAUNCH];
}

#endif
