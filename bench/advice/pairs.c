/* usage: PROGRAM              lists the pairs and the advice that each should get
 *        PROGRAM NAME FORM... runs the forms, each "before" or "after", and prints each one's time and result */
#include "pairs.h"
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static long long started_ns, elapsed_ns;

static long long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

void start_timer(void)
{
    started_ns = now_ns();
}

void stop_timer(void)
{
    elapsed_ns = now_ns() - started_ns;
}

void host_work(int us)
{
    for (long long end_ns = now_ns() + us * 1000LL; now_ns() < end_ns;) {
    }
}

void fill(float *values, size_t size_bytes)
{
    for (size_t i = 0; i < size_bytes / sizeof *values; i++)
        values[i] = (float)(i % 251);
}

float *host_floats(size_t size_bytes)
{
    float *values = malloc(size_bytes);
    if (!values)
        give_up(FAILED, "out of memory");
    fill(values, size_bytes);
    return values;
}

double sample(const float *values, size_t size_bytes)
{
    double sum = 0;
    for (size_t i = 0; i < size_bytes / sizeof *values; i += KIB)
        sum += values[i];
    return sum;
}

void give_up(int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    exit(code);
}

int main(int argc, char **argv)
{
    const struct pair *pair = pairs;
    for (; pair->name && (argc < 2 || strcmp(pair->name, argv[1]) != 0); pair++)
        if (argc < 2)
            printf("%s %s\n", pair->name, pair->advice);
    if (argc < 2)
        return 0;
    if (!pair->name)
        give_up(FAILED, "there is no pair named %s", argv[1]);
    printf("device %s\n", open_api());
    for (int i = 2; i < argc; i++) {
        bool fixed = strcmp(argv[i], "after") == 0;
        if (!fixed && strcmp(argv[i], "before") != 0)
            give_up(FAILED, "a form is \"before\" or \"after\", not %s", argv[i]);
        double result = pair->run(fixed);
        printf("%s %lld %.9g\n", argv[i], elapsed_ns, result);
    }
    return 0;
}
