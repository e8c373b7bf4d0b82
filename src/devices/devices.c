#include "devices/devices.h"
#include "devices/survey.h"
#include <limits.h>

int gw_devices_print(FILE *out, bool measure)
{
    struct gw_survey survey = {.out = out, .measure = measure};
    gw_survey_opencl(&survey);
    fputc('\n', out);
    gw_survey_cuda(&survey);

    char path[PATH_MAX];
    if (survey.saved_count && gw_baseline_path(path, sizeof path))
        fprintf(out, "\nSaved to %s, which reports compare a program with.\n", path);
    if (!survey.device_count)
        fputs("\nNo device was found. To try gpuwhy without a GPU, install PoCL (pocl-opencl-icd).\n", out);
    return survey.device_count && !survey.failure_count ? 0 : 1;
}
