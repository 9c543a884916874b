#include "plan/stall.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "graph/survey.h"
#include "util/clock.h"
#include "util/error.h"

/* Looks are counted, not timed, so a process that was stopped has not stalled. */
enum { LOOKS = 8 };

struct wf_stall_watch {
    wf_planner *planner;
    pthread_t thread;
    _Atomic uint32_t is_stopping; /* a futex */
    wf_progress progress;
};

/* Returns false at the stop. */
static bool rest(wf_stall_watch *watch)
{
    const int64_t end = wf_now() + wf_max(watch->planner->options.stall / LOOKS, WF_MILLISECOND);
    for (int64_t now; !atomic_load(&watch->is_stopping) && (now = wf_now()) < end;)
        wf_futex_wait(&watch->is_stopping, 0, end - now);
    return !atomic_load(&watch->is_stopping);
}

/* Gives a number that grows with progress. The steps of a replay are no nodes, so the threads'
 * own counts are added. A device that nothing waits for is not polled, and would seem stuck. */
static uint64_t look(wf_stall_watch *watch)
{
    wf_planner *const planner = watch->planner;
    wf_graph_lock(&planner->graph);
    wf_graph_progress(&planner->graph, &watch->progress);
    wf_graph_unlock(&planner->graph);
    for (uint32_t device = 1; device < WF_MAX_DEVICES; device++)
        for (uint32_t stream = 0; stream < WF_MAX_STREAMS; stream++)
            if (watch->progress.newest[device][stream])
                wf_gpu_want(wf_devices_gpu(&planner->devices, device),
                            watch->progress.newest[device][stream]);
    uint64_t steps = watch->progress.finished;
    wf_activity activity;
    for (int32_t k = 0; wf_cpu_activity(planner->devices.cpu, k, &activity); k++)
        steps += activity.ends;
    return steps;
}

/* Not through stdio, whose lock the stalled thread may hold. */
static void print(const char *text, size_t size)
{
    while (size) {
        const ssize_t written = write(STDERR_FILENO, text, size);
        if (written < 0 && errno == EINTR)
            continue;
        if (written <= 0)
            return;
        text += written;
        size -= (size_t)written;
    }
}

static void report(wf_planner *planner)
{
    static const char brief[] = "weft: no progress, and no memory to say why\n";
    wf_text text = {0};
    wf_graph_lock(&planner->graph);
    wf_stall_report(planner, &text);
    wf_graph_unlock(&planner->graph);
    print(text.failed ? brief : text.data, text.failed ? sizeof brief - 1 : text.length);
    wf_text_free(&text);
}

static void *keep_watch(void *self)
{
    wf_stall_watch *const watch = self;
    uint64_t last_steps = 0;
    int64_t stalled_looks = 0;
    while (rest(watch)) {
        const uint64_t steps = look(watch);
        stalled_looks = (steps == last_steps ? stalled_looks : 0) + 1;
        if (!watch->progress.is_busy)
            stalled_looks = 0;
        last_steps = steps;
        if (stalled_looks == LOOKS + 1)
            report(watch->planner);
    }
    return NULL;
}

weft_status wf_stall_watch_start(wf_planner *planner, wf_stall_watch **started)
{
    if (!planner->options.stall)
        return WEFT_OK;
    wf_stall_watch *const watch = calloc(1, sizeof *watch);
    if (!watch)
        return wf_no_memory();
    watch->planner = planner;
    wf_cpu_keep_activities(planner->devices.cpu);
    const weft_status status = wf_thread_start(&watch->thread, "weft-stall", keep_watch, watch);
    if (status == WEFT_OK)
        *started = watch;
    else
        free(watch);
    return status;
}

void wf_stall_watch_stop(wf_stall_watch *watch)
{
    if (!watch)
        return;
    atomic_store(&watch->is_stopping, 1);
    wf_futex_wake(&watch->is_stopping);
    (void)pthread_join(watch->thread, NULL);
    free(watch);
}
