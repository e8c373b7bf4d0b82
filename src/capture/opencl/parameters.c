#include "capture/opencl/parameters.h"
#include "capture/opencl/kernel_text.h"
#include <stdlib.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

enum { MAX_PARAMETERS = 256, NAME_BYTES = 1024, MAX_DEVICES = 64, DESCRIBED_SLOTS = 512 };

/* Some libraries make a new kernel object for every launch. Each slot has a hash of program, name and build count. */
static _Atomic uint64_t described[DESCRIBED_SLOTS], build_count;

void gw_cl_parameters_forget(void)
{
    build_count++;
}

struct gw_cl_recipe gw_cl_recipe_of(cl_program program)
{
    struct gw_cl_recipe recipe = {0};
    cl_device_id devices[MAX_DEVICES];
    size_t devices_bytes = 0, source_bytes = 0, options_bytes = 0;
    if (GW_CL(clGetProgramInfo)(program, CL_PROGRAM_DEVICES, sizeof devices, devices, &devices_bytes) != CL_SUCCESS)
        return recipe;
    for (size_t i = 0; i < devices_bytes / sizeof(cl_device_id) && !recipe.device; i++) {
        cl_build_status built = CL_BUILD_NONE;
        GW_CL(clGetProgramBuildInfo)(program, devices[i], CL_PROGRAM_BUILD_STATUS, sizeof built, &built, NULL);
        recipe.device = built == CL_BUILD_SUCCESS ? devices[i] : NULL;
    }
    GW_CL(clGetProgramInfo)(program, CL_PROGRAM_SOURCE, 0, NULL, &source_bytes);
    if (!recipe.device || source_bytes <= 1)
        return recipe;
    GW_CL(clGetProgramBuildInfo)(program, recipe.device, CL_PROGRAM_BUILD_OPTIONS, 0, NULL, &options_bytes);
    char *source = calloc(source_bytes + 1, 1), *options = calloc(options_bytes + 1, 1);
    if (!source || !options) {
        free(source);
        free(options);
        return recipe;
    }
    GW_CL(clGetProgramInfo)(program, CL_PROGRAM_SOURCE, source_bytes, source, NULL);
    if (options_bytes)
        GW_CL(clGetProgramBuildInfo)(program, recipe.device, CL_PROGRAM_BUILD_OPTIONS, options_bytes, options, NULL);
    return (struct gw_cl_recipe){recipe.device, source, options};
}

static bool query(cl_kernel kernel, cl_uint index, cl_kernel_arg_info what, size_t size_bytes, uint64_t *answer)
{
    uint32_t narrow = 0;
    *answer = 0;
    cl_int status = GW_CL(clGetKernelArgInfo)(kernel, index, what, size_bytes,
                                              size_bytes == sizeof narrow ? (void *)&narrow : answer, NULL);
    *answer |= narrow;
    return status == CL_SUCCESS;
}

/* A program's text, which is fetched when it is first needed. */
struct reading {
    cl_program program;
    bool fetched;
    struct gw_cl_recipe recipe;
    struct gw_kernel_text *text;
};

static bool only_reads(struct reading *reading, cl_kernel kernel, const char *kernel_name, cl_uint index)
{
    char name[NAME_BYTES] = "";
    if (!reading->fetched) {
        reading->recipe = gw_cl_recipe_of(reading->program);
        reading->text =
            reading->recipe.source ? gw_kernel_text_open(reading->recipe.source, reading->recipe.options) : NULL;
        reading->fetched = true;
    }
    return reading->text &&
           GW_CL(clGetKernelArgInfo)(kernel, index, CL_KERNEL_ARG_NAME, sizeof name - 1, name, NULL) == CL_SUCCESS &&
           *name && gw_kernel_text_only_reads(reading->text, kernel_name, name);
}

static bool describe_kernel(struct reading *reading, cl_kernel kernel, uint64_t call_id)
{
    static struct gw_schema schema = {GW_API_OPENCL, "qualifiers",
                                      "call:u name:s spaces:x* accesses:x* types:x* only_read:u*", 0};
    uint64_t spaces[MAX_PARAMETERS], accesses[MAX_PARAMETERS], types[MAX_PARAMETERS], only_read[MAX_PARAMETERS];
    char name[NAME_BYTES] = "";
    GW_CL(clGetKernelInfo)(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name - 1, name, NULL);
    uint64_t key = XXH64(name, strlen(name), (uintptr_t)reading->program ^ build_count << 44);
    if (described[key % DESCRIBED_SLOTS] == key)
        return true;
    cl_uint count = 0;
    GW_CL(clGetKernelInfo)(kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL);
    count = count < MAX_PARAMETERS ? count : MAX_PARAMETERS;
    for (cl_uint i = 0; i < count; i++) {
        if (!query(kernel, i, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof(cl_kernel_arg_address_qualifier), &spaces[i]) ||
            !query(kernel, i, CL_KERNEL_ARG_ACCESS_QUALIFIER, sizeof(cl_kernel_arg_access_qualifier), &accesses[i]) ||
            !query(kernel, i, CL_KERNEL_ARG_TYPE_QUALIFIER, sizeof(cl_kernel_arg_type_qualifier), &types[i]))
            return false;
        only_read[i] = spaces[i] == CL_KERNEL_ARG_ADDRESS_GLOBAL && accesses[i] == CL_KERNEL_ARG_ACCESS_NONE &&
                       !(types[i] & CL_KERNEL_ARG_TYPE_CONST) && only_reads(reading, kernel, name, i);
    }
    gw_record_fact(&schema,
                   (struct gw_value[]){gw_number(call_id), gw_text(name), gw_list(spaces, count),
                                       gw_list(accesses, count), gw_list(types, count), gw_list(only_read, count)});
    described[key % DESCRIBED_SLOTS] = key;
    return true;
}

bool gw_cl_describe_parameters(cl_program program, const cl_kernel *kernels, cl_uint count, uint64_t call_id)
{
    struct reading reading = {.program = program};
    cl_uint told = 0;
    while (told < count && describe_kernel(&reading, kernels[told], call_id))
        told++;
    free(reading.text);
    free(reading.recipe.source);
    free(reading.recipe.options);
    return told == count;
}
