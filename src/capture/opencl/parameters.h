/* Writes down what says whether a kernel can write each of its parameters. */
#ifndef GW_CAPTURE_OPENCL_PARAMETERS_H
#define GW_CAPTURE_OPENCL_PARAMETERS_H

#include "capture/opencl/api.h"

/* What a program was built from. */
struct gw_cl_recipe {
    cl_device_id device;
    char *source, *options; /* NULL for a program that has no source, as one from a binary */
};

/* The caller frees its texts. */
struct gw_cl_recipe gw_cl_recipe_of(cl_program program);

/* Records the qualifiers of a program's kernels, as facts about the call. False if the driver does not tell them. */
bool gw_cl_describe_parameters(cl_program program, const cl_kernel *kernels, cl_uint count, uint64_t call_id);

/* After any build: a kernel that has been described may now be another. */
void gw_cl_parameters_forget(void);

#endif
