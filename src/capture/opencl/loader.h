/* Finds the functions that the program would have called without gpuwhy, for each route. */
#ifndef GW_CAPTURE_OPENCL_LOADER_H
#define GW_CAPTURE_OPENCL_LOADER_H

#include "capture/opencl/api.h"

/* Where a call from the code at `caller` goes next, or NULL if no loader has the function. */
gw_cl_function gw_cl_resolve(enum gw_cl_id id, enum gw_cl_route route, const void *caller);

/* Does the program's dlsym of an OpenCL function, and gives a wrapper in place of a loader's function. */
void *gw_cl_look_up(void *library, const char *name, const void *caller);

/* Keeps the library that holds this function loaded, since gpuwhy may call it after the program's dlclose. */
void gw_cl_keep_loaded(gw_cl_function function);

/* The C library's dlsym. */
typedef void *(*gw_dlsym_function)(void *, const char *);
gw_dlsym_function gw_real_dlsym(void);

#endif
