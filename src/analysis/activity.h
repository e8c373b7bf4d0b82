/* What each queue and each device was doing at any moment. */
#ifndef GW_ANALYSIS_ACTIVITY_H
#define GW_ANALYSIS_ACTIVITY_H

#include "analysis/analysis.h"

struct gw_span {
    int64_t begin_ns, end_ns;
    int64_t before_ns; /* the length of all earlier spans */
};

struct gw_queue_activity {
    GW_VECTOR(gw_id) commands; /* those that do work, in the order of their enqueues */
    GW_VECTOR(gw_id) latest;   /* for each of them, the one that ends last of it and those before */
};

struct gw_device_activity {
    GW_VECTOR(struct gw_span) busy; /* sorted, and apart from each other */
};

struct gw_activity {
    struct gw_queue_activity *queues; /* by the model's ids */
    struct gw_device_activity *devices;
    uint32_t queue_count, device_count;
};

const struct gw_activity *gw_activity(struct gw_analysis *analysis);

/* How many of the queue's commands were enqueued by this call or before it. */
uint32_t gw_enqueued_count(const struct gw_model *model, const struct gw_queue_activity *queue, gw_id call);
/* How many of the queue's first commands had all ended at this time. */
uint32_t gw_ended_count(const struct gw_model *model, const struct gw_queue_activity *queue, int64_t time_ns);
/* For how much of this span the device ran some command. */
int64_t gw_busy_ns(const struct gw_device_activity *device, int64_t begin_ns, int64_t end_ns);

#endif
