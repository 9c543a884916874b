/* A successful exit finishes pending work. It has three stages, between which the program's own
 * exit handlers and destructors run:
 *
 * 1. Before all of them, if the main thread exits: work that needs wrapped memory is deferred, and
 *    contexts with a GPU finish the rest, while the driver and its libraries still work.
 * 2. Before the handlers that are older than the first context: all contexts finish what they can,
 *    while the program's global objects still exist.
 * 3. After all of them: a context that is still open finishes what is left, and ends its trace. If
 *    any work is lost, it is named and the exit status changes.
 *
 * Only the last stage decides anything, because a handler may still close the context. */
#include "api/exit.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "api/handles.h"
#include "graph/deferral.h"
#include "util/clock.h"
#include "util/exit.h"

/* How long an early stage waits without progress. It is short, because the work may be waiting for
 * an exit handler that runs later. */
#define EARLY_STAGE_TIMEOUT WF_SECOND
#define WATCHDOG_PERIOD (100 * WF_MILLISECOND)

/* glibc runs the destructors of the exiting thread's C++ objects before any exit handler. */
int wf_add_thread_destructor(void (*run)(void *), void *argument,
                             void *in_this_library) __asm__("__cxa_thread_atexit_impl");

/* Whether the process has ever opened a context. */
static atomic_bool was_used;

static struct {
    atomic_bool has_started;
    atomic_bool is_in_stage;
    _Atomic uint64_t heartbeat;
    _Atomic int64_t timeout; /* of the context that a stage is working on */
} watchdog;

static bool is_success(int status)
{
    return (status & 0xff) == EXIT_SUCCESS;
}

static int64_t timeout_of(const weft_context *context)
{
    return context->planner.options.exit_wait ? context->planner.options.exit_wait : WF_FOREVER;
}

/* Called while one of the program's exit handlers has not returned. The handler may be joining a
 * thread that waits for deferred work, so that work is resumed. `before` and `now` are the times
 * without progress at the previous call and at this one. */
static void help_handlers(int64_t before, int64_t now)
{
    if (!wf_contexts_try_lock())
        return;
    uint32_t place = 0;
    for (weft_context *context; (context = wf_context_next(&place));) {
        wf_graph *const graph = &context->planner.graph;
        if (atomic_load(&graph->deferral.level) == WF_DEFER_NOTHING)
            continue;
        if (now >= EARLY_STAGE_TIMEOUT && atomic_load(&graph->deferral.sleepers))
            wf_graph_resume(graph);
        else if (before < timeout_of(context) && now >= timeout_of(context) &&
                 wf_graph_has_deferred(graph))
            wf_drain_print(&context->planner,
                           "an exit handler has not returned, and work on wrapped memory is held "
                           "back until it calls weft_wait or weft_close");
    }
    wf_contexts_unlock();
}

/* A stage can hang inside a driver, or on a lock that the exiting thread held when a signal handler
 * called exit. Then only another thread can end the process. */
static void *run_watchdog(void *unused)
{
    uint64_t last_beat = 0;
    for (int64_t quiet = 0;; quiet += WATCHDOG_PERIOD) {
        const struct timespec period = wf_timespec(WATCHDOG_PERIOD);
        (void)nanosleep(&period, NULL);
        const uint64_t beat = atomic_load(&watchdog.heartbeat);
        quiet = beat == last_beat ? quiet : 0;
        last_beat = beat;
        if (!atomic_load(&watchdog.is_in_stage)) {
            help_handlers(quiet - WATCHDOG_PERIOD, quiet);
        } else if (quiet - 5 * WF_SECOND > atomic_load(&watchdog.timeout)) {
            wf_drain_print(NULL, "the exit is stuck, and all pending work is lost");
            (void)fcloseall(); /* In glibc this flushes every stream, and waits for no lock. */
            _exit(EXIT_FAILURE);
        }
    }
    return unused;
}

/* If the thread cannot start, the exit still works, but has no protection against hanging. */
static void start_watchdog(void)
{
    pthread_t thread;
    if (!atomic_exchange(&watchdog.has_started, true) &&
        wf_thread_start(&thread, "weft-exit", run_watchdog, NULL) == WEFT_OK)
        (void)pthread_detach(thread);
}

/* Calls `visit` for each open context, and returns whether any call returned true. A weft_close on
 * another thread waits meanwhile. */
static bool run_stage(bool (*visit)(weft_context *))
{
    bool result = false;
    uint32_t place = 0;
    wf_contexts_lock();
    for (weft_context *context; (context = wf_context_next(&place));)
        wf_drain_begin(&context->planner, &context->drain);
    place = 0;
    for (weft_context *context; (context = wf_context_next(&place));) {
        atomic_store(&watchdog.timeout, timeout_of(context));
        atomic_fetch_add(&watchdog.heartbeat, 1);
        atomic_store(&watchdog.is_in_stage, true);
        start_watchdog();
        result |= visit(context);
    }
    atomic_fetch_add(&watchdog.heartbeat, 1);
    atomic_store(&watchdog.is_in_stage, false);
    wf_contexts_unlock();
    return result;
}

static void add_all_work(weft_context *context)
{
    wf_graph_lock(&context->planner.graph);
    wf_drain_add_all(&context->planner, &context->drain);
    wf_graph_unlock(&context->planner.graph);
}

/* Adds what tasks have submitted, and returns whether there is any. What the program's other
 * threads submit meanwhile is left out, or the exit might never end. */
static bool add_work_of_tasks(weft_context *context)
{
    bool has_more = false;
    wf_graph_lock(&context->planner.graph);
    for (weft_queue *queue = context->queues; queue; queue = queue->next)
        has_more |= wf_drain_add(&context->planner, &context->drain, &queue->core.nested);
    wf_graph_unlock(&context->planner.graph);
    return has_more;
}

static void finish_all_work(weft_context *context)
{
    wf_drain *const drain = &context->drain;
    add_all_work(context);
    do
        drain->has_stalled |=
            !wf_drain_wait(&context->planner, drain, drain->has_stalled ? 0 : timeout_of(context),
                           &watchdog.heartbeat);
    while (add_work_of_tasks(context) && !drain->has_stalled);
}

static bool finish_if_on_gpu(weft_context *context)
{
    const bool is_on_gpu = wf_drain_needs_driver(&context->planner);
    if (is_on_gpu)
        finish_all_work(context);
    return is_on_gpu;
}

static bool finish_early(weft_context *context)
{
    if (finish_if_on_gpu(context))
        return true;
    add_all_work(context);
    return wf_drain_wait(&context->planner, &context->drain,
                         wf_min(EARLY_STAGE_TIMEOUT, timeout_of(context)), &watchdog.heartbeat);
}

/* Reports a failure that happened during the exit, and of which no wait has told the program. A
 * failed MPI operation counts whenever it happened, because MPI_Finalize fails the pending ones. */
static bool report_failure(weft_context *context)
{
    wf_planner *const planner = &context->planner;
    wf_failures *const failures = &planner->graph.failures;
    if (atomic_load(&failures->real_count) == context->drain.failures &&
        !atomic_load(&planner->graph.has_external_failure))
        return false;
    const wf_cause *cause = NULL;
    wf_graph_lock(&planner->graph);
    for (const weft_queue *queue = context->queues; queue; queue = queue->next) {
        const wf_cause *const own = wf_report_peek(failures, &queue->core.report).cause;
        if (own && (!cause || own->serial < cause->serial))
            cause = own;
    }
    wf_graph_unlock(&planner->graph);
    if (cause && cause->status == WEFT_ERR_CANCELLED)
        cause = atomic_load(&failures->latest_real);
    if (cause)
        wf_drain_print(planner, "work is lost at exit: %s", cause->message);
    return cause != NULL;
}

/* Returns whether the loss may be a surprise. It is none if the program stopped recording when the
 * recording made a call fail. */
static bool report_recordings(weft_context *context)
{
    uint64_t count = 0;
    bool is_surprise = false;
    wf_graph_lock(&context->planner.graph);
    for (const weft_queue *queue = context->queues; queue; queue = queue->next) {
        const uint64_t own = atomic_load(&queue->is_recording) ? queue->recording.count : 0;
        count += own;
        is_surprise |= own && !queue->capture.boxes.has_refused;
    }
    wf_graph_unlock(&context->planner.graph);
    if (count)
        wf_drain_print(&context->planner,
                       "%" PRIu64
                       " recorded submission%s lost at exit: the recording was never ended",
                       count, count == 1 ? " is" : "s are");
    return is_surprise;
}

/* Returns whether any work is lost. */
static bool conclude(weft_context *context)
{
    finish_all_work(context);
    bool has_lost = wf_drain_report(&context->planner, &context->drain);
    has_lost |= report_failure(context);
    has_lost |= report_recordings(context);
    atomic_store(&watchdog.timeout, WF_FOREVER); /* A large trace may take long to write. */
    if (wf_trace_finish(context->planner.devices.trace) != WEFT_OK)
        wf_drain_print(&context->planner, "%s", wf_message());
    return has_lost;
}

static void first_stage(int status, void *unused)
{
    (void)unused;
    if (is_success(status))
        (void)run_stage(finish_if_on_gpu);
}

static void middle_stage(int status, void *unused)
{
    (void)unused;
    if (is_success(status))
        (void)run_stage(finish_early);
}

/* glibc lets a handler call exit again. It then goes on with the remaining handlers, flushes the
 * streams, and ends with the new status. */
static void last_stage(int status, void *unused)
{
    (void)unused;
    if (!is_success(status) || !run_stage(conclude))
        return;
    wf_drain_print(NULL,
                   "the exit status is %d because work is lost: call weft_close before the exit",
                   EXIT_FAILURE);
    exit(EXIT_FAILURE);
}

/* A handler that is registered during the exit runs before all older ones. */
static void add_first_stage(void *unused)
{
    (void)on_exit(first_stage, unused);
}

/* The destructors of the program and all its libraries run inside one exit handler. The last stage
 * is registered from there, so it runs as soon as that handler has returned. */
__attribute__((destructor)) static void add_last_stage(void)
{
    if (atomic_load(&was_used))
        (void)on_exit(last_stage, NULL);
}

void wf_exit_install_handlers(void)
{
    static _Thread_local bool has_destructor;
    if (!atomic_exchange(&was_used, true))
        wf_exit_handler_set(middle_stage);
    /* Only the main thread gets the destructor. Another thread would run it when that thread ends,
     * while the process goes on. */
    if (!has_destructor && gettid() == getpid())
        has_destructor = wf_add_thread_destructor(add_first_stage, NULL, &was_used) == 0;
}

void wf_exit_reset_after_fork(void)
{
    atomic_store(&watchdog.has_started, false);
    atomic_store(&watchdog.is_in_stage, false);
}
