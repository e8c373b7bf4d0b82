#include "base/progress.h"
#include "base/string.h"
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { QUIET_MS = 1000, TICK_MS = 200 };

#define ERASE "\r\033[K"

static struct {
    _Atomic(const char *) words;
    _Atomic uint64_t done, total;
    _Atomic uint32_t rank, rank_count;
    pthread_t thread;
    int stop; /* an eventfd */
    bool running;
} progress = {.words = "working"};

static void *show(void *unused)
{
    struct pollfd stop = {progress.stop, POLLIN, 0};
    unsigned elapsed_ms = 0;
    for (unsigned pause_ms = QUIET_MS; poll(&stop, 1, (int)pause_ms) <= 0; pause_ms = TICK_MS) {
        uint64_t total = progress.total, done = progress.done;
        struct gw_words rank = {""}, part = {""};
        elapsed_ms += pause_ms;
        if (progress.rank_count > 1)
            rank = gw_words("rank %u of %u: ", progress.rank + 1, progress.rank_count);
        if (total && done <= total)
            part = gw_words(", %s", gw_percent((int64_t)done, (int64_t)total).text);
        dprintf(STDERR_FILENO, ERASE "gpuwhy: %s%s%s (%u s)", rank.text, progress.words, part.text, elapsed_ms / 1000);
    }
    if (elapsed_ms)
        dprintf(STDERR_FILENO, ERASE);
    return unused;
}

void gw_progress_start(void)
{
    const char *terminal = getenv("TERM");
    if (progress.running || !isatty(STDERR_FILENO) || (terminal && strcmp(terminal, "dumb") == 0))
        return;
    progress.stop = eventfd(0, EFD_CLOEXEC);
    progress.running = progress.stop >= 0 && pthread_create(&progress.thread, NULL, show, NULL) == 0;
}

void gw_progress_stop(void)
{
    if (!progress.running)
        return;
    eventfd_write(progress.stop, 1);
    pthread_join(progress.thread, NULL);
    close(progress.stop);
    progress.running = false;
}

void gw_progress_stage(const char *words, uint64_t total)
{
    progress.done = 0;
    progress.total = total;
    progress.words = words;
}

void gw_progress_at(uint64_t done)
{
    atomic_store_explicit(&progress.done, done, memory_order_relaxed);
}

void gw_progress_rank(uint32_t position, uint32_t count)
{
    progress.rank = position;
    progress.rank_count = count;
}
