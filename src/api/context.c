/* Opening and closing contexts. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/handles.h"
#include "api/limits.h"
#include "util/arguments.h"

static void extend(wf_planner *planner, const weft_extension_ *extension)
{
    planner->extension = *extension;
    planner->devices.share = extension->share;
    planner->devices.sharers = extension->sharers;
    planner->devices.neighbour = extension->neighbour;
    planner->devices.neighbours = extension->neighbours;
    planner->devices.process = extension->process;
    planner->devices.processes = extension->processes;
}

static weft_context *open_context(const char *caller, const weft_extension_ *extension,
                                  const char *options, wf_arguments arguments)
{
    weft_context *const context = aligned_alloc(alignof(weft_context), sizeof *context);
    weft_status status = context ? WEFT_OK : wf_no_memory();
    if (context) {
        memset(context, 0, sizeof *context);
        if (extension)
            extend(&context->planner, extension);
        status = wf_planner_open(&context->planner, options, &arguments);
    }
    if (status == WEFT_OK)
        status = wf_stall_watch_start(&context->planner, &context->stall_watch);
    if (status == WEFT_OK)
        status = wf_context_register(context);
    if (status == WEFT_OK && extension)
        wf_pool_set_poll(context->planner.devices.pool, extension->poll, extension->self);
    if (wf_prefix_message(caller, status) == WEFT_OK)
        return context;
    if (context) {
        wf_stall_watch_stop(context->stall_watch);
        (void)wf_planner_close(&context->planner);
    }
    free(context);
    return wf_null_handle(WF_CONTEXT_HANDLE, NULL);
}

weft_context *weft_open(const char *options)
{
    return open_context(__func__, NULL, options, (wf_arguments){0});
}

static weft_context *open_with_arguments(const char *caller, const weft_extension_ *extension,
                                         const char *options, int *argc, char **argv)
{
    if (!argc || *argc < 0 || (*argc && !argv)) {
        wf_set_message("%s: %s", caller,
                       !argc       ? "argc is NULL"
                       : *argc < 0 ? "*argc is negative"
                                   : "argv is NULL");
        return wf_null_handle(WF_CONTEXT_HANDLE, NULL);
    }
    const wf_arguments arguments = {*argc, argv};
    weft_context *const context = open_context(caller, extension, options, arguments);
    if (context)
        *argc = wf_arguments_remove(arguments);
    return context;
}

weft_context *weft_open_with_arguments(const char *options, int *argc, char **argv)
{
    return open_with_arguments(__func__, NULL, options, argc, argv);
}

weft_context *wf_context_open_extended(const weft_extension_ *extension, const char *options,
                                       int *argc, char **argv)
{
    return open_with_arguments("weft_open", extension, options, argc, argv);
}

/* The earliest failure or refusal, on any queue, that no wait has reported. */
static weft_status first_unreported(weft_context *context)
{
    wf_planner *const planner = &context->planner;
    for (weft_queue *queue = context->queues; queue; queue = queue->next)
        wf_report_add(&planner->graph.failures, &planner->report,
                      wf_refusals_report(planner, &queue->core.report));
    return wf_cause_to_message(wf_refusals_report(planner, &planner->report).cause);
}

/* Ends all maps and waits for all work. It refuses if work waits for a map of this thread. Another
 * thread's map is ended here and not waited for, since no other thread may use the context now. */
static weft_status finish_work(wf_planner *planner)
{
    WF_TRY(wf_check_may_block());
    wf_refs nodes = {0};
    wf_graph_lock(&planner->graph);
    weft_status status = planner->mappings ? wf_graph_unfinished(&planner->graph, &nodes) : WEFT_OK;
    if (status == WEFT_OK)
        status = wf_check_not_held_up(planner, &nodes);
    wf_graph_unlock(&planner->graph);
    wf_refs_free(&nodes);
    /* If the check itself ran out of memory, the context must still close. */
    if (status == WEFT_ERR_DEADLOCK)
        return status;
    wf_unmap_all(planner);
    return wf_wait_for_all(planner);
}

/* The program may believe that the submissions of an open recording have run, so the close
 * fails. */
static void refuse_open_recordings(weft_context *context)
{
    for (weft_queue *queue = context->queues; queue; queue = queue->next) {
        if (!atomic_load(&queue->is_recording))
            continue;
        wf_set_message(
            "weft_close: a queue on %s is still recording, so its %" PRIu32 " submission%s never "
            "ran: call weft_record_end, and replay the graph",
            queue->device, queue->recording.count, queue->recording.count == 1 ? "" : "s");
        wf_refusal_note(&context->planner, &context->planner.report, WEFT_ERR_INVALID, NULL, 0);
    }
}

weft_status weft_close(weft_context *context)
{
    wf_trace_name_call(__func__);
    WF_TRY(wf_prefix_message(__func__, wf_context_check(context)));
    wf_planner *const planner = &context->planner;
    WF_TRY(wf_prefix_message(__func__, finish_work(planner)));
    refuse_open_recordings(context);
    const weft_extension_ extension = planner->extension;
    const weft_status closed = extension.self ? extension.close(extension.self) : WEFT_OK;
    if (wf_prefix_message(__func__, closed) != WEFT_OK)
        wf_refusal_note(planner, &planner->report, closed, NULL, 0);
    const weft_status written = wf_write_all_back(planner);
    weft_status status = first_unreported(context);
    status = status != WEFT_OK ? status : written;
    char message[WF_MESSAGE_SIZE];
    (void)snprintf(message, sizeof message, "%s", wf_message());

    while (context->graphs)
        weft_graph_destroy(context->graphs);
    wf_replays_free(&context->replays, planner);
    wf_context_unregister(context);
    for (weft_queue *queue = context->queues, *next = NULL; queue; queue = next) {
        next = queue->next;
        wf_queue_free(queue);
    }
    /* Nodes may still be freeing temporaries, and a refused write-back may have left transfers
     * running. */
    (void)wf_wait_for_all(planner);
    wf_stall_watch_stop(context->stall_watch);
    const weft_status traced = wf_close_with_limits(planner);
    if (extension.self)
        extension.free(extension.self);
    free(context);
    return status != WEFT_OK ? wf_fail(status, "%s", message) : traced;
}
