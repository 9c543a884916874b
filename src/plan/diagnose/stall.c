#include "plan/diagnose/stall.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "graph/snapshot.h"
#include "util/clock.h"
#include "util/error.h"

/* A stall is this many polls without progress. The polls are counted instead of reading the clock,
 * so a process that was suspended is not reported as stalled. */
enum { POLLS = 8 };

struct wf_stall_watch {
    wf_planner *planner;
    pthread_t thread;
    _Atomic uint32_t is_stopping; /* a futex */
    wf_progress progress;
};

/* Sleeps until the next poll. Returns false once the watchdog is to stop. */
static bool sleep_until_next_poll(wf_stall_watch *watch)
{
    const int64_t end = wf_now() + wf_max(wf_stall_limit(watch->planner) / POLLS, WF_MILLISECOND);
    for (int64_t now; !atomic_load(&watch->is_stopping) && (now = wf_now()) < end;)
        wf_futex_wait(&watch->is_stopping, 0, end - now);
    return !atomic_load(&watch->is_stopping);
}

/* Returns a number that changes whenever there is progress. The steps of a replay are not nodes, so
 * the workers' own counts are added. Nobody polls a device that nothing waits for, and it would
 * seem stuck, so this also asks for each stream's newest operation. */
static uint64_t poll_progress(wf_stall_watch *watch)
{
    wf_planner *const planner = watch->planner;
    wf_graph_lock(&planner->graph);
    wf_graph_progress(&planner->graph, &watch->progress);
    wf_graph_unlock(&planner->graph);
    for (uint32_t device = 1; device < WF_MAX_DEVICES; device++)
        for (uint32_t stream = 0; stream < WF_MAX_STREAMS; stream++)
            if (watch->progress.newest[device][stream])
                wf_gpu_poll_until(wf_devices_gpu(&planner->devices, device),
                                  watch->progress.newest[device][stream]);
    uint64_t steps = watch->progress.finished;
    wf_activity activity;
    for (int32_t k = 0; wf_cpu_activity(planner->devices.cpu, k, &activity); k++)
        steps += activity.ends;
    const weft_extension_ *const extension = &planner->extension;
    const uint64_t wait = extension->self ? extension->describe_wait(extension->self, NULL, 0) : 0;
    watch->progress.is_busy |= wait != 0;
    return steps + wait;
}

/* Avoids stdio, because the stalled thread may hold the lock of stderr. */
static void write_to_stderr(const char *text, size_t size)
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

/* Prints the report, and returns whether there was anything to print. */
static bool report(wf_planner *planner)
{
    static const char fallback[] = "weft: no progress, and no memory to say why\n";
    wf_text text = {0};
    wf_graph_lock(&planner->graph);
    wf_stall_report(planner, &text);
    wf_graph_unlock(&planner->graph);
    write_to_stderr(text.failed ? fallback : text.data,
                    text.failed ? sizeof fallback - 1 : text.length);
    const bool has_printed = text.failed || text.length;
    wf_text_free(&text);
    return has_printed;
}

static void *run_watchdog(void *self)
{
    wf_stall_watch *const watch = self;
    uint64_t last_steps = 0;
    int64_t stalled_polls = 0;
    bool is_reported = false;
    while (sleep_until_next_poll(watch)) {
        const uint64_t steps = poll_progress(watch);
        stalled_polls = (steps == last_steps ? stalled_polls : 0) + 1;
        if (!watch->progress.is_busy)
            stalled_polls = 0;
        last_steps = steps;
        is_reported = stalled_polls > POLLS && (is_reported || report(watch->planner));
    }
    return NULL;
}

weft_status wf_stall_watch_start(wf_planner *planner, wf_stall_watch **started)
{
    if (!wf_stall_limit(planner))
        return WEFT_OK;
    wf_stall_watch *const watch = calloc(1, sizeof *watch);
    if (!watch)
        return wf_no_memory();
    watch->planner = planner;
    if (planner->options.stall != WF_AUTOMATIC)
        wf_cpu_keep_activities(planner->devices.cpu);
    const weft_status status = wf_thread_start(&watch->thread, "weft-stall", run_watchdog, watch);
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
