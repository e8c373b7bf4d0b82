/* Writes down when the driver runs the program's callbacks, so that a wait inside one can be told from any other. */
#include "capture/opencl/callbacks.h"
#include <errno.h>
#include <stdlib.h>

enum stage { REGISTERED, ENTERED, RETURNED };

struct wrapped {
    gw_cl_function function;
    void *data;
    uint64_t call_id;
};

static GW_THREAD_LOCAL unsigned depth;

bool gw_cl_in_callback(void)
{
    return depth != 0;
}

static void record(uint64_t call_id, enum stage stage)
{
    static struct gw_schema schema = {GW_API_NONE, "callback", "call:u stage:u", 0};
    int saved_errno = errno;
    if (!gw_forked())
        gw_record_fact(&schema, (struct gw_value[]){gw_number(call_id), gw_number(stage)});
    errno = saved_errno;
}

/* The driver may run a callback inside one of gpuwhy's own calls. What the callback calls is still the program's. */
static unsigned enter(const struct wrapped *wrapped)
{
    unsigned begun = gw_cl_begin_own_calls();
    record(wrapped->call_id, ENTERED);
    depth++;
    gw_cl_end_own_calls(0);
    return begun;
}

static void leave(struct wrapped *wrapped, unsigned begun)
{
    depth--;
    record(wrapped->call_id, RETURNED);
    free(wrapped);
    gw_cl_end_own_calls(begun);
}

static void on_event(cl_event event, cl_int state, void *data)
{
    struct wrapped *wrapped = data;
    unsigned begun = enter(wrapped);
    ((gw_cl_event_callback)wrapped->function)(event, state, wrapped->data);
    leave(wrapped, begun);
}

static void on_memory(cl_mem memory, void *data)
{
    struct wrapped *wrapped = data;
    unsigned begun = enter(wrapped);
    ((gw_cl_memory_callback)wrapped->function)(memory, wrapped->data);
    leave(wrapped, begun);
}

/* The position of the callback, which its data follows; 0 if the call has none that is wrapped. */
static unsigned position_of(const struct gw_cl_call *call)
{
    return call->id == GW_clSetEventCallback ? 2 : call->id == GW_clSetMemObjectDestructorCallback;
}

static uint64_t wrapper_of(const struct gw_cl_call *call)
{
    return call->id == GW_clSetEventCallback ? (uintptr_t)on_event : (uintptr_t)on_memory;
}

static void wrap(struct gw_cl_call *call)
{
    unsigned at = position_of(call);
    struct wrapped *wrapped = at && call->arguments[at] && !gw_forked() ? malloc(sizeof *wrapped) : NULL;
    if (!wrapped)
        return;
    *wrapped = (struct wrapped){(gw_cl_function)call->arguments[at], gw_cl_pointer(call, at + 1), call->open.id};
    record(call->open.id, REGISTERED);
    call->arguments[at] = wrapper_of(call);
    call->arguments[at + 1] = (uintptr_t)wrapped;
}

static void unwrap_if_refused(struct gw_cl_call *call)
{
    unsigned at = call->status == CL_SUCCESS ? 0 : position_of(call);
    if (at && call->arguments[at] == wrapper_of(call))
        free(gw_cl_pointer(call, at + 1));
}

GW_CL_OBSERVER(wrap, unwrap_if_refused);
