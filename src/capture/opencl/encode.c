#include "capture/opencl/encode.h"

enum { MAX_DIMENSIONS = 3, MAX_PROPERTIES = 64 };

/* Each encoding is a constant where these are used, so an encoder compiles to a few moves. */
#define INLINE __attribute__((always_inline)) static inline

INLINE struct gw_value encode_structure(const struct gw_cl_call *call, unsigned at, enum gw_cl_encoding encoding,
                                        struct gw_cl_encoded *encoded)
{
    const void *pointer = gw_cl_pointer(call, at);
    const cl_image_format *format = pointer;
    const cl_image_desc *image = pointer;
    const uint64_t *properties = pointer;
    uint64_t count = 0;
    switch (encoding) {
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
        encoded->format[0] = format->image_channel_order;
        encoded->format[1] = format->image_channel_data_type;
        return gw_list(encoded->format, 2);
    case GW_CL_AS_IMAGE:
        memcpy(encoded->image,
               (uint64_t[]){image->image_type, image->image_width, image->image_height, image->image_depth,
                            image->image_array_size, image->image_row_pitch, image->image_slice_pitch,
                            (uintptr_t)image->buffer},
               sizeof encoded->image);
        return gw_list(encoded->image, 8);
    default:
        return gw_list(pointer, call->arguments[at - 1] == sizeof(cl_mem));
    }
}

INLINE void encode(struct gw_cl_call *call, unsigned at, enum gw_cl_encoding encoding, struct gw_cl_encoded *encoded)
{
    uint64_t argument = call->arguments[at];
    if (encoding >= GW_CL_AS_TEXT) {
        encoded->values[at] = argument ? encode_structure(call, at, encoding, encoded) : gw_list(NULL, 0);
        return;
    }
    encoded->values[at] = gw_number(encoding >= GW_CL_AS_GIVEN ? argument != 0 : argument);
    if (encoding == GW_CL_AS_QUEUE)
        call->queue = gw_cl_pointer(call, at);
    else if (encoding == GW_CL_AS_BLOCKING)
        call->blocking = argument != 0;
    else if (encoding == GW_CL_AS_EVENT_OUT)
        call->event_at = at;
    else if (encoding == GW_CL_AS_STATUS_OUT)
        call->status_at = at;
    else if (encoding == GW_CL_AS_ANSWER)
        encoded->answer_at = at;
}

#define ENCODE(i, type, name, role) encode(call, i, GW_CL_ENCODING(role), encoded)
#define GW_CL_CALL(name, type, result, ...)                                                                            \
    static void encode_##name(struct gw_cl_call *call, struct gw_cl_encoded *encoded)                                  \
    {                                                                                                                  \
        GW_CL_MAP(ENCODE, GW_CL_COMMA, __VA_ARGS__);                                                                   \
    }
#define GW_CL_EXTENSION GW_CL_CALL
#define GW_CL_BARE(name)
#include "capture/opencl/calls.def"

static void encode_nothing(struct gw_cl_call *call, struct gw_cl_encoded *encoded)
{
    (void)call, (void)encoded;
}

void (*const gw_cl_encoders[GW_CL_ID_COUNT])(struct gw_cl_call *call, struct gw_cl_encoded *encoded) = {
#define GW_CL_CALL(name, ...) encode_##name,
#define GW_CL_EXTENSION GW_CL_CALL
#define GW_CL_BARE(name) encode_nothing,
#include "capture/opencl/calls.def"
};
