/* `gpuwhy devices`: what this machine has, how gpuwhy attaches to it, and how fast it normally is. */
#ifndef GW_DEVICES_DEVICES_H
#define GW_DEVICES_DEVICES_H

#include <stdbool.h>
#include <stdio.h>

/* Describes every OpenCL and CUDA device. With `measure`, also times each, and saves the figures (see baseline.h).
 * Returns an exit code: 0, or 1 if there is no device, or one could not be measured, or the figures could not be saved.
 * This initialises the drivers, so the process must not fork a user of them afterwards. */
int gw_devices_print(FILE *out, bool measure);

#endif
