#include "report/report.h"
#include "cli/cli.h"
#include "cli/output.h"

static const struct gw_subcommand report;

static int write_report(struct gw_model *model, const struct gw_report_format *format, const char *path)
{
    struct gw_output output;
    char *error = gw_output_open(&output, path);
    if (!error) {
        struct gw_analysis analysis = {.model = model};
        error = gw_output_close(&output, format->write(&analysis, output.file));
        gw_analysis_free(&analysis);
    }
    int code = error ? gw_fail("%s", error) : 0;
    free(error);
    return code;
}

static int run(int count, char **arguments)
{
    static const struct option options[] = {
        {"format", required_argument, NULL, 'f'}, {"output", required_argument, NULL, 'o'}, {0}};
    const char *format_name = "text", *path = NULL;
    for (int option; (option = gw_next_option(&report, count, arguments, "o:", options)) != -1;)
        *(option == 'f' ? &format_name : &path) = optarg;
    const struct gw_report_format *format = gw_report_format_find(format_name);
    if (!format) {
        char *names = gw_report_format_names();
        gw_fail("there is no format %s. The formats are: %s", format_name, names);
        free(names);
        return GW_EXIT_FAILURE;
    }
    if (optind != count - 1)
        return gw_fail("give one trace folder: gpuwhy %s", report.usage);
    char *error;
    struct gw_model *model = gw_model_load(arguments[optind], 0, &error);
    int code = model ? write_report(model, format, path) : gw_fail("%s", error);
    gw_model_free(model);
    free(error);
    return code;
}

static const struct gw_subcommand report = {"report",
                                            2,
                                            "report DIR [--format FORMAT] [-o FILE]",
                                            "Report on a trace that an earlier run left in DIR.",
                                            "  --format FORMAT  text (the default) or json\n"
                                            "  -o FILE          write to FILE, not to stdout\n",
                                            run};
GW_REGISTER(gw_subcommand, report);
