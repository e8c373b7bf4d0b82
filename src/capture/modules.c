#include "capture/modules.h"
#include "capture/stamp.h"
#include "trace/clock.h"
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <sys/stat.h>

struct gw_known_module {
    struct gw_known_module *next;
    uintptr_t base;
    uint32_t number;
    char name[]; /* with the base, because another library may take an unloaded one's place */
};

static const struct link_map *find_link_map(uintptr_t address)
{
#if __GLIBC_PREREQ(2, 35)
    struct dl_find_object found; /* takes no lock, which matters in a forked child */
    return _dl_find_object((void *)address, &found) == 0 ? found.dlfo_link_map : NULL;
#else
    Dl_info info;
    void *map;
    return dladdr1((void *)address, &info, &map, RTLD_DL_LINKMAP) ? map : NULL;
#endif
}

bool gw_modules_are_same(uintptr_t address, uintptr_t other_address)
{
    const struct link_map *map = find_link_map(address);
    return map && map == find_link_map(other_address);
}

/* The size and time let the supervisor notice a file that was rebuilt while the program ran. */
static void describe(struct gw_writer *writer, uint32_t number, const char *name)
{
    static struct gw_schema schema = {GW_API_NONE, "module", "id:u path:s size_bytes:u modified_ns:u is_program:u", 0};
    const char *file = name[0] ? name : "/proc/self/exe";
    char path[PATH_MAX];
    struct stat about;
    if (stat(file, &about) != 0)
        about = (struct stat){0};
    gw_writer_fact(
        writer, &schema, gw_stamp_ns(),
        (struct gw_value[]){gw_number(number), gw_text(realpath(file, path) ? path : name), gw_number(about.st_size),
                            gw_number(about.st_mtim.tv_sec * GW_SECOND + about.st_mtim.tv_nsec), gw_number(!name[0])});
}

uint32_t gw_modules_locate(struct gw_modules *modules, struct gw_writer *writer, uintptr_t address, uint64_t *offset)
{
    const struct link_map *map = find_link_map(address - 1);
    *offset = map ? address - map->l_addr : address;
    if (!map)
        return 0;
    const char *name = map->l_name ? map->l_name : "";
    for (const struct gw_known_module *known = modules->known; known; known = known->next)
        if (known->base == map->l_addr && strcmp(known->name, name) == 0)
            return known->number;
    size_t name_bytes = strlen(name) + 1;
    struct gw_known_module *known = malloc(sizeof *known + name_bytes);
    if (!known)
        return 0;
    *known = (struct gw_known_module){modules->known, map->l_addr, ++modules->count};
    memcpy(known->name, name, name_bytes);
    modules->known = known;
    describe(writer, known->number, name);
    return known->number;
}
