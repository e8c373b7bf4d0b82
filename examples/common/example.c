#include "common/example.h"
#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static void complain(const char *format, va_list arguments)
{
    char message[1024];
    vsnprintf(message, sizeof message, format, arguments);
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, message);
}

void fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    complain(format, arguments);
    va_end(arguments);
    exit(1);
}

void fail_usage(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    complain(format, arguments);
    va_end(arguments);
    exit(2);
}

static void print_help(const struct usage *usage)
{
    printf("usage: %s [OPTION]...%s\n%s\n\n", program_invocation_short_name, usage->files ? " [FILE]..." : "",
           usage->summary);
    printf("  %-18s%s\n", "--as-asked", usage->mistake);
    printf("  %-18s%s\n", "--small", "a size that takes seconds on a CPU");
    printf("  %-18s%s\n", "--device WHICH",
           "a number from `gpuwhy devices`, or part of a name (default: the first GPU)");
    for (size_t i = 0; i < COUNT_OF(usage->extras) && usage->extras[i].name; i++) {
        char label[32];
        snprintf(label, sizeof label, "--%s%s", usage->extras[i].name, usage->extras[i].most ? " N" : "");
        printf("  %-18s%s\n", label, usage->extras[i].help);
    }
    if (usage->files)
        printf("  %-18s%s\n", "FILE", usage->files);
}

static void set_extra(const struct extra_option *extra, const char *text)
{
    long value = 1;
    if (extra->most) {
        char *end;
        value = strtol(text, &end, 10);
        if (*end || value < 1 || value > extra->most)
            fail_usage("--%s takes a whole number from 1 to %d, not '%s'", extra->name, extra->most, text);
    }
    *extra->value = (int)value;
}

struct options parse_options(int argc, char **argv, const struct usage *usage)
{
    enum { AS_ASKED, SMALL, DEVICE, HELP, FIRST_EXTRA };
    struct option table[FIRST_EXTRA + COUNT_OF(usage->extras) + 1] = {{"as-asked", no_argument, NULL, AS_ASKED},
                                                                      {"small", no_argument, NULL, SMALL},
                                                                      {"device", required_argument, NULL, DEVICE},
                                                                      {"help", no_argument, NULL, HELP}};
    for (int i = 0; i < (int)COUNT_OF(usage->extras); i++)
        table[FIRST_EXTRA + i] = (struct option){
            usage->extras[i].name, usage->extras[i].most ? required_argument : no_argument, NULL, FIRST_EXTRA + i};

    setvbuf(stdout, NULL, _IOLBF, 0); /* what was printed survives a hang, and a fork does not repeat it */
    struct options options = {0};
    for (int found; (found = getopt_long(argc, argv, "", table, NULL)) != -1;) {
        if (found == AS_ASKED) {
            options.as_asked = true;
        } else if (found == SMALL) {
            options.small = true;
        } else if (found == DEVICE) {
            options.device = optarg;
        } else if (found == HELP) {
            print_help(usage);
            exit(0);
        } else if (found == '?') {
            fail_usage("--help lists the options");
        } else {
            set_extra(&usage->extras[found - FIRST_EXTRA], optarg);
        }
    }
    options.files = argv + optind;
    options.file_count = argc - optind;
    if (options.file_count && !usage->files)
        fail_usage("unexpected argument '%s'; --help lists the options", options.files[0]);
    return options;
}

void *allocate(size_t count, size_t item_bytes)
{
    void *memory = calloc(count ? count : 1, item_bytes);
    if (!memory)
        fail("out of memory for %zu items of %zu bytes; try --small", count, item_bytes);
    return memory;
}

double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

float *seeded_floats(size_t count, float scale, uint64_t seed)
{
    float *values = allocate(count, sizeof *values);
    seed = (seed + 1) * 0x9e3779b97f4a7c15;
    unsigned short state[3] = {seed >> 16, seed >> 32, seed >> 48};
    for (size_t i = 0; i < count; i++)
        values[i] = scale * (float)(2 * erand48(state) - 1);
    return values;
}

bool check_floats(const char *what, const float *found, const float *expected, size_t count, double tolerance)
{
    double largest = 0, worst = 0;
    for (size_t i = 0; i < count; i++) {
        double difference = fabsf(found[i] - expected[i]);
        if (difference > worst || isnan(difference))
            worst = difference;
        if (fabsf(expected[i]) > largest)
            largest = fabsf(expected[i]);
    }
    bool right = largest > 0 && worst <= tolerance * largest;
    printf("check: %s %s the CPU reference (largest difference %.1e in values up to %.3g)\n", what,
           right ? "matches" : "DIFFERS FROM", worst, largest);
    return right;
}
