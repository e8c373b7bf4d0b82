#include "devices/devices.h"
#include "cli/cli.h"

static const struct gw_subcommand devices;

static int run(int count, char **arguments)
{
    static const struct option options[] = {{"measure", no_argument, NULL, 'm'}, {0}};
    bool measure = false;
    while (gw_next_option(&devices, count, arguments, "", options) != -1)
        measure = true;
    if (optind < count)
        return gw_fail("`gpuwhy devices` takes no operand, and was given %s", arguments[optind]);
    return gw_devices_print(stdout, measure);
}

static const struct gw_subcommand devices = {
    "devices",
    4,
    "devices [--measure]",
    "List the devices, and how gpuwhy attaches to them.",
    "  --measure  also measure bandwidth and launch latency, and keep the figures for pricing advice\n",
    run};
GW_REGISTER(gw_subcommand, devices);
