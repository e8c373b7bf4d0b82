/* One OpenCL call on its way through gpuwhy, and the observers that see it. */
#ifndef GW_CAPTURE_OPENCL_CALL_H
#define GW_CAPTURE_OPENCL_CALL_H

#include "capture/opencl/api.h"

struct gw_cl_call {
    enum gw_cl_id id;
    enum gw_cl_route route;
    gw_cl_function next;
    uint64_t *arguments; /* in the order of the parameters; what the driver will get */
    struct gw_open_call open;
    cl_command_queue queue; /* the call's queue, or NULL */
    uint8_t event_at;       /* the position of the event to give back, or 0 if the call enqueues nothing */
    uint8_t status_at;
    bool blocking;
    cl_int status;
    uint64_t returned;
};

/* An argument as a pointer, which converts to any handle. */
static inline void *gw_cl_pointer(const struct gw_cl_call *call, unsigned position)
{
    return (void *)(uintptr_t)call->arguments[position];
}

/* Where the thread is: outside OpenCL, in gpuwhy's own code, or in a call that came by a route, which is added. */
enum { GW_CL_LEVEL_OUTSIDE, GW_CL_LEVEL_OWN, GW_CL_LEVEL_ROUTE };
extern GW_THREAD_LOCAL unsigned gw_cl_level;

/* Where a wrapper passes its call unseen, because it is gpuwhy's own or an outer route has recorded it; else NULL.
 * A callback's calls come by the same route as the call that it runs in, so they are recorded. */
static inline gw_cl_function gw_cl_bypass(enum gw_cl_id id, enum gw_cl_route route)
{
    bool is_seen = gw_cl_level != GW_CL_LEVEL_OUTSIDE && gw_cl_level < GW_CL_LEVEL_ROUTE + route;
    return is_seen ? atomic_load_explicit(&gw_cl_next[route][id], memory_order_acquire) : NULL;
}

/* What each wrapper calls otherwise. Returns the function's result. */
uint64_t gw_cl_dispatch(enum gw_cl_id id, enum gw_cl_route route, uint64_t *arguments, struct gw_caller caller);

/* Calls the driver with the arguments as they now are, and sets `returned` and `status`. */
void gw_cl_invoke(struct gw_cl_call *call);

/* Sees recorded calls: `before` once one is in the trace, `after` once its return is. Either may be NULL.
 *
 * The calls that fill a hot loop (`is_routine` in call.c lists them) are shown only once they have
 * failed, unless --check or --serialize is on or gw_cl_observe_all has been called. */
struct gw_cl_observer {
    void (*before)(struct gw_cl_call *call);
    void (*after)(struct gw_cl_call *call);
};

void gw_cl_observe_all(void);

/* Adds an observer to the list that the linker gathers. */
#define GW_CL_OBSERVER(before, after)                                                                                  \
    __attribute__((used, section("gw_cl_observers"), aligned(8))) static const struct gw_cl_observer observer = {      \
        before, after}

/* Brackets queries that gpuwhy makes outside any call, such as at exit. */
unsigned gw_cl_begin_own_calls(void);
void gw_cl_end_own_calls(unsigned begun);

/* Whether this thread is inside an OpenCL call. */
bool gw_cl_inside(void);

#endif
