/* Expands calls.def into the exported entry points, the wrappers of the other routes, and the table of entries. */
#include "capture/opencl/call.h"

/* NOLINTBEGIN(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name) */
#define DECLARE(i, type, name, role) type name
#define TYPE(i, type, name, role) type
#define NAME(i, type, name, role) name
#define PACK(i, type, name, role) (uint64_t)(name)
#define UNPACK(i, type, name, role) (type) arguments[i]
#define FIELD(i, type, name, role) #name ":" GW_CL_KIND(role)
#define ENCODING(i, type, name, role) GW_CL_ENCODING(role)
#define EACH(f, ...) GW_CL_MAP(f, GW_CL_COMMA, __VA_ARGS__)

#define GIVE_STATUS(type, call) return (type)call
#define GIVE_VALUE(type, call) return (type)call
#define GIVE_NOTHING(type, call)                                                                                       \
    call;                                                                                                              \
    return
#define TAKE_STATUS(call) return (uint64_t)call
#define TAKE_VALUE(call) return (uint64_t)call
#define TAKE_NOTHING(call) return call, 0

#define WRAPPER(symbol, route, name, type, result, ...)                                                                \
    static type symbol(EACH(DECLARE, __VA_ARGS__))                                                                     \
    {                                                                                                                  \
        __typeof__(&symbol) next = (__typeof__(&symbol))gw_cl_bypass(GW_##name, route);                                \
        if (next) {                                                                                                    \
            GIVE_##result(type, next(EACH(NAME, __VA_ARGS__)));                                                        \
        }                                                                                                              \
        uint64_t arguments[] = {EACH(PACK, __VA_ARGS__)};                                                              \
        GIVE_##result(type, gw_cl_dispatch(GW_##name, route, arguments, GW_CALLER()));                                 \
    }

#define GW_CL_EXTENSION(name, type, result, ...)                                                                       \
    WRAPPER(linked_##name, GW_CL_LINKED, name, type, result, __VA_ARGS__)                                              \
    WRAPPER(looked_up_##name, GW_CL_LOOKED_UP, name, type, result, __VA_ARGS__)                                        \
    WRAPPER(layer_##name, GW_CL_LAYER, name, type, result, __VA_ARGS__)                                                \
    static uint64_t invoke_##name(gw_cl_function function, const uint64_t *arguments)                                  \
    {                                                                                                                  \
        TAKE_##result(((type(*)(EACH(TYPE, __VA_ARGS__)))function)(EACH(UNPACK, __VA_ARGS__)));                        \
    }

/* The export repeats the header's declaration, so a row whose types differ from the header's does not compile. */
#define GW_CL_CALL(name, type, result, ...)                                                                            \
    GW_CL_EXTENSION(name, type, result, __VA_ARGS__)                                                                   \
    GW_EXPORT __attribute__((alias("linked_" #name))) type name(EACH(TYPE, __VA_ARGS__));

#define BARE_WRAPPER(symbol, route, name)                                                                              \
    static cl_int symbol(void)                                                                                         \
    {                                                                                                                  \
        gw_cl_function next = gw_cl_bypass(GW_##name, route);                                                          \
        return next ? ((cl_int(*)(void))next)() : (cl_int)gw_cl_dispatch(GW_##name, route, NULL, GW_CALLER());         \
    }

#define GW_CL_BARE(name)                                                                                               \
    BARE_WRAPPER(linked_##name, GW_CL_LINKED, name)                                                                    \
    BARE_WRAPPER(looked_up_##name, GW_CL_LOOKED_UP, name)                                                              \
    BARE_WRAPPER(layer_##name, GW_CL_LAYER, name)                                                                      \
    GW_EXPORT __attribute__((alias("linked_" #name))) cl_int name(void);                                               \
    static uint64_t invoke_##name(gw_cl_function function, const uint64_t *arguments)                                  \
    {                                                                                                                  \
        (void)arguments;                                                                                               \
        return (uint64_t)((cl_int(*)(void))function)();                                                                \
    }

#include "capture/opencl/calls.def"

#define ENTRY(name, signature, result, is_extension, count, ...)                                                       \
    {{GW_API_OPENCL, #name, signature, 0},                                                                             \
     invoke_##name,                                                                                                    \
     {(gw_cl_function)linked_##name, (gw_cl_function)looked_up_##name, (gw_cl_function)layer_##name},                  \
     GW_CL_RETURNS_##result,                                                                                           \
     is_extension,                                                                                                     \
     count,                                                                                                            \
     {__VA_ARGS__}},
#define ROW(name, result, is_extension, ...)                                                                           \
    ENTRY(name, GW_CL_MAP(FIELD, GW_CL_SPACE, __VA_ARGS__), result, is_extension, GW_CL_COUNT(__VA_ARGS__),            \
          EACH(ENCODING, __VA_ARGS__))
#define GW_CL_CALL(name, type, result, ...) ROW(name, result, false, __VA_ARGS__)
#define GW_CL_EXTENSION(name, type, result, ...) ROW(name, result, true, __VA_ARGS__)
#define GW_CL_BARE(name) ENTRY(name, "", STATUS, false, 0, 0)

struct gw_cl_entry gw_cl_entries[GW_CL_ID_COUNT] = {
#include "capture/opencl/calls.def"
};
/* NOLINTEND(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name) */

enum gw_cl_id gw_cl_find(const char *name)
{
    enum gw_cl_id id = 0;
    while (id < GW_CL_ID_COUNT && strcmp(gw_cl_entries[id].schema.name, name) != 0)
        id++;
    return id;
}
