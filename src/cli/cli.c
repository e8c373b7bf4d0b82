#include "cli/cli.h"
#include "base/string.h"
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

int gw_fail(const char *format, ...)
{
    char *message;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&message, format, arguments) < 0)
        gw_out_of_memory();
    va_end(arguments);
    char *printable = gw_printable(message);
    fprintf(stderr, "gpuwhy: %s\n", printable);
    free(printable);
    free(message);
    return GW_EXIT_FAILURE;
}

int gw_next_option(const struct gw_subcommand *subcommand, int count, char **arguments, const char *letters,
                   const struct option *options)
{
    int stops = letters[0] == '+';
    opterr = 0;
    int option =
        getopt_long(count, arguments, gw_words("%s:%s", stops ? "+" : "", letters + stops).text, options, NULL);
    if (option != '?' && option != ':')
        return option;
    const char *given = arguments[optind - 1];
    if (optopt == 'h' || strcmp(given, "--help") == 0) {
        printf("usage: gpuwhy %s\n\n%s\n%s%s", subcommand->usage, subcommand->summary, *subcommand->options ? "\n" : "",
               subcommand->options);
        exit(0);
    }
    struct gw_words name =
        strncmp(given, "--", 2) == 0 || optopt > 127 ? gw_words("%s", given) : gw_words("-%c", optopt);
    if (option == ':')
        exit(gw_fail("%s needs a value. See `gpuwhy %s --help`.", name.text, subcommand->name));
    exit(gw_fail("%s is not an option of `gpuwhy %s`. See `gpuwhy %s --help`.", name.text, subcommand->name,
                 subcommand->name));
}
