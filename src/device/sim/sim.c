#include "device/sim/sim.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "device/sim/registry.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/thread.h"

#define MEMCPY_BANDWIDTH INT64_C(5000000000)

/* A stream never holds more operations than this (WF_STREAM_DEPTH). So a call needs no allocation,
 * and a join, which does nothing, cannot fail. */
enum { RESERVED_CALLS = 2048 };

typedef struct step {
    struct step *next;
    enum { CALL, COPY, WAIT, RECORD } kind;
    bool is_reserved;
    void (*run)(void *, void *);
    void *first, *second;
    wf_backend_copy copy;
    uint64_t pin; /* the serial number of the pinned range that the copy uses, or 0 */
    wf_backend_stream *awaited;
    uint64_t position; /* in `awaited` */
    wf_backend_event *event;
} step;

struct wf_backend_device {
    wf_backend_config config;
    pthread_mutex_t lock; /* guards the device, its streams and its events */
    int64_t calls[WF_FAULT_DEVICE + 1];
    int64_t link_free_at[2]; /* up, down */
    int64_t unallocated;
    const char *lost; /* why the device has faulted, or NULL */
    /* Memory was unpinned during a copy. This fails all events that have not been reached yet. */
    bool lost_pin;
};

struct wf_backend_stream {
    wf_backend_device *device;
    pthread_t thread;
    pthread_cond_t filled, stepped;
    step *first, *last;
    uint64_t added, done;
    bool stopping;
    uint64_t calls_added, calls_done;
    step calls[RESERVED_CALLS];
};

struct wf_backend_event {
    wf_backend_stream *stream;
    uint64_t position;
    int64_t time;
    const char *lost;
};

static wf_backend_result fail(wf_backend_result result, const char *why)
{
    wf_set_message("%s", why);
    return result;
}

static wf_backend_result out_of_memory(void)
{
    return fail(WF_DEVICE_FULL, "out of host memory");
}

static wf_backend_result health(const char *why_lost)
{
    return why_lost ? fail(WF_DEVICE_LOST, why_lost) : WF_DEVICE_OK;
}

/* Counts a call of one kind, and returns the injected fault if one is due. */
static wf_backend_result inject(wf_backend_device *device, wf_fault_kind kind)
{
    const wf_fault fault = device->config.fault;
    (void)pthread_mutex_lock(&device->lock);
    const int64_t nth = ++device->calls[kind];
    if (kind == WF_FAULT_LAUNCH && fault.kind == WF_FAULT_DEVICE && nth == fault.nth)
        device->lost = "injected device fault";
    const char *const why_lost = device->lost;
    (void)pthread_mutex_unlock(&device->lock);
    if (why_lost)
        return health(why_lost);
    if (kind == WF_FAULT_NONE || kind != fault.kind || nth < fault.nth)
        return WF_DEVICE_OK;
    if (kind == WF_FAULT_ALLOC)
        return fail(WF_DEVICE_FULL, "injected allocation fault");
    return nth == fault.nth ? fail(WF_DEVICE_FAILED, "injected fault") : WF_DEVICE_OK;
}

static void run_copy(wf_backend_device *device, const wf_backend_copy *copy)
{
    int64_t until = 0;
    if (device->config.bandwidth) {
        const double bytes = (double)(copy->width * copy->height * copy->depth);
        (void)pthread_mutex_lock(&device->lock);
        int64_t *const free_at = &device->link_free_at[copy->to_host];
        *free_at = wf_max(*free_at, wf_now()) +
                   (int64_t)(bytes / (double)device->config.bandwidth * (double)WF_SECOND);
        until = *free_at;
        (void)pthread_mutex_unlock(&device->lock);
    }
    for (int64_t z = 0; z < copy->depth; z++)
        for (int64_t y = 0; y < copy->height; y++)
            memcpy((char *)copy->to + z * copy->to_pitch[1] + y * copy->to_pitch[0],
                   (const char *)copy->from + z * copy->from_pitch[1] + y * copy->from_pitch[0],
                   (size_t)copy->width);
    const struct timespec end = wf_timespec(until);
    while (until && clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL) == EINTR)
        continue;
}

static bool may_copy(const wf_backend_copy *copy, uint64_t *pin)
{
    const int64_t *const pitch = copy->to_host ? copy->to_pitch : copy->from_pitch;
    const int64_t span = (copy->depth - 1) * pitch[1] + (copy->height - 1) * pitch[0] + copy->width;
    *pin = 0;
    return (!copy->to_host && !copy->from_host) ||
           wf_sim_may_copy(copy->to_host ? copy->to : copy->from, (size_t)span, pin);
}

/* A device faults when memory is unpinned before a copy that relies on the pin has ended. */
static bool has_lost_pin(const step *ended)
{
    uint64_t pin = 0;
    return ended->pin && (!may_copy(&ended->copy, &pin) || pin != ended->pin);
}

/* Needs the device's lock, and drops it while the step's own work runs. */
static void take_step(wf_backend_stream *stream, const step *now)
{
    wf_backend_device *const device = stream->device;
    while (now->kind == WAIT && now->awaited->done < now->position)
        (void)pthread_cond_wait(&now->awaited->stepped, &device->lock);
    if (now->kind == CALL || now->kind == COPY) {
        (void)pthread_mutex_unlock(&device->lock);
        if (now->kind == CALL)
            now->run(now->first, now->second);
        else
            run_copy(device, &now->copy);
        const bool lost_pin = has_lost_pin(now);
        (void)pthread_mutex_lock(&device->lock);
        if (lost_pin) {
            device->lost = "host memory was unpinned while a copy used it";
            device->lost_pin = true;
        }
    }
    stream->done++;
    (void)pthread_cond_broadcast(&stream->stepped);
    if (now->kind == RECORD) {
        now->event->time = wf_now();
        if (device->lost_pin)
            now->event->lost = device->lost;
        (void)pthread_mutex_unlock(&device->lock);
        device->config.progress(device->config.listener);
        (void)pthread_mutex_lock(&device->lock);
    }
}

static void *stream_main(void *self)
{
    wf_backend_stream *const stream = self;
    (void)pthread_mutex_lock(&stream->device->lock);
    while (stream->first || !stream->stopping) {
        step *const now = stream->first;
        if (!now) {
            (void)pthread_cond_wait(&stream->filled, &stream->device->lock);
            continue;
        }
        stream->first = now->next;
        take_step(stream, now);
        if (now->is_reserved)
            stream->calls_done++;
        else
            free(now);
    }
    (void)pthread_mutex_unlock(&stream->device->lock);
    return NULL;
}

static wf_backend_result enqueue(wf_backend_stream *stream, step what)
{
    wf_backend_device *const device = stream->device;
    (void)pthread_mutex_lock(&device->lock);
    what.is_reserved =
        what.kind == CALL && stream->calls_added - stream->calls_done < RESERVED_CALLS;
    step *const added = what.is_reserved ? &stream->calls[stream->calls_added++ % RESERVED_CALLS]
                                         : malloc(sizeof *added);
    if (!added) {
        (void)pthread_mutex_unlock(&device->lock);
        return out_of_memory();
    }
    *added = what;
    *(stream->first ? &stream->last->next : &stream->first) = added;
    stream->last = added;
    stream->added++;
    if (what.kind == RECORD)
        *what.event = (wf_backend_event){stream, stream->added, 0, device->lost};
    (void)pthread_mutex_unlock(&device->lock);
    /* Signal after the unlock, or the stream's thread would wake only to find the lock held. */
    (void)pthread_cond_signal(&stream->filled);
    return WF_DEVICE_OK;
}

static int32_t count(void)
{
    return WF_MAX_ORDINAL;
}

static wf_backend_result open_device(const wf_backend_config *config, wf_backend_device **opened,
                                     wf_backend_info *info)
{
    wf_backend_device *const device = calloc(1, sizeof *device);
    if (!device)
        return out_of_memory();
    device->config = *config;
    (void)pthread_mutex_init(&device->lock, NULL);
    device->unallocated =
        config->memory ? config->memory : sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    *info = (wf_backend_info){"simulated device",
                              "",
                              device->unallocated,
                              1,
                              config->bandwidth ? config->bandwidth : MEMCPY_BANDWIDTH,
                              true /* affects only saved sources */};
    *opened = device;
    return WF_DEVICE_OK;
}

static void close_device(wf_backend_device *device)
{
    (void)pthread_mutex_destroy(&device->lock);
    free(device);
}

static void *enter(wf_backend_device *device)
{
    return device;
}

static void leave(wf_backend_device *device, void *previous)
{
    (void)device;
    (void)previous;
}

/* Takes bytes from the device's free memory, and returns how many are left. */
static int64_t charge(wf_backend_device *device, int64_t bytes)
{
    (void)pthread_mutex_lock(&device->lock);
    const int64_t left = device->unallocated -= bytes;
    (void)pthread_mutex_unlock(&device->lock);
    return left;
}

static wf_backend_result allocate(wf_backend_device *device, size_t size, void **memory)
{
    const wf_backend_result result = inject(device, WF_FAULT_ALLOC);
    if (result != WF_DEVICE_OK)
        return result;
    *memory = charge(device, (int64_t)size) < 0
                  ? MAP_FAILED
                  : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (*memory != MAP_FAILED)
        return WF_DEVICE_OK;
    charge(device, -(int64_t)size);
    return fail(WF_DEVICE_FULL, "out of memory");
}

static void release(wf_backend_device *device, void *memory, size_t size)
{
    charge(device, -(int64_t)size);
    (void)munmap(memory, size);
}

static int64_t available(wf_backend_device *device)
{
    return charge(device, 0);
}

/* Any host memory can stand for the device's. */
static bool owns(wf_backend_device *device, const void *address)
{
    return device && address;
}

static bool link_devices(wf_backend_device *device, wf_backend_device *peer)
{
    return device != peer;
}

static wf_backend_result stream_create(wf_backend_device *device, int32_t urgency,
                                       wf_backend_stream **created)
{
    (void)urgency;
    wf_backend_stream *const stream = malloc(sizeof *stream);
    if (!stream)
        return out_of_memory();
    memset(stream, 0, offsetof(wf_backend_stream, calls));
    stream->device = device;
    (void)pthread_cond_init(&stream->filled, NULL);
    (void)pthread_cond_init(&stream->stepped, NULL);
    if (wf_thread_start(&stream->thread, "weft-sim", stream_main, stream) != WEFT_OK) {
        free(stream);
        return WF_DEVICE_FAILED;
    }
    *created = stream;
    return WF_DEVICE_OK;
}

static void stream_destroy(wf_backend_device *device, wf_backend_stream *stream)
{
    (void)pthread_mutex_lock(&device->lock);
    stream->stopping = true;
    (void)pthread_cond_signal(&stream->filled);
    (void)pthread_mutex_unlock(&device->lock);
    (void)pthread_join(stream->thread, NULL);
    (void)pthread_cond_destroy(&stream->filled);
    (void)pthread_cond_destroy(&stream->stepped);
    free(stream);
}

static wf_backend_result stream_finish(wf_backend_device *device, wf_backend_stream *stream)
{
    (void)pthread_mutex_lock(&device->lock);
    for (const uint64_t added = stream->added; stream->done < added;)
        (void)pthread_cond_wait(&stream->stepped, &device->lock);
    const char *const why_lost = device->lost;
    (void)pthread_mutex_unlock(&device->lock);
    return health(why_lost);
}

static wf_backend_result stream_wait(wf_backend_device *device, wf_backend_stream *stream,
                                     wf_backend_event *event)
{
    (void)device;
    return enqueue(stream,
                   (step){.kind = WAIT, .awaited = event->stream, .position = event->position});
}

static wf_backend_result event_create(wf_backend_device *device, bool timed,
                                      wf_backend_event **event)
{
    (void)device;
    (void)timed;
    *event = calloc(1, sizeof **event);
    return *event ? WF_DEVICE_OK : out_of_memory();
}

static void event_destroy(wf_backend_device *device, wf_backend_event *event)
{
    (void)device;
    free(event);
}

static wf_backend_result event_record(wf_backend_device *device, wf_backend_event *event,
                                      wf_backend_stream *stream)
{
    (void)device;
    return enqueue(stream, (step){.kind = RECORD, .event = event});
}

static wf_backend_result event_query(wf_backend_device *device, wf_backend_event *event)
{
    (void)pthread_mutex_lock(&device->lock);
    const bool reached = event->stream->done >= event->position;
    (void)pthread_mutex_unlock(&device->lock);
    if (!reached)
        return WF_DEVICE_PENDING;
    return health(event->lost);
}

static wf_backend_result event_finish(wf_backend_device *device, wf_backend_event *event)
{
    (void)pthread_mutex_lock(&device->lock);
    while (event->stream->done < event->position)
        (void)pthread_cond_wait(&event->stream->stepped, &device->lock);
    (void)pthread_mutex_unlock(&device->lock);
    return health(event->lost);
}

static int64_t event_interval(wf_backend_device *device, wf_backend_event *start,
                              wf_backend_event *end)
{
    (void)device;
    return end->time - start->time;
}

static void event_times(wf_backend_device *device, wf_backend_event *start, wf_backend_event *end,
                        int64_t times[2])
{
    (void)device;
    times[0] = start->time;
    times[1] = end->time;
}

static wf_backend_result copy(wf_backend_device *device, wf_backend_stream *stream,
                              const wf_backend_copy *what)
{
    step added = {.kind = COPY, .copy = *what};
    if (!may_copy(what, &added.pin))
        return fail(WF_DEVICE_MIXED, "only part of the host's memory is pinned");
    const wf_backend_result result = inject(device, WF_FAULT_COPY);
    return result != WF_DEVICE_OK ? result : enqueue(stream, added);
}

static wf_backend_result call(wf_backend_device *device, wf_backend_stream *stream,
                              void (*run)(void *, void *), void *first, void *second,
                              bool is_launch)
{
    const wf_backend_result result = inject(device, is_launch ? WF_FAULT_LAUNCH : WF_FAULT_NONE);
    if (result != WF_DEVICE_OK)
        return result;
    return enqueue(stream, (step){.kind = CALL, .run = run, .first = first, .second = second});
}

const wf_backend wf_sim_backend = {
    .version = WF_BACKEND_VERSION,
    .error = wf_message,
    .count = count,
    .open = open_device,
    .close = close_device,
    .enter = enter,
    .leave = leave,
    .allocate = allocate,
    .release = release,
    .available = available,
    .owns = owns,
    .link = link_devices,
    .pin = wf_sim_pin,
    .unpin = wf_sim_unpin,
    .is_pinned = wf_sim_is_pinned,
    .stream_create = stream_create,
    .stream_destroy = stream_destroy,
    .stream_finish = stream_finish,
    .stream_wait = stream_wait,
    .event_create = event_create,
    .event_destroy = event_destroy,
    .event_record = event_record,
    .event_query = event_query,
    .event_finish = event_finish,
    .event_interval = event_interval,
    .event_times = event_times,
    .copy = copy,
    .call = call,
};
