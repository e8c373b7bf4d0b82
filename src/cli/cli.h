/* The subcommands, and what they share. */
#ifndef GW_CLI_CLI_H
#define GW_CLI_CLI_H

#include "base/memory.h"
#include "base/registry.h"
#include <getopt.h>

/* Register one with GW_REGISTER(gw_subcommand, ...). */
struct gw_subcommand {
    const char *name;
    int order;                                /* in the help */
    const char *usage;                        /* what follows "gpuwhy " */
    const char *summary;                      /* one line */
    const char *options;                      /* the lines of its help */
    int (*main)(int count, char **arguments); /* arguments[0] is its name */
};

/* Prints "gpuwhy: ..." on stderr, and returns GW_EXIT_FAILURE. */
__attribute__((format(printf, 1, 2))) int gw_fail(const char *format, ...);

/* getopt_long, which also handles -h, --help and mistakes by exiting. `letters` lists the short options; if it starts
 * with '+', the first operand ends them. Returns -1 after the last option. */
int gw_next_option(const struct gw_subcommand *subcommand, int count, char **arguments, const char *letters,
                   const struct option *options);

#endif
