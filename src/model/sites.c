#include "model/sites.h"
#include <fnmatch.h>

static bool matches(const char *path, const char *const *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (fnmatch(patterns[i], path, 0) == 0)
            return true;
    return false;
}

bool gw_is_system_module(const char *path)
{
    static const char *const patterns[] = {"/usr/lib*",         "/lib*",        "/usr/bin/*",   "/usr/local/cuda*",
                                           "*/site-packages/*", "*/libOpenCL*", "*/libgpuwhy*", "*/dist-packages/*",
                                           "*/libstdc++.so*",   "*/libgomp*",   "*/libc.so*",   "*/libpython3*"};
    return matches(path, patterns, GW_LENGTH(patterns));
}

/* Headers that are compiled into the user's program, and the stubs that nvcc writes. */
static bool is_system_source(const char *path)
{
    static const char *const patterns[] = {
        "/usr/include/*", "/usr/local/include/*", "/usr/lib*",         "/usr/local/cuda*",      "*/include/c++/*",
        "*/CL/cl.hpp",    "*/CL/cl2.hpp",         "*/opencl.hpp",      "*/targets/*/include/*", "*/site-packages/*",
        "*/tmpxft_*",     "*.cudafe1.*",          "*/boost/compute/*", "*/include/viennacl/*"};
    return matches(path, patterns, GW_LENGTH(patterns));
}

/* The higher the better: the user's line, the user's module, the caller of the loader. */
static int rank_frame(const struct gw_model *model, const bool *system_modules, struct gw_map *system_sources,
                      const struct gw_frame *frame)
{
    const struct gw_module *module = &model->modules.items[frame->module];
    if (!module->path)
        return 0;
    if (system_modules[frame->module])
        return fnmatch("*/libOpenCL*", module->path, 0) == 0 ? 1 : 2;
    if (!frame->file)
        return module->is_program ? 4 : 3;
    uint32_t *known = gw_map_at(system_sources, (uintptr_t)frame->file, 0);
    if (!*known)
        *known = is_system_source(frame->file) ? 2 : 5;
    return (int)*known;
}

void gw_sites_choose(struct gw_model *model)
{
    struct gw_map sites = {0}, system_sources = {0};
    bool *system_modules = gw_alloc(model->modules.count, sizeof *system_modules);
    GW_EACH_ID(id, model->modules)
        system_modules[id] = gw_is_system_module(model->modules.items[id].path);
    GW_EACH_ID(id, model->stacks) {
        struct gw_stack *stack = &model->stacks.items[id];
        const struct gw_frame *best = NULL;
        int best_rank = 0;
        for (uint32_t i = 0; i < stack->frame_count; i++) {
            const struct gw_frame *frame = &model->frames.items[stack->first_frame + i];
            /* The outermost frame is the program's start-up code, which says nothing. */
            int rank = i && i + 1 == stack->frame_count && !frame->file
                           ? 0
                           : rank_frame(model, system_modules, &system_sources, frame);
            if (rank > best_rank) {
                best = frame;
                best_rank = rank;
            }
        }
        if (!best)
            continue;
        gw_id *site = best->file ? gw_map_at(&sites, (uintptr_t)best->file, best->line)
                                 : gw_map_at(&sites, best->module, best->offset);
        if (!*site)
            *site = GW_PUSH(model->sites, (struct gw_site){*best, id});
        stack->site = *site;
    }
    free(system_modules);
    gw_map_free(&sites);
    gw_map_free(&system_sources);
}
