#include "device/devices.h"

#include <inttypes.h>
#include <stdio.h>

#include "device/module.h"
#include "util/error.h"

static uint8_t index_of(wf_device_name name)
{
    return name.kind == WF_CPU
               ? WF_HOST
               : (uint8_t)(1 + ((int32_t)name.kind - WF_CUDA) * WF_MAX_ORDINAL + name.ordinal);
}

static weft_status settle(wf_options *options, const char *name, int64_t value)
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

    WF_TRY(wf_topology_open(&devices->topology));
    wf_topology_describe(devices->topology, devices->cpu_description,
                         sizeof devices->cpu_description);
    if (!options->threads)
        WF_TRY(settle(options, "threads",
                      wf_min(wf_topology_default_threads(devices->topology), WF_MAX_THREADS)));
    if (!options->sim && options->device.kind == WF_SIM)
        WF_TRY(settle(options, "sim", 1));
    if (options->bind)
        WF_TRY(wf_topology_share_out(devices->topology, (int32_t)options->threads));
    if (options->trace)
        WF_TRY(wf_trace_open(options->trace, &devices->trace));
    WF_TRY(wf_cpu_open(devices->topology, (int32_t)options->threads, observer, devices->trace,
                       &devices->cpu));
    devices->pool = wf_cpu_pool(devices->cpu);
    return WEFT_OK;
}

void wf_devices_stop(wf_devices *devices)
{
    wf_pool_stop(devices->pool);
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
    return wf_trace_close(devices->trace);
}

/* When there is none, the message says why. */
static int32_t count_cards(const wf_devices *devices, wf_device_kind kind,
                           const wf_backend **backend)
{
    if (wf_backend_find(kind, backend) != WEFT_OK)
        return 0;
    const int64_t count = kind == WF_SIM ? devices->options->sim : (*backend)->count();
    if (!count && kind != WF_SIM)
        wf_say("%s", (*backend)->error());
    return (int32_t)wf_min(count, WF_MAX_ORDINAL);
}

/* Needs the lock. */
static weft_status open_card(wf_devices *devices, wf_device_name name, uint8_t *index)
{
    const wf_backend *backend = NULL;
    const char *const kind = wf_device_kind_name(name.kind);
    if (name.ordinal < WF_MAX_ORDINAL && wf_devices_gpu(devices, index_of(name))) {
        *index = index_of(name);
        return WEFT_OK;
    }
    /* Asking for sim implies one. */
    const int64_t count = wf_max(count_cards(devices, name.kind, &backend), name.kind == WF_SIM);
    if (!count)
        return wf_fail(WEFT_ERR_NO_DEVICE, "no device %s:%" PRId32 ": %s", kind, name.ordinal,
                       wf_message());
    if (name.ordinal >= count)
        return wf_fail(WEFT_ERR_NO_DEVICE, "no device %s:%" PRId32 ": the last is %s:%" PRId64 "%s",
                       kind, name.ordinal, kind, count - 1,
                       name.kind == WF_SIM ? "; the option sim sets how many there are" : "");

    *index = index_of(name);
    wf_device *const device = &devices->list[*index];
    const wf_gpu_config config = {backend,        devices->options, &devices->observer,
                                  devices->trace, device->name,     name.ordinal,
                                  *index};
    wf_gpu *gpu = NULL;
    WF_TRY(wf_gpu_open(&config, &gpu));
    device->backend = backend;
    atomic_store(&device->gpu, gpu);
    return WEFT_OK;
}

static weft_status open_first_gpu(wf_devices *devices, uint8_t *index)
{
    char reasons[WF_MESSAGE_SIZE / 2] = "";
    const weft_status status = open_card(devices, (wf_device_name){WF_CUDA, 0}, index);
    if (status != WEFT_ERR_NO_DEVICE)
        return status;
    (void)snprintf(reasons, sizeof reasons, "%s", wf_message());
    const weft_status other = open_card(devices, (wf_device_name){WF_HIP, 0}, index);
    return other == WEFT_OK ? WEFT_OK : wf_fail(other, "no gpu (%s; %s)", reasons, wf_message());
}

/* Looking for a device that turns out not to be there is no failure of the caller's. */
typedef struct {
    char text[WF_MESSAGE_SIZE];
} kept_message;

static void keep_message(kept_message *kept)
{
    (void)snprintf(kept->text, sizeof kept->text, "%s", wf_message());
}

weft_status wf_devices_get(wf_devices *devices, const char *text, uint8_t *index)
{
    wf_device_name name = devices->options->device;
    if (text)
        WF_TRY(wf_device_name_parse(text, &name));
    *index = WF_HOST;
    if (name.kind == WF_CPU)
        return WEFT_OK;

    kept_message before;
    keep_message(&before);
    (void)pthread_mutex_lock(&devices->lock);
    weft_status status =
        name.kind <= WF_SIM ? open_card(devices, name, index) : open_first_gpu(devices, index);
    (void)pthread_mutex_unlock(&devices->lock);
    if (name.kind == WF_ANY && status == WEFT_ERR_NO_DEVICE)
        status = WEFT_OK;
    if (status == WEFT_OK)
        wf_say("%s", before.text);
    return status;
}

const char *wf_devices_present(wf_devices *devices, int32_t nth)
{
    const char *name = nth == 0 ? devices->list[WF_HOST].name : NULL;
    kept_message before;
    keep_message(&before);
    for (wf_device_kind kind = WF_CUDA; kind <= WF_SIM && nth > 0; kind++) {
        const wf_backend *backend = NULL;
        const int32_t count = count_cards(devices, kind, &backend);
        if (nth <= count)
            name = devices->list[index_of((wf_device_name){kind, nth - 1})].name;
        nth -= count;
    }
    wf_say("%s", before.text);
    return name;
}
