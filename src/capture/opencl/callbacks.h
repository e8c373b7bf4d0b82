/* The program's event and destructor callbacks, which run through wrappers. */
#ifndef GW_CAPTURE_OPENCL_CALLBACKS_H
#define GW_CAPTURE_OPENCL_CALLBACKS_H

#include "capture/opencl/call.h"

/* Whether this thread is inside one. */
bool gw_cl_in_callback(void);

#endif
