#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/handles.h"
#include "util/arguments.h"

const char *weft_error(void)
{
    return wf_message();
}

const char *weft_version(void)
{
    return PACKAGE_VERSION;
}

const char *weft_status_name(weft_status status)
{
#define NAME(name, value) [value] = #name,
    static const char *const names[] = {WEFT_STATUSES(NAME)};
    return (size_t)status < WF_COUNT(names) ? names[status] : "unknown status";
}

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
    if (wf_blame(caller, status) == WEFT_OK)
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
        wf_say("%s: %s", caller,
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

static weft_status first_unreported(weft_context *context)
{
    wf_planner *const planner = &context->planner;
    for (weft_queue *queue = context->queues; queue; queue = queue->next)
        wf_report_add(&planner->graph.failures, &planner->report,
                      wf_refusals_report(planner, &queue->lane.report));
    return wf_cause_tell(wf_refusals_report(planner, &planner->report).cause);
}

/* Another thread's map cannot be waited for, since no other thread may use the context now. */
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
    if (status == WEFT_ERR_DEADLOCK) /* a lack of memory to find out must not keep it open */
        return status;
    wf_unmap_all(planner);
    return wf_wait_for_all(planner);
}

weft_status weft_close(weft_context *context)
{
    wf_trace_name_call(__func__);
    WF_TRY(wf_blame(__func__, wf_context_check(context)));
    wf_planner *const planner = &context->planner;
    WF_TRY(wf_blame(__func__, finish_work(planner)));
    const weft_extension_ extension = planner->extension;
    const weft_status parted = extension.self ? extension.close(extension.self) : WEFT_OK;
    if (wf_blame(__func__, parted) != WEFT_OK)
        wf_refusal_note(planner, &planner->report, parted, NULL, 0);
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
    /* Temporaries are being freed, and a write-back that was refused may have left copies. */
    (void)wf_wait_for_all(planner);
    wf_stall_watch_stop(context->stall_watch);
    const weft_status traced = wf_planner_close(planner);
    if (extension.self)
        extension.free(extension.self);
    free(context);
    return status != WEFT_OK ? wf_fail(status, "%s", message) : traced;
}

static int64_t read_counter(weft_context *context, size_t which)
{
    wf_planner *const planner = &context->planner;
    if (which == WF_TALLY_COUNT)
        return wf_graph_submissions_run(&planner->graph) + context->replays.steps_run;
    int64_t total = 0;
    for (uint32_t k = 0; k < WF_MAX_DEVICES; k++) {
        const wf_gpu *const gpu = wf_devices_gpu(&planner->devices, k);
        if (gpu && which < WF_TALLY_COUNT)
            total += wf_gpu_tally(gpu, (wf_tally)which);
        else if (gpu)
            total = wf_max(total, planner->memory.heaps[k].peak);
    }
    return total;
}

int64_t weft_counter(weft_context *context, const char *name)
{
    /* The devices' tallies, then two more. */
    static const char *const names[] = {"launches",   "bytes_up", "bytes_down",
                                        "bytes_peer", "tasks",    "device_bytes_peak"};
    if (wf_blame(__func__, wf_context_check(context)) != WEFT_OK)
        return -1;
    for (size_t k = 0; k < WF_COUNT(names) && name; k++) {
        if (strcmp(name, names[k]) != 0)
            continue;
        wf_graph_lock(&context->planner.graph);
        const int64_t count = read_counter(context, k);
        wf_graph_unlock(&context->planner.graph);
        return count;
    }
    const weft_extension_ *const extension = &context->planner.extension;
    const char *more = NULL;
    int64_t value = 0;
    for (size_t k = 0; extension->self && (more = extension->counter(extension->self, k, &value));
         k++)
        if (name && strcmp(name, more) == 0)
            return value;
    wf_say("%s: unknown counter '%s'; the counters are", __func__, name ? name : "(NULL)");
    for (size_t k = 0; k < WF_COUNT(names); k++)
        wf_say("%s%s %s", wf_message(), k ? "," : "", names[k]);
    for (size_t k = 0; extension->self && (more = extension->counter(extension->self, k, &value));
         k++)
        wf_say("%s, %s", wf_message(), more);
    return -1;
}

const char *weft_option_name(int32_t index)
{
    return wf_option_name(index);
}

const char *weft_option(weft_context *context, const char *name)
{
    if (wf_blame(__func__, wf_context_check(context)) != WEFT_OK)
        return NULL;
    return wf_options_get(&context->planner.options, name ? name : "(NULL)");
}

const char *weft_backend_name(int32_t index)
{
    return index >= 0 && index < WF_BACKEND_COUNT ? wf_device_kind_name((wf_device_kind)index)
                                                  : NULL;
}

const char *weft_device_name(weft_context *context, int32_t index)
{
    if (wf_blame(__func__, wf_context_check(context)) != WEFT_OK)
        return NULL;
    return wf_devices_present(&context->planner.devices, index);
}

const char *weft_device_description(weft_context *context, const char *device)
{
    wf_device_set set;
    if (wf_blame(__func__, wf_context_check(context)) != WEFT_OK ||
        wf_devices_get(&context->planner.devices, device, &set) != WEFT_OK)
        return NULL;
    return wf_devices_describe(&context->planner.devices, &set);
}
