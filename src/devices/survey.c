#include "devices/survey.h"
#include <dlfcn.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

void gw_survey_row(struct gw_survey *survey, const char *label, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fprintf(survey->out, "    %-10s", label);
    vfprintf(survey->out, format, arguments);
    fputc('\n', survey->out);
    va_end(arguments);
    fflush(survey->out); /* a driver may crash or hang in the next step, and this shows which */
}

static void print_bandwidth(struct gw_survey *survey, const char *label, const struct gw_bandwidth *bandwidth)
{
    char map[64] = "";
    if (bandwidth->map_bytes_per_s > 0)
        snprintf(map, sizeof map, ", %.1f GB/s by map + memcpy", bandwidth->map_bytes_per_s / 1e9);
    gw_survey_row(survey, label, "%.1f GB/s pageable, %.1f GB/s pinned%s", bandwidth->pageable_bytes_per_s / 1e9,
                  bandwidth->pinned_bytes_per_s / 1e9, map);
}

static void print_baseline(struct gw_survey *survey, const struct gw_baseline *baseline)
{
    print_bandwidth(survey, "upload", &baseline->upload);
    print_bandwidth(survey, "download", &baseline->download);
    if (baseline->download.map_bytes_per_s > 0)
        gw_survey_row(survey, "mapping", "%s",
                      baseline->zero_copy
                          ? "copies nothing: use the mapped memory in place; map + memcpy is just a read"
                          : "copies the data: map + memcpy copies it twice, a read once");
    gw_survey_row(survey, "latency", "%.1f µs for a tiny read, %.1f µs for an empty kernel and a wait",
                  (double)baseline->transfer_ns / 1e3, (double)baseline->launch_ns / 1e3);
    if (baseline->enqueue_ns)
        gw_survey_row(survey, "launches", "%.1f µs each when many share one wait", (double)baseline->enqueue_ns / 1e3);
}

void gw_survey_measured(struct gw_survey *survey, const struct gw_baseline *baseline, int error)
{
    if (error) {
        gw_survey_row(survey, "speed", "could not be measured: the driver returned error %d", error);
        survey->failure_count++;
        return;
    }
    print_baseline(survey, baseline);
    char path[PATH_MAX];
    if (!gw_baseline_path(path, sizeof path)) {
        gw_survey_row(survey, "not saved", "neither XDG_CACHE_HOME nor HOME names a folder");
        survey->failure_count++;
    } else if ((error = gw_baseline_save(baseline)) != 0) {
        gw_survey_row(survey, "not saved", "%s: %s", path, strerror(error));
        survey->failure_count++;
    } else {
        survey->saved_count++;
    }
}

void gw_survey_recall(struct gw_survey *survey, enum gw_api api, const char *name)
{
    struct gw_baseline baseline;
    if (!gw_baseline_load(api, name, &baseline)) {
        gw_survey_row(survey, "speed", "not measured yet: run `gpuwhy devices --measure`");
        return;
    }
    gw_survey_row(survey, "speed", "as measured earlier:");
    print_baseline(survey, &baseline);
}

const char *gw_library_path(const void *symbol, char *path, const char *fallback)
{
    Dl_info library;
    return dladdr(symbol, &library) && realpath(library.dli_fname, path) ? path : fallback;
}
