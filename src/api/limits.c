/* Adds the limits of devices to a trace. They are measured in a context of their own, after the
 * traced one has freed its memory and stopped its workers. So the measurement disturbs nothing, and
 * is not in the trace. */
#include "api/limits.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/handles.h"
#include "codegen/cache.h"
#include "util/clock.h"
#include "util/tsan.h"

/* A run that is shorter than this is not made to wait for a measurement. */
#define SHORT_RUN WF_SECOND

/* All that outlasts the planner. */
typedef struct {
    wf_text keys[WF_MAX_DEVICES]; /* in the cache; empty for a device that needs no limits */
    char names[WF_MAX_DEVICES][16];
    wf_text cache_folder;
    int64_t cache_limit;
    wf_text arguments; /* for the context that measures, each with its terminator */
    bool reads_cache, may_measure;
} survey;

/* The key has all that the limits depend on. */
static void note_device(survey *wanted, const wf_planner *planner, uint8_t index)
{
    const wf_devices *const devices = &planner->devices;
    const wf_gpu *const gpu = wf_devices_gpu(devices, index);
    const bool is_real_gpu = wf_device_is_real_gpu(&devices->list[index]);
    if (gpu && wf_gpu_fault(gpu))
        return;
    (void)snprintf(wanted->names[index], sizeof *wanted->names, "%s", devices->list[index].name);
    wf_text_format(
        &wanted->keys[index], "limits 1\n%s\n%s\n%s\n%" PRId64 " %" PRId32 " %" PRId64,
        gpu ? wf_gpu_info(gpu)->description : "", is_real_gpu ? "" : devices->cpu_description,
        is_real_gpu || !planner->options.cc ? "" : planner->options.cc,
        gpu ? 0 : planner->options.threads, gpu || devices->sharers < 2 ? 1 : devices->sharers,
        gpu ? planner->options.device_memory : 0);
}

/* Arguments override the environment, and their values may have commas. Ranks that share a machine
 * would all bind their workers to its first cores. */
static void note_options(survey *wanted, const wf_planner *planner)
{
    static const char *const kept[] = {"threads", "bind",       "device_memory", "sim",
                                       "cache",   "cache_size", "sim_memory",    "cc"};
    static const char *const fixed[] = {"trace=off", "sources=off", "sim_fault=off", "device=cpu",
                                        "fuse=0",    "split=0",     "chunk=0",       "check=0"};
    wf_text_format(&wanted->arguments, "weft%c", '\0');
    for (size_t k = 0; k < WF_COUNT(kept); k++) {
        const char *const value = wf_options_get(&planner->options, kept[k]);
        wf_text_format(&wanted->arguments, "--weft-%s=%s%c", kept[k], *value ? value : "off", '\0');
    }
    for (size_t k = 0; k < WF_COUNT(fixed); k++)
        wf_text_format(&wanted->arguments, "--weft-%s%c", fixed[k], '\0');
    if (planner->devices.sharers > 1)
        wf_text_format(&wanted->arguments, "--weft-bind=0%c", '\0');
    if (planner->options.cache.folder)
        wf_text_add(&wanted->cache_folder, planner->options.cache.folder);
    wanted->cache_limit = planner->options.cache.limit;
}

static weft_status measure(const survey *wanted, const char *device, wf_device_limits *limits)
{
    enum { MOST_ARGUMENTS = 24 };
    if (wf_tsan_is_on())
        return wf_invalid("ThreadSanitizer would slow the measurement down");
    char *arguments[MOST_ARGUMENTS + 1] = {NULL};
    int count = 0;
    for (size_t at = 0; at < wanted->arguments.length && count < MOST_ARGUMENTS;
         at += strlen(wanted->arguments.data + at) + 1)
        arguments[count++] = wanted->arguments.data + at;
    weft_context *const context = weft_open_with_arguments(NULL, &count, arguments);
    if (!context)
        return WEFT_ERR_SYSTEM;
    char message[WF_MESSAGE_SIZE];
    const weft_status status = wf_measure_limits(context, device, limits);
    (void)snprintf(message, sizeof message, "%s", wf_message());
    (void)weft_close(context);
    return status == WEFT_OK ? WEFT_OK : wf_fail(status, "%s", message);
}

static bool load(wf_cache cache, const wf_text *key, wf_device_limits *limits)
{
    size_t size = 0;
    wf_device_limits *const stored = wf_cache_load(cache, key, &size);
    const bool is_sound = stored && size == sizeof *stored && stored->count <= WF_MAX_BANDWIDTHS;
    if (is_sound)
        *limits = *stored;
    free(stored);
    return is_sound;
}

/* A failure to measure costs only the roofline. The trace has its reason. */
static void add_limits(const survey *wanted, uint32_t index, wf_trace *trace)
{
    const wf_cache cache = {wanted->cache_folder.data, wanted->cache_limit};
    const wf_text *const key = &wanted->keys[index];
    const char *const device = wanted->names[index];
    wf_device_limits limits;
    if (wanted->reads_cache && cache.folder && load(cache, key, &limits)) {
        wf_trace_limits(trace, device, &limits);
    } else if (wanted->may_measure && measure(wanted, device, &limits) != WEFT_OK) {
        wf_trace_no_limits(trace, device, wf_message());
    } else if (wanted->may_measure) {
        wf_trace_limits(trace, device, &limits);
        if (cache.folder)
            (void)wf_cache_store(cache, key, &limits, sizeof limits);
    }
}

weft_status wf_close_with_limits(wf_planner *planner)
{
    wf_trace *const trace = planner->devices.trace;
    const bool is_wanted = planner->options.roofline && memchr(planner->has_traced_kernels, true,
                                                               sizeof planner->has_traced_kernels);
    survey *const wanted = is_wanted ? calloc(1, sizeof *wanted) : NULL;
    if (!wanted)
        return wf_planner_close(planner);
    wanted->reads_cache = planner->options.roofline == WF_AUTOMATIC;
    wanted->may_measure = !wanted->reads_cache || wf_trace_age(trace) >= SHORT_RUN;
    for (uint32_t k = 0; k < WF_MAX_DEVICES; k++)
        if (planner->has_traced_kernels[k])
            note_device(wanted, planner, (uint8_t)k);
    note_options(wanted, planner);
    planner->devices.leaves_trace_open = true;
    (void)wf_planner_close(planner);

    for (uint32_t k = 0; k < WF_MAX_DEVICES; k++) {
        if (wanted->keys[k].length && !wanted->keys[k].failed && !wanted->arguments.failed &&
            !wanted->cache_folder.failed)
            add_limits(wanted, k, trace);
        wf_text_free(&wanted->keys[k]);
    }
    wf_text_free(&wanted->arguments);
    wf_text_free(&wanted->cache_folder);
    free(wanted);
    return wf_trace_close(trace);
}
