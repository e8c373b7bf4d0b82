#include "capture/opencl/call.h"
#include "capture/opencl/loader.h"
#include "capture/opencl/queues.h"
#include "capture/opencl/timing.h"
#include <errno.h>

enum { MAX_DIMENSIONS = 3, MAX_PROPERTIES = 64 };

/* The thread's level: outside OpenCL, in gpuwhy's own code, or in a call that came by route `level - LEVEL_ROUTE`. */
enum { LEVEL_OUTSIDE, LEVEL_OWN, LEVEL_ROUTE };
static GW_THREAD_LOCAL unsigned level;

extern const struct gw_cl_observer __start_gw_cl_observers[] __attribute__((visibility("hidden")));
extern const struct gw_cl_observer __stop_gw_cl_observers[] __attribute__((visibility("hidden")));

/* Room for the values that are not laid out as lists in the program's memory. */
struct scratch {
    uint64_t format[2], image[8];
};

unsigned gw_cl_begin_own_calls(void)
{
    unsigned outer = level;
    level = LEVEL_OWN;
    return outer;
}

void gw_cl_end_own_calls(unsigned begun)
{
    level = begun;
}

bool gw_cl_inside(void)
{
    return level != LEVEL_OUTSIDE;
}

static struct gw_value encode_structure(const struct gw_cl_call *call, unsigned at, struct scratch *scratch)
{
    const void *pointer = gw_cl_pointer(call, at);
    const cl_image_format *format = pointer;
    const cl_image_desc *image = pointer;
    const uint64_t *properties = pointer;
    uint64_t count = 0;
    switch (gw_cl_entries[call->id].encodings[at]) {
    case GW_CL_AS_TEXT:
        return gw_text(pointer);
    case GW_CL_AS_LIST:
        return gw_list(pointer, call->arguments[at - 1]);
    case GW_CL_AS_WORK:
        return gw_list(pointer, call->arguments[2] <= MAX_DIMENSIONS ? call->arguments[2] : 0);
    case GW_CL_AS_PAIR:
        return gw_list(pointer, 2);
    case GW_CL_AS_TRIPLE:
        return gw_list(pointer, 3);
    case GW_CL_AS_PROPERTIES:
        while (count < MAX_PROPERTIES && properties[count])
            count += 2;
        return gw_list(pointer, count);
    case GW_CL_AS_FORMAT:
        scratch->format[0] = format->image_channel_order;
        scratch->format[1] = format->image_channel_data_type;
        return gw_list(scratch->format, 2);
    case GW_CL_AS_IMAGE:
        memcpy(scratch->image,
               (uint64_t[]){image->image_type, image->image_width, image->image_height, image->image_depth,
                            image->image_array_size, image->image_row_pitch, image->image_slice_pitch,
                            (uintptr_t)image->buffer},
               sizeof scratch->image);
        return gw_list(scratch->image, 8);
    default:
        return gw_list(pointer, call->arguments[at - 1] == sizeof(cl_mem));
    }
}

/* Fills the record's values and what the call knows of its arguments. Returns the position of an answer, or 0. */
static unsigned encode(struct gw_cl_call *call, struct gw_value *values, struct scratch *scratch)
{
    const struct gw_cl_entry *entry = &gw_cl_entries[call->id];
    unsigned answer_at = 0;
    for (unsigned at = 0; at < entry->argument_count; at++) {
        uint64_t argument = call->arguments[at];
        enum gw_cl_encoding encoding = entry->encodings[at];
        if (encoding >= GW_CL_AS_TEXT) {
            values[at] = argument ? encode_structure(call, at, scratch) : gw_list(NULL, 0);
            continue;
        }
        values[at] = gw_number(encoding >= GW_CL_AS_GIVEN ? argument != 0 : argument);
        if (encoding == GW_CL_AS_QUEUE)
            call->queue = gw_cl_pointer(call, at);
        else if (encoding == GW_CL_AS_BLOCKING)
            call->blocking = argument != 0;
        else if (encoding == GW_CL_AS_EVENT_OUT)
            call->event_at = at;
        else if (encoding == GW_CL_AS_STATUS_OUT)
            call->status_at = at;
        else if (encoding == GW_CL_AS_ANSWER)
            answer_at = at;
    }
    return answer_at;
}

void gw_cl_invoke(struct gw_cl_call *call)
{
    const struct gw_cl_entry *entry = &gw_cl_entries[call->id];
    unsigned outer = level;
    level = LEVEL_ROUTE + call->route;
    call->returned = entry->invoke(call->next, call->arguments);
    level = outer;
    if (entry->result == GW_CL_RETURNS_STATUS)
        call->status = (cl_int)call->returned;
    else if (call->status_at)
        call->status = call->returned ? CL_SUCCESS : *(cl_int *)gw_cl_pointer(call, call->status_at);
}

/* The answers that matter later: an event's status, and handles that the program gets back from the driver. */
static uint64_t read_answer(const struct gw_cl_call *call, unsigned answer_at)
{
    const void *answer = gw_cl_pointer(call, answer_at);
    uint64_t size_bytes = call->arguments[answer_at - 1], handle = 0;
    cl_int state = 0;
    if (!answer)
        return 0;
    if (call->id == GW_clGetEventInfo && call->arguments[1] == CL_EVENT_COMMAND_EXECUTION_STATUS) {
        memcpy(&state, answer, sizeof state);
        return (uint64_t)state;
    }
    if (size_bytes == sizeof handle)
        memcpy(&handle, answer, sizeof handle);
    return handle;
}

/* A map gives back two things. Its record holds the address, and this fact the event. */
static void record_map_event(const struct gw_cl_call *call, cl_event event)
{
    static struct gw_schema schema = {GW_API_OPENCL, "map_event", "call:u event:E", 0};
    gw_record_fact(&schema, (struct gw_value[]){gw_number(call->open.id), gw_address(event)});
}

static void record_return(struct gw_cl_call *call, const cl_event *event, unsigned answer_at)
{
    bool returns_value = gw_cl_entries[call->id].result == GW_CL_RETURNS_VALUE;
    uint64_t result = returns_value ? call->returned : 0;
    if (call->status == CL_SUCCESS && !returns_value)
        result = event ? (uintptr_t)*event : answer_at ? read_answer(call, answer_at) : 0;
    gw_record_leave(&call->open, call->status, result);
    if (call->status == CL_SUCCESS && returns_value && event && call->open.stream)
        record_map_event(call, *event);
}

/* A linked program whose loader lacks the function would not have started; a weak reference gets here. */
static uint64_t refuse(enum gw_cl_id id)
{
    if (gw_cl_entries[id].result != GW_CL_RETURNS_STATUS)
        return 0;
    return (uint64_t)(id == GW_clGetPlatformIDs ? CL_PLATFORM_NOT_FOUND_KHR : CL_INVALID_OPERATION);
}

static void observe_before(struct gw_cl_call *call)
{
    for (const struct gw_cl_observer *each = __start_gw_cl_observers; each < __stop_gw_cl_observers; each++)
        if (each->before)
            each->before(call);
}

static void observe_after(struct gw_cl_call *call)
{
    for (const struct gw_cl_observer *each = __start_gw_cl_observers; each < __stop_gw_cl_observers; each++)
        if (each->after)
            each->after(call);
}

uint64_t gw_cl_dispatch(enum gw_cl_id id, enum gw_cl_route route, uint64_t *arguments, struct gw_caller caller)
{
    int *const error = &errno;
    int saved_errno = *error;
    /* Set field by field: clearing the whole of it would cost a fifth of a call's overhead. */
    struct gw_cl_call call;
    call.id = id;
    call.route = route;
    call.arguments = arguments;
    call.queue = NULL;
    call.event_at = call.status_at = 0;
    call.blocking = call.answered = false;
    call.status = CL_SUCCESS;
    call.returned = 0;
    call.next = gw_cl_resolve(id, route, caller.return_address);
    *error = saved_errno;
    if (!call.next)
        return refuse(id);
    /* A callback's calls come by the same route as the call that it runs in, so they are recorded. */
    unsigned outer = level;
    if (outer == LEVEL_OWN || (outer && outer < LEVEL_ROUTE + route))
        return gw_cl_entries[id].invoke(call.next, arguments);
    level = LEVEL_OWN;

    struct gw_value values[GW_CL_MAX_ARGUMENTS];
    struct scratch scratch;
    unsigned answer_at = encode(&call, values, &scratch);
    const cl_event *event = call.event_at ? gw_cl_pointer(&call, call.event_at) : NULL;
    cl_int own_status = CL_SUCCESS;
    if (call.status_at && !arguments[call.status_at])
        arguments[call.status_at] = (uintptr_t)&own_status;
    struct gw_cl_timer timer = {0};
    bool has_result = event || answer_at || gw_cl_entries[id].result == GW_CL_RETURNS_VALUE;
    bool recorded =
        (has_result ? gw_record_enter : gw_record_enter_briefly)(&call.open, &gw_cl_entries[id].schema, caller, values);
    if (recorded)
        observe_before(&call);
    gw_cl_timing_before(&call, &timer);

    *error = saved_errno;
    if (!call.answered && !gw_cl_queues_intercept(&call))
        gw_cl_invoke(&call);
    saved_errno = *error;

    record_return(&call, event, answer_at);
    gw_cl_timing_after(&call, &timer);
    if (recorded)
        observe_after(&call);
    level = outer;
    *error = saved_errno;
    return call.returned;
}
