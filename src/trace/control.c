#include "trace/control.h"
#include "trace/clock.h"
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static int open_control(const char *folder, int flags)
{
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/" GW_CONTROL_FILE, folder) >= (int)sizeof path) {
        errno = ENAMETOOLONG;
        return -1;
    }
    return open(path, flags | O_CLOEXEC | O_NONBLOCK, 0600);
}

static struct gw_control *map_and_close(int fd, bool usable)
{
    void *control = usable ? mmap(NULL, sizeof(struct gw_control), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0) : NULL;
    int error = errno;
    close(fd);
    errno = error;
    return control == MAP_FAILED ? NULL : control;
}

struct gw_control *gw_control_create(const char *folder, uint32_t options, uint64_t max_size_bytes)
{
    const struct gw_control initial = {
        .header = {GW_MAGIC, GW_FORMAT_VERSION, 0}, .options = options, .max_size_bytes = max_size_bytes};
    int fd = open_control(folder, O_RDWR | O_CREAT | O_EXCL);
    if (fd < 0)
        return NULL;
    errno = ENOSPC; /* what a short write means */
    return map_and_close(fd, write(fd, &initial, sizeof initial) == sizeof initial);
}

static bool read_whole(int fd, struct gw_control *control)
{
    return read(fd, control, sizeof *control) == sizeof *control &&
           memcmp(control->header.magic, GW_MAGIC, sizeof control->header.magic) == 0;
}

struct gw_control *gw_control_attach(const char *folder)
{
    struct gw_control copy;
    int fd = open_control(folder, O_RDWR);
    if (fd < 0)
        return NULL;
    errno = EINVAL;
    return map_and_close(fd, read_whole(fd, &copy) && copy.header.version == GW_FORMAT_VERSION);
}

bool gw_control_read(const char *folder, struct gw_control *control)
{
    int fd = open_control(folder, O_RDONLY);
    if (fd < 0)
        return false;
    bool whole = read_whole(fd, control);
    close(fd);
    return whole;
}

void gw_control_stop(struct gw_control *control, enum gw_stop_reason reason, int error)
{
    uint32_t running = GW_STOP_NONE;
    if (atomic_compare_exchange_strong(&control->stop_reason, &running, reason)) {
        control->stop_errno = error;
        control->stop_ns = gw_now_ns();
    }
}
