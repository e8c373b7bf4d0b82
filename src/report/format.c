#include "report/format.h"
#include <fnmatch.h>
#include <string.h>

GW_DECLARE_LIST(gw_output_format);

const struct gw_output_format *gw_output_format_named(const char *name)
{
    GW_EACH_REGISTERED(format, gw_output_format)
        if (strcmp((*format)->name, name) == 0)
            return *format;
    return NULL;
}

const struct gw_output_format *gw_output_format_for_file(const char *path)
{
    GW_EACH_REGISTERED(format, gw_output_format)
        if (fnmatch((*format)->files, path, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
            return *format;
    return NULL;
}

char *gw_output_format_names(void)
{
    struct gw_string names = {0};
    GW_EACH_REGISTERED(format, gw_output_format)
        gw_string_add(&names, "%s%s", names.length ? ", " : "", (*format)->name);
    return names.text;
}
