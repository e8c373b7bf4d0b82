#include "cli/values.h"
#include "cli/cli.h"
#include <ctype.h>
#include <string.h>
#include <strings.h>

bool gw_parse_seconds(const char *option, const char *text, int64_t *ns)
{
    char *end;
    double seconds = strtod(text, &end);
    if (end == text || (*end && strcmp(end, "s") != 0) || !(seconds >= 1e-9 && seconds < 1e9))
        return !gw_fail("%s takes a number of seconds above 0, such as 10 or 0.5, not `%s`", option, text);
    *ns = (int64_t)(seconds * 1e9);
    return true;
}

bool gw_parse_size(const char *option, const char *text, uint64_t *size_bytes)
{
    static const char units[] = "KMGT";
    char *end;
    double size = strtod(text, &end);
    bool has_number = end != text;
    end += *end == ' ';
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        size *= (double)(UINT64_C(1024) << 10 * (unit - units));
        end += end[1] == 'i' ? 2 : 1;
    }
    if (!has_number || (*end && strcasecmp(end, "B") != 0) || !(size >= 1 && size < 1e18))
        return !gw_fail("%s takes a size above 0, such as 500M or 2G, not `%s`", option, text);
    *size_bytes = (uint64_t)size;
    return true;
}

bool gw_parse_severity(const char *option, const char *text, enum gw_severity *severity)
{
    for (*severity = 0; *severity < GW_SEVERITY_COUNT; ++*severity)
        if (strcasecmp(text, gw_severity_name(*severity)) == 0)
            return true;
    return !gw_fail("%s takes error, warning, advice or note, not `%s`", option, text);
}
