/* An output file that appears whole or not at all. */
#ifndef GW_CLI_OUTPUT_H
#define GW_CLI_OUTPUT_H

#include <stdio.h>

struct gw_output {
    FILE *file;
    char *path;
    char *draft; /* NULL when writing straight to stdout, a pipe or a device */
};

/* Both return NULL, or a sentence for the caller to free. A NULL path is stdout. */
char *gw_output_open(struct gw_output *output, const char *path);
/* Puts the file in place, unless `error`, which it takes over, says that writing failed. */
char *gw_output_close(struct gw_output *output, char *error);

#endif
