#include "capture/opencl/channels.h"
#include "capture/opencl/call.h"

static _Atomic bool has_pipes;

bool gw_cl_has_pipes(void)
{
    return has_pipes;
}

static bool mentions(const char *text, size_t size_bytes, const char *word)
{
    return memmem(text, size_bytes, word, strlen(word)) != NULL;
}

static void keep_source(const struct gw_cl_call *call)
{
    static struct gw_schema schema = {GW_API_OPENCL, "channel_source", "call:u text:s", 0};
    const char *const *parts = gw_cl_pointer(call, 2);
    const size_t *sizes = gw_cl_pointer(call, 3);
    bool uses_channels = false;
    for (uint64_t i = 0; i < call->arguments[1] && !uses_channels; i++) {
        size_t size_bytes = sizes && sizes[i] ? sizes[i] : strlen(parts[i]);
        uses_channels =
            mentions(parts[i], size_bytes, "_channel_intel") || mentions(parts[i], size_bytes, "_channel_altera");
    }
    for (uint64_t i = 0; i < call->arguments[1] && uses_channels; i++) {
        struct gw_value text = sizes && sizes[i] ? gw_list(parts[i], sizes[i]) : gw_text(parts[i]);
        gw_record_fact(&schema, (struct gw_value[]){gw_number(call->open.id), text});
        has_pipes = true;
    }
}

static void observe(struct gw_cl_call *call)
{
    if (call->id == GW_clCreateProgramWithSource && call->status == CL_SUCCESS)
        keep_source(call);
    else if (call->id == GW_clCreatePipe && call->status == CL_SUCCESS)
        has_pipes = true;
}

GW_CL_OBSERVER(NULL, observe);
