#include "base/memory.h"
#include <stdarg.h>
#include <stdio.h>

void gw_out_of_memory(void)
{
    fputs("gpuwhy: out of memory. The trace is kept; `gpuwhy report` reads it on a machine with more.\n", stderr);
    exit(GW_EXIT_FAILURE);
}

void *gw_alloc(size_t count, size_t item_bytes)
{
    void *memory = calloc(count ? count : 1, item_bytes);
    if (!memory)
        gw_out_of_memory();
    return memory;
}

char *gw_format(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        gw_out_of_memory();
    return text;
}
