#include "device/devices.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "device/compile.h"
#include "device/module.h"
#include "device/unused_gpu.h"
#include "util/error.h"
#include "workers/openmp.h"

enum { REASON_SIZE = WF_MESSAGE_SIZE / 4 };

static uint8_t index_of(wf_device_name name)
{
    return name.kind == WF_CPU
               ? WF_HOST
               : (uint8_t)(1 + ((int32_t)name.kind - WF_CUDA) * WF_MAX_ORDINAL + name.ordinal);
}

static weft_status set_option(wf_options *options, const char *name, int64_t value)
{
    char text[32];
    (void)snprintf(text, sizeof text, "%" PRId64, value);
    return wf_options_set(options, name, text);
}

weft_status wf_devices_open(wf_devices *devices, wf_options *options, const wf_observer *observer)
{
    devices->options = options;
    devices->observer = *observer;
    (void)pthread_mutex_init(&devices->lock, NULL);
    devices->list[WF_HOST] = (wf_device){.kind = WF_CPU, .name = "cpu"};
    for (wf_device_kind kind = WF_CUDA; kind <= WF_SIM; kind++) {
        for (int32_t ordinal = 0; ordinal < WF_MAX_ORDINAL; ordinal++) {
            wf_device *const device = &devices->list[index_of((wf_device_name){kind, ordinal})];
            device->kind = kind;
            (void)snprintf(device->name, sizeof device->name, "%s:%" PRId32,
                           wf_device_kind_name(kind), ordinal);
        }
    }

    WF_TRY(wf_topology_open(devices->share, devices->sharers, &devices->topology));
    wf_topology_describe(devices->topology, devices->cpu_description,
                         sizeof devices->cpu_description);
    devices->cores = wf_topology_default_threads(devices->topology);
    if (!options->threads)
        WF_TRY(set_option(options, "threads", wf_min(devices->cores, WF_MAX_THREADS)));
    for (int32_t k = 0; k < options->device.count; k++)
        if (!options->sim && options->device.of[k].kind == WF_SIM)
            WF_TRY(set_option(options, "sim", 1));
    if (options->bind)
        WF_TRY(wf_topology_distribute(devices->topology, (int32_t)options->threads));
    if (options->trace)
        WF_TRY(wf_trace_open(options->trace, devices->processes > 1 ? devices->process : -1,
                             &devices->trace));
    WF_TRY(wf_save_builtins(options->sources));
    WF_TRY(wf_cpu_open(devices->topology, (int32_t)options->threads, observer, devices->trace,
                       &devices->cpu));
    devices->pool = wf_cpu_pool(devices->cpu);
    return WEFT_OK;
}

void wf_devices_stop(wf_devices *devices)
{
    wf_cpu_stop(devices->cpu);
    for (uint32_t k = 0; k < WF_MAX_DEVICES; k++)
        if (wf_devices_gpu(devices, k))
            wf_gpu_stop(wf_devices_gpu(devices, k));
}

weft_status wf_devices_close(wf_devices *devices)
{
    for (uint32_t k = 0; k < WF_MAX_DEVICES; k++)
        if (wf_devices_gpu(devices, k))
            wf_gpu_free(wf_devices_gpu(devices, k));
    wf_cpu_free(devices->cpu);
    wf_topology_close(devices->topology);
    if (devices->options)
        (void)pthread_mutex_destroy(&devices->lock);
    return devices->leaves_trace_open ? WEFT_OK : wf_trace_close(devices->trace);
}

/* If the count is 0, the thread's message says why. */
static int32_t count_devices(const wf_devices *devices, wf_device_kind kind,
                             const wf_backend **backend)
{
    if (wf_backend_find(kind, backend) != WEFT_OK)
        return 0;
    const int64_t count = kind == WF_SIM ? devices->options->sim : (*backend)->count();
    if (!count && kind != WF_SIM)
        wf_set_message("%s", (*backend)->error());
    return (int32_t)wf_min(count, WF_MAX_ORDINAL);
}

/* The ordinal that a name without a number means. If the ranks have not compared the UUIDs of their
 * devices, those that seem to see the same devices take them round-robin. */
static int32_t own_ordinal(const wf_devices *devices, wf_device_kind kind)
{
    if (devices->shares[kind].ordinals)
        return devices->shares[kind].first;
    const wf_backend *backend = NULL;
    const int32_t count = devices->neighbour ? count_devices(devices, kind, &backend) : 0;
    return count ? devices->neighbour % count : 0;
}

static bool is_own(const wf_devices *devices, wf_device_kind kind, int32_t ordinal, int32_t count)
{
    if (devices->shares[kind].ordinals)
        return devices->shares[kind].ordinals >> ordinal & 1;
    return ordinal % wf_clamp(devices->neighbours, 1, count) == own_ordinal(devices, kind);
}

static void link_to_peers(wf_devices *devices, uint8_t index, wf_gpu *gpu)
{
    wf_device *const device = &devices->list[index];
    device->model = index;
    for (uint32_t k = 0; k < WF_MAX_DEVICES; k++) {
        wf_device *const other = &devices->list[k];
        wf_gpu *const peer = wf_devices_gpu(devices, k);
        if (!peer || other->kind != device->kind)
            continue;
        atomic_store(&device->reads[k], wf_gpu_link(gpu, peer));
        atomic_store(&other->reads[index], wf_gpu_link(peer, gpu));
        if (strcmp(wf_gpu_info(gpu)->description, wf_gpu_info(peer)->description) == 0)
            device->model = other->model;
    }
}

/* Needs the lock. */
static weft_status open_device(wf_devices *devices, wf_device_name name, uint8_t *index)
{
    const wf_backend *backend = NULL;
    const char *const kind = wf_device_kind_name(name.kind);
    if (name.ordinal == WF_OWN_ORDINAL)
        name.ordinal = own_ordinal(devices, name.kind);
    if (name.ordinal < WF_MAX_ORDINAL && wf_devices_gpu(devices, index_of(name))) {
        *index = index_of(name);
        return WEFT_OK;
    }
    /* Asking for `sim` implies that there is at least one. */
    const int64_t count = wf_max(count_devices(devices, name.kind, &backend), name.kind == WF_SIM);
    if (!count)
        return wf_fail(WEFT_ERR_NO_DEVICE, "no device %s:%" PRId32 ": %s", kind, name.ordinal,
                       wf_message());
    if (name.ordinal >= count)
        return wf_fail(WEFT_ERR_NO_DEVICE, "no device %s:%" PRId32 ": the last is %s:%" PRId64 "%s",
                       kind, name.ordinal, kind, count - 1,
                       name.kind == WF_SIM ? "; the option sim sets how many there are" : "");
    if (backend->can_compile_for && !backend->can_compile_for(name.ordinal))
        return wf_fail(WEFT_ERR_NO_DEVICE, "%s:%" PRId32 " cannot be used: %s", kind, name.ordinal,
                       backend->error());

    *index = index_of(name);
    wf_device *const device = &devices->list[*index];
    const wf_gpu_config config = {backend,        devices->options,  &devices->observer,
                                  devices->trace, device->name,      name.ordinal,
                                  *index,         &devices->captures};
    wf_gpu *gpu = NULL;
    WF_TRY(wf_gpu_open(&config, &gpu));
    device->backend = backend;
    link_to_peers(devices, *index, gpu);
    atomic_store(&device->gpu, gpu);
    return WEFT_OK;
}

/* Opens the rank's own device of that kind, or else the next one that the compiler knows. If the
 * rank's own device is not used, `skipped` gets the reason. */
static weft_status open_usable_device(wf_devices *devices, wf_device_kind kind, uint8_t *index,
                                      char skipped[REASON_SIZE])
{
    const int32_t own = own_ordinal(devices, kind);
    weft_status status = open_device(devices, (wf_device_name){kind, own}, index);
    if (status != WEFT_ERR_NO_DEVICE)
        return status;
    (void)snprintf(skipped, REASON_SIZE, "%s", wf_message());
    const wf_backend *backend = NULL;
    const int32_t count = count_devices(devices, kind, &backend);
    for (int32_t k = 1; k < count && status == WEFT_ERR_NO_DEVICE; k++)
        status = open_device(devices, (wf_device_name){kind, (own + k) % count}, index);
    return status;
}

/* Prints why a GPU is not used only if this succeeds. Otherwise the reasons are in the error. */
static weft_status open_first_gpu(wf_devices *devices, bool may_use_cpu, uint8_t *index)
{
    char cuda[REASON_SIZE] = "";
    char hip[REASON_SIZE] = "";
    weft_status status = open_usable_device(devices, WF_CUDA, index, cuda);
    if (status == WEFT_ERR_NO_DEVICE)
        status = open_usable_device(devices, WF_HIP, index, hip);
    if (status != WEFT_OK && !(may_use_cpu && status == WEFT_ERR_NO_DEVICE))
        return *cuda ? wf_fail(status, "no gpu (%s; %s)", cuda,
                               status == WEFT_ERR_NO_DEVICE ? hip : wf_message())
                     : status;
    if (*cuda)
        wf_report_unused_gpu(WF_CUDA, cuda);
    if (*hip)
        wf_report_unused_gpu(WF_HIP, hip);
    return WEFT_OK;
}

/* Searching for a device that is not there is not a failure of the caller's, so the thread's
 * message is saved and restored around the search. */
typedef struct {
    char text[WF_MESSAGE_SIZE];
} kept_message;

static void keep_message(kept_message *kept)
{
    (void)snprintf(kept->text, sizeof kept->text, "%s", wf_message());
}

static void include(wf_device_set *set, uint8_t index)
{
    if (set->count < WF_MAX_CHOICES && wf_device_set_find(set, index) < 0)
        set->of[set->count++] = index;
}

/* A device that does not open, perhaps because another process owns it, is left out. */
static void include_all(wf_devices *devices, wf_device_set *set)
{
    include(set, WF_HOST);
    for (wf_device_kind kind = WF_CUDA; kind <= WF_SIM; kind++) {
        const wf_backend *backend = NULL;
        const int32_t count = count_devices(devices, kind, &backend);
        if (!count)
            wf_report_unused_gpu(kind, wf_message());
        uint8_t index = WF_HOST;
        for (int32_t ordinal = 0; ordinal < count; ordinal++) {
            if (set->count == WF_MAX_CHOICES || !is_own(devices, kind, ordinal, count))
                continue;
            if (open_device(devices, (wf_device_name){kind, ordinal}, &index) != WEFT_OK) {
                wf_report_unused_gpu(kind, wf_message());
                continue;
            }
            include(set, index);
            if (kind == WF_SIM && devices->options->threads + ordinal >= devices->cores)
                set->crowded |= 1U << wf_device_set_find(set, index);
        }
    }
}

static wf_executor executor_of(wf_device_kind kind)
{
    return kind == WF_OPENMP ? WF_ON_TEAM : kind == WF_SERIAL ? WF_ON_SERIAL : WF_ON_WORKERS;
}

/* A queue can use only one executor for the CPU. */
static weft_status find_executor(const wf_device_names *names, wf_executor *executor)
{
    bool has_cpu = false;
    for (int32_t k = 0; k < names->count; k++) {
        const wf_device_kind kind = names->of[k].kind;
        if (kind == WF_SERIAL && names->count > 1)
            return wf_invalid("the device serial cannot be joined with others");
        has_cpu |= kind == WF_CPU || kind == WF_AUTO || kind == WF_ANY;
        *executor = *executor ? *executor : executor_of(kind);
    }
    return *executor && has_cpu ? wf_invalid("the device openmp is the CPU, so it cannot be joined "
                                             "with cpu, auto or any")
                                : WEFT_OK;
}

/* Needs the lock. */
static weft_status open_openmp(wf_devices *devices)
{
    const wf_openmp *const openmp = wf_openmp_known();
    if (!openmp)
        return wf_fail(WEFT_ERR_NO_DEVICE, "no device openmp: this program has no OpenMP runtime "
                                           "(libgomp or libomp, as a shared library)");
    if (!devices->openmp_description[0])
        (void)snprintf(devices->openmp_description, sizeof devices->openmp_description,
                       "the CPU, in parallel regions of %" PRId64 " thread(s) of %s",
                       devices->options->threads, openmp->file);
    return WEFT_OK;
}

/* In that case `sim` substitutes for a GPU, so that a program which requires a GPU can still save
 * its sources. */
static bool saves_sources_on_sim(const wf_options *options)
{
    return options->sources && options->device.of[0].kind == WF_SIM;
}

/* Needs the lock. */
static weft_status include_named(wf_devices *devices, wf_device_name name, wf_device_set *set)
{
    uint8_t index = WF_HOST;
    if (name.kind == WF_ANY) {
        include_all(devices, set);
    } else if (name.kind == WF_OPENMP) {
        WF_TRY(open_openmp(devices));
    } else if (name.kind == WF_SERIAL) {
        WF_TRY(wf_cpu_start_serial(devices->cpu, devices->trace));
    } else if (name.kind == WF_FIRST_GPU && saves_sources_on_sim(devices->options)) {
        WF_TRY(open_device(devices, devices->options->device.of[0], &index));
    } else if (name.kind >= WF_FIRST_GPU) {
        WF_TRY(open_first_gpu(devices, name.kind == WF_AUTO, &index));
    } else if (name.kind != WF_CPU) {
        WF_TRY(open_device(devices, name, &index));
    }
    include(set, index);
    return WEFT_OK;
}

weft_status wf_devices_get(wf_devices *devices, const char *text, wf_device_set *set)
{
    wf_device_names names = devices->options->device;
    if (text)
        WF_TRY(wf_device_names_parse(text, &names));
    kept_message before;
    keep_message(&before);
    *set = (wf_device_set){0};
    WF_TRY(find_executor(&names, &set->executor));
    (void)wf_openmp_search();
    weft_status status = WEFT_OK;
    (void)pthread_mutex_lock(&devices->lock);
    for (int32_t k = 0; k < names.count && status == WEFT_OK; k++)
        status = include_named(devices, names.of[k], set);
    (void)pthread_mutex_unlock(&devices->lock);
    if (status == WEFT_OK)
        wf_set_message("%s", before.text);
    return status;
}

const char *wf_devices_name(const wf_devices *devices, const wf_device_set *set, int32_t k)
{
    if (set->of[k] != WF_HOST || set->executor == WF_ON_WORKERS)
        return devices->list[set->of[k]].name;
    return wf_device_kind_name(set->executor == WF_ON_TEAM ? WF_OPENMP : WF_SERIAL);
}

const char *wf_devices_describe(const wf_devices *devices, const wf_device_set *set)
{
    if (set->of[0] != WF_HOST)
        return wf_gpu_info(wf_devices_gpu(devices, set->of[0]))->description;
    if (set->executor == WF_ON_SERIAL)
        return "the CPU, on one thread and in order";
    return set->executor == WF_ON_TEAM ? devices->openmp_description : devices->cpu_description;
}

wf_pin wf_devices_pin(const wf_devices *devices, uint8_t device)
{
    return (wf_pin){.backend = devices->list[device].backend,
                    .ordinal = (device - 1) % WF_MAX_ORDINAL,
                    .owner = devices->options};
}

const char *wf_devices_present(wf_devices *devices, int32_t nth)
{
    const char *name = nth == 0 ? devices->list[WF_HOST].name : NULL;
    kept_message before;
    keep_message(&before);
    for (wf_device_kind kind = WF_CUDA; kind <= WF_SIM && nth > 0; kind++) {
        const wf_backend *backend = NULL;
        const int32_t count = count_devices(devices, kind, &backend);
        if (nth <= count)
            name = devices->list[index_of((wf_device_name){kind, nth - 1})].name;
        nth -= count;
    }
    wf_set_message("%s", before.text);
    return name;
}
