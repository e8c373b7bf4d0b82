/* --serialize: finishes the queue after each command, so that the first wait to fail names the command that faulted.
 * It holds back wherever that wait could hang a correct program. */
#include "capture/opencl/callbacks.h"
#include "capture/opencl/channels.h"
#include "capture/opencl/pending.h"

static _Atomic int unset_user_events;

static bool may_wait(void)
{
    static _Atomic bool said_of_events, said_of_pipes;
    if (unset_user_events > 0 && !atomic_exchange(&said_of_events, true))
        gw_record_gap("--serialize did not wait after the commands that were enqueued while a user event was unset.");
    if (gw_cl_has_pipes() && !atomic_exchange(&said_of_pipes, true))
        gw_record_gap(
            "--serialize stopped waiting at the first pipe or channel, whose kernels may have to run together.");
    return unset_user_events <= 0 && !gw_cl_has_pipes() && !gw_cl_in_callback() && !gw_forked();
}

static void finish(const struct gw_cl_call *call)
{
    static struct gw_schema schema = {GW_API_NONE, "serialized", "call:u status:i", 0};
    cl_int status = GW_CL(clFinish)(call->queue);
    gw_record_fact(&schema, (struct gw_value[]){gw_number(call->open.id), gw_number(status)});
    struct gw_cl_queue *queue = gw_cl_queue_find(call->queue);
    if (queue)
        gw_cl_pending_collect(queue, GW_CL_OR_FAILED);
}

static void serialize(struct gw_cl_call *call)
{
    static _Atomic int wanted = -1;
    int is_wanted = atomic_load_explicit(&wanted, memory_order_relaxed);
    if (is_wanted < 0)
        wanted = is_wanted = gw_option(GW_OPTION_SERIALIZE);
    if (!is_wanted || call->status != CL_SUCCESS)
        return;
    if (call->id == GW_clCreateUserEvent)
        unset_user_events++;
    else if (call->id == GW_clSetUserEventStatus)
        unset_user_events--;
    else if (call->event_at && call->queue && !call->blocking && may_wait())
        finish(call);
}

GW_CL_OBSERVER(NULL, serialize);
