/* The OpenCL entry points as data, and the ways to reach the driver's own. */
#ifndef GW_CAPTURE_OPENCL_API_H
#define GW_CAPTURE_OPENCL_API_H

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_2_0_APIS
#define CL_USE_DEPRECATED_OPENCL_2_1_APIS
#define CL_USE_DEPRECATED_OPENCL_2_2_APIS
#include "capture/opencl/roles.h"
#include "capture/recorder.h"
#include <CL/cl_icd.h>

_Static_assert(sizeof(void *) == sizeof(uint64_t), "lists of handles and sizes are recorded as 64-bit items");

typedef void (*gw_cl_function)(void);
typedef void (*gw_cl_error_callback)(const char *, const void *, size_t, void *);
typedef void (*gw_cl_context_callback)(cl_context, void *);
typedef void (*gw_cl_memory_callback)(cl_mem, void *);
typedef void (*gw_cl_program_callback)(cl_program, void *);
typedef void (*gw_cl_event_callback)(cl_event, cl_int, void *);
typedef void (*gw_cl_free_callback)(cl_command_queue, cl_uint, void **, void *);
typedef void (*gw_cl_native_kernel)(void *);

/* GW_clFinish and so on. */
enum gw_cl_id {
#define GW_CL_CALL(name, ...) GW_##name,
#define GW_CL_BARE(name) GW_##name,
#define GW_CL_EXTENSION(name, ...) GW_##name,
#include "capture/opencl/calls.def"
    GW_CL_ID_COUNT
};

/* How a call reached gpuwhy, outermost first. A call can come by several of them, and the first one records it. */
enum gw_cl_route { GW_CL_LINKED, GW_CL_LOOKED_UP, GW_CL_LAYER, GW_CL_ROUTE_COUNT };

enum gw_cl_result { GW_CL_RETURNS_STATUS, GW_CL_RETURNS_VALUE, GW_CL_RETURNS_NOTHING };

enum { GW_CL_MAX_ARGUMENTS = 14 };

struct gw_cl_entry {
    struct gw_schema schema;
    uint64_t (*invoke)(gw_cl_function function, const uint64_t *arguments);
    gw_cl_function wrappers[GW_CL_ROUTE_COUNT];
    enum gw_cl_result result;
    bool is_extension;
    uint8_t argument_count;
    uint8_t encodings[GW_CL_MAX_ARGUMENTS]; /* enum gw_cl_encoding */
};

extern struct gw_cl_entry gw_cl_entries[GW_CL_ID_COUNT];

/* Where each route's wrappers pass their calls on. An extension uses the routes as slots, one for each vendor. */
extern _Atomic gw_cl_function gw_cl_next[GW_CL_ROUTE_COUNT][GW_CL_ID_COUNT];

/* The entry point with this name, or GW_CL_ID_COUNT. */
enum gw_cl_id gw_cl_find(const char *name);

/* The driver's function for gpuwhy's own queries, as in GW_CL(clGetEventInfo)(event, ...). They are not recorded if
 * made by an observer (call.h) or between gw_cl_begin_own_calls and gw_cl_end_own_calls. */
#define GW_CL(name) ((__typeof__(&(name)))gw_cl_driver(GW_##name))
gw_cl_function gw_cl_driver(enum gw_cl_id id);

#endif
