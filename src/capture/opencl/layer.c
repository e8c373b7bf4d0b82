/* gpuwhy as an OpenCL layer, which sees what no export can: a loader that is linked statically or bound deeply. */
#include "capture/opencl/loader.h"
#include <stddef.h>

enum { LAYER_API_VERSION = 0x4240, LAYER_NAME = 0x4241, LAYER_API_VERSION_100 = 100 };
enum { SLOT_COUNT = sizeof(cl_icd_dispatch) / sizeof(gw_cl_function) };

GW_EXPORT cl_int clGetLayerInfo(cl_uint what, size_t size, void *value, size_t *size_out);
GW_EXPORT cl_int clInitLayer(cl_uint count, const gw_cl_function *below, cl_uint *count_out,
                             const gw_cl_function **table_out);
GW_EXPORT cl_int clInitLayerWithProperties(cl_uint count, const gw_cl_function *below, cl_uint *count_out,
                                           const gw_cl_function **table_out, const cl_properties *properties);

static const struct {
    enum gw_cl_id id;
    unsigned slot;
} slots[] = {
#define GW_CL_BARE(name) {GW_##name, offsetof(cl_icd_dispatch, name) / sizeof(gw_cl_function)},
#define GW_CL_CALL(name, ...) GW_CL_BARE(name)
#define GW_CL_EXTENSION(...)
#include "capture/opencl/calls.def"
};

cl_int clGetLayerInfo(cl_uint what, size_t size, void *value, size_t *size_out)
{
    static const cl_uint version = LAYER_API_VERSION_100;
    static const char name[] = "gpuwhy";
    size_t needed = what == LAYER_NAME ? sizeof name : sizeof version;
    if ((what != LAYER_API_VERSION && what != LAYER_NAME) || (value && size < needed))
        return CL_INVALID_VALUE;
    if (value)
        memcpy(value, what == LAYER_NAME ? (const void *)name : &version, needed);
    if (size_out)
        *size_out = needed;
    return CL_SUCCESS;
}

/* A second loader in the process gets its own table back, since the wrappers lead to the first. */
cl_int clInitLayer(cl_uint count, const gw_cl_function *below, cl_uint *count_out, const gw_cl_function **table_out)
{
    static gw_cl_function table[SLOT_COUNT];
    static atomic_flag taken = ATOMIC_FLAG_INIT;
    if (!below || !count_out || !table_out)
        return CL_INVALID_VALUE;
    *count_out = count < SLOT_COUNT ? count : SLOT_COUNT;
    *table_out = below;
    if (atomic_flag_test_and_set(&taken))
        return CL_SUCCESS;
    gw_cl_keep_loaded(below[0]);
    memcpy(table, below, *count_out * sizeof *table);
    for (size_t i = 0; i < sizeof slots / sizeof *slots; i++) {
        if (slots[i].slot < count && below[slots[i].slot]) {
            gw_cl_next[GW_CL_LAYER][slots[i].id] = below[slots[i].slot];
            table[slots[i].slot] = gw_cl_entries[slots[i].id].wrappers[GW_CL_LAYER];
        }
    }
    *table_out = table;
    return CL_SUCCESS;
}

cl_int clInitLayerWithProperties(cl_uint count, const gw_cl_function *below, cl_uint *count_out,
                                 const gw_cl_function **table_out, const cl_properties *properties)
{
    (void)properties;
    return clInitLayer(count, below, count_out, table_out);
}
