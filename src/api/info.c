/* Queries that change nothing: messages, names, options, devices and counters. */
#include <string.h>

#include "api/handles.h"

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

/* `which` is an index into the names in weft_counter. Needs the graph lock. */
static int64_t read_counter(weft_context *context, size_t which)
{
    wf_planner *const planner = &context->planner;
    if (which == WF_GPU_COUNTER_COUNT)
        return wf_graph_submissions_run(&planner->graph) + context->replays.steps_run;
    if (which == WF_GPU_COUNTER_COUNT + 1)
        return wf_cpu_tiled_count(planner->devices.cpu);
    int64_t total = 0;
    for (uint32_t k = 0; k < WF_MAX_DEVICES; k++) {
        const wf_gpu *const gpu = wf_devices_gpu(&planner->devices, k);
        if (gpu && which < WF_GPU_COUNTER_COUNT)
            total += wf_gpu_counter(gpu, (wf_gpu_counter_kind)which);
        else if (gpu)
            total = wf_max(total, planner->memory.heaps[k].peak);
    }
    return total;
}

int64_t weft_counter(weft_context *context, const char *name)
{
    /* The first names are in the order of wf_gpu_counter_kind. read_counter knows the others. */
    static const char *const names[] = {"launches", "bytes_up", "bytes_down",       "bytes_peer",
                                        "tasks",    "tiled",    "device_bytes_peak"};
    if (wf_prefix_message(__func__, wf_context_check(context)) != WEFT_OK)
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
    wf_set_message("%s: unknown counter '%s'; the counters are", __func__, name ? name : "(NULL)");
    for (size_t k = 0; k < WF_COUNT(names); k++)
        wf_set_message("%s%s %s", wf_message(), k ? "," : "", names[k]);
    for (size_t k = 0; extension->self && (more = extension->counter(extension->self, k, &value));
         k++)
        wf_set_message("%s, %s", wf_message(), more);
    return -1;
}

const char *weft_option_name(int32_t index)
{
    return wf_option_name(index);
}

const char *weft_option(weft_context *context, const char *name)
{
    if (wf_prefix_message(__func__, wf_context_check(context)) != WEFT_OK)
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
    if (wf_prefix_message(__func__, wf_context_check(context)) != WEFT_OK)
        return NULL;
    return wf_devices_present(&context->planner.devices, index);
}

const char *weft_device_description(weft_context *context, const char *device)
{
    wf_device_set set;
    if (wf_prefix_message(__func__, wf_context_check(context)) != WEFT_OK ||
        wf_devices_get(&context->planner.devices, device, &set) != WEFT_OK)
        return NULL;
    return wf_devices_describe(&context->planner.devices, &set);
}
