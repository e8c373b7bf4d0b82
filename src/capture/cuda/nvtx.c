/* NVTX ranges become regions. NVTX calls InitializeInjectionNvtx2 in the library that NVTX_INJECTION64_PATH names, once
 * for each module that uses it; CUPTI has no part in this. */
#define NVTX_NO_IMPL
#include "capture/region.h"
#include <errno.h>
#include <nvtx3/nvToolsExt.h>
#include <stdlib.h>
#include <wchar.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

enum { MAX_NAME_BYTES = 256 };
/* What NVTX answers to a push or a pop when no tool is attached. */
enum { DEPTH_NOT_TRACKED = -2 };

/* The program's locale may have no way to convert the other characters. */
static const char *narrow(const wchar_t *wide, char name[MAX_NAME_BYTES])
{
    size_t length = 0;
    for (; wide && wide[length] && length < MAX_NAME_BYTES - 1; length++)
        name[length] = (char)(wide[length] > 0 && wide[length] < 0x80 ? wide[length] : '?');
    name[length] = '\0';
    return name;
}

static const char *message_of(const nvtxEventAttributes_t *attributes, char name[MAX_NAME_BYTES])
{
    switch (attributes ? attributes->messageType : NVTX_MESSAGE_UNKNOWN) {
    case NVTX_MESSAGE_TYPE_ASCII:
        return attributes->message.ascii;
    case NVTX_MESSAGE_TYPE_UNICODE:
        return narrow(attributes->message.unicode, name);
    case NVTX_MESSAGE_TYPE_REGISTERED:
        return (const char *)attributes->message.registered;
    default:
        return NULL;
    }
}

static int push(nvtxDomainHandle_t domain, const char *name, struct gw_caller caller)
{
    gw_region_push((uintptr_t)domain, name, caller);
    return DEPTH_NOT_TRACKED;
}

static int push_ascii(const char *name)
{
    return push(NULL, name, GW_CALLER());
}

static int push_wide(const wchar_t *wide)
{
    char name[MAX_NAME_BYTES];
    return push(NULL, narrow(wide, name), GW_CALLER());
}

static int push_in_domain(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *attributes)
{
    char name[MAX_NAME_BYTES];
    return push(domain, message_of(attributes, name), GW_CALLER());
}

static int push_attributes(const nvtxEventAttributes_t *attributes)
{
    return push_in_domain(NULL, attributes);
}

static int pop_in_domain(nvtxDomainHandle_t domain)
{
    gw_region_pop((uintptr_t)domain);
    return DEPTH_NOT_TRACKED;
}

static int pop(void)
{
    return pop_in_domain(NULL);
}

static nvtxRangeId_t start_ascii(const char *name)
{
    return gw_region_start(name, GW_CALLER());
}

static nvtxRangeId_t start_wide(const wchar_t *wide)
{
    char name[MAX_NAME_BYTES];
    return gw_region_start(narrow(wide, name), GW_CALLER());
}

static nvtxRangeId_t start_attributes(const nvtxEventAttributes_t *attributes)
{
    char name[MAX_NAME_BYTES];
    return gw_region_start(message_of(attributes, name), GW_CALLER());
}

static nvtxRangeId_t start_in_domain(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *attributes)
{
    (void)domain;
    return start_attributes(attributes);
}

static void stop_in_domain(nvtxDomainHandle_t domain, nvtxRangeId_t id)
{
    (void)domain;
    gw_region_stop(id);
}

/* Modules that name the same domain share it. */
static nvtxDomainHandle_t create_domain(const char *name)
{
    return name ? (nvtxDomainHandle_t)(uintptr_t)(XXH3_64bits(name, strlen(name)) >> 32 | 1) : NULL;
}

static nvtxDomainHandle_t create_wide_domain(const wchar_t *wide)
{
    char name[MAX_NAME_BYTES];
    return create_domain(narrow(wide, name));
}

/* A registered string is its own handle. NVTX has no call that releases one. */
static nvtxStringHandle_t register_string(nvtxDomainHandle_t domain, const char *string)
{
    (void)domain;
    int saved_errno = errno;
    char *copy = string ? strdup(string) : NULL;
    errno = saved_errno;
    return (nvtxStringHandle_t)copy;
}

static nvtxStringHandle_t register_wide_string(nvtxDomainHandle_t domain, const wchar_t *wide)
{
    char name[MAX_NAME_BYTES];
    return register_string(domain, narrow(wide, name));
}

#define CORE(id, function)                                                                                             \
    {                                                                                                                  \
        NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_##id, (NvtxFunctionPointer)(function)                                      \
    }
#define DOMAIN(id, function)                                                                                           \
    {                                                                                                                  \
        NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_Domain##id, (NvtxFunctionPointer)(function)                              \
    }
static const struct {
    NvtxCallbackModule module;
    unsigned id;
    NvtxFunctionPointer function;
} handlers[] = {
    CORE(RangePushA, push_ascii),
    CORE(RangePushW, push_wide),
    CORE(RangePushEx, push_attributes),
    CORE(RangePop, pop),
    CORE(RangeStartA, start_ascii),
    CORE(RangeStartW, start_wide),
    CORE(RangeStartEx, start_attributes),
    CORE(RangeEnd, gw_region_stop),
    DOMAIN(RangePushEx, push_in_domain),
    DOMAIN(RangePop, pop_in_domain),
    DOMAIN(RangeStartEx, start_in_domain),
    DOMAIN(RangeEnd, stop_in_domain),
    DOMAIN(CreateA, create_domain),
    DOMAIN(CreateW, create_wide_domain),
    DOMAIN(RegisterStringA, register_string),
    DOMAIN(RegisterStringW, register_wide_string),
};

GW_EXPORT int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_export_table);
int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_export_table)
{
    const NvtxExportTableCallbacks *callbacks = get_export_table(NVTX_ETID_CALLBACKS);
    for (size_t i = 0; callbacks && i < sizeof handlers / sizeof *handlers; i++) {
        NvtxFunctionTable table;
        unsigned size;
        if (callbacks->GetModuleFunctionTable(handlers[i].module, &table, &size) && handlers[i].id < size &&
            table[handlers[i].id])
            *table[handlers[i].id] = handlers[i].function;
    }
    return callbacks != NULL;
}
