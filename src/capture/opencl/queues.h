/* The program's queues. gpuwhy turns on profiling for each, and keeps that from showing in any query. */
#ifndef GW_CAPTURE_OPENCL_QUEUES_H
#define GW_CAPTURE_OPENCL_QUEUES_H

#include "capture/opencl/call.h"
#include <pthread.h>

enum { GW_CL_MAX_QUEUE_PROPERTIES = 32 };

struct gw_cl_pending;

/* Never freed, because an event can outlive its queue. A new queue at the same address takes it over. */
struct gw_cl_queue {
    _Alignas(64) cl_command_queue handle;
    struct gw_cl_queue *next_in_bucket, *next;
    _Atomic bool forced, timeable, out_of_order;
    _Atomic bool is_cpu; /* whose drivers stamp every command anyway */

    /* See switching.h. */
    _Atomic bool can_switch, is_off;
    const void *_Atomic owner;

    /* The timed commands that have not been read yet, oldest first. The lock is never held over a driver's call. */
    pthread_mutex_t lock;
    struct gw_cl_pending *first, *last;
    _Atomic uint32_t pending_count;

    /* What was enqueued since the last wait, and how long it should take. Racing threads may lose an update. */
    _Atomic bool has_work, has_wait_lists;
    _Atomic uint32_t untimed_count;
    _Atomic int64_t expected_ns;
    _Atomic int64_t last_late_ns, held_up_ns; /* of the last wait with everything timed; the lesser of the last two */
    _Atomic uint32_t owed; /* commands to time in full, after a wait that the estimates could not explain */

    size_t asked_size_bytes; /* of the properties as the program gave them */
    cl_queue_properties asked[GW_CL_MAX_QUEUE_PROPERTIES];
};

/* NULL for a queue that gpuwhy did not see made. Takes no lock. */
struct gw_cl_queue *gw_cl_queue_find(cl_command_queue handle);
struct gw_cl_queue *gw_cl_queue_of_event(cl_event event);
/* The head of the list of all queues. */
struct gw_cl_queue *gw_cl_queues(void);

/* Makes the call itself, and returns true, if it creates a queue or could reveal the profiling. */
bool gw_cl_queues_intercept(struct gw_cl_call *call);

#endif
