#include "device/sim/sim.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "device/pins.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/thread.h"

#define MEMCPY_BANDWIDTH INT64_C(5000000000)

/* As many as a stream is ever given operations. So a join, which does nothing, cannot fail. */
enum { RESERVED_CALLS = 2048 };

typedef struct step {
    struct step *next;
    enum { CALL, COPY, WAIT, RECORD } kind;
    bool is_reserved;
    void (*run)(void *, void *);
    void *first, *second;
    wf_card_copy copy;
    wf_card_stream *awaited;
    uint64_t position; /* in `awaited` */
    wf_card_event *event;
} step;

struct wf_card {
    wf_card_config config;
    pthread_mutex_t lock; /* of the card, its streams and its events */
    int64_t calls[WF_FAULT_DEVICE + 1];
    int64_t link_free_at[2]; /* up, down */
    int64_t unallocated;
    bool lost;
};

struct wf_card_stream {
    wf_card *card;
    pthread_t thread;
    pthread_cond_t filled, stepped;
    step *first, *last;
    uint64_t added, done;
    bool stopping;
    uint64_t calls_added, calls_done;
    step calls[RESERVED_CALLS];
};

struct wf_card_event {
    wf_card_stream *stream;
    uint64_t position;
    int64_t time;
    bool lost;
};

static wf_card_result fail(wf_card_result result, const char *why)
{
    wf_say("%s", why);
    return result;
}

static wf_card_result out_of_memory(void)
{
    return fail(WF_CARD_FULL, "out of host memory");
}

static wf_card_result lost(void)
{
    return fail(WF_CARD_LOST, "injected device fault");
}

/* Counts a call of one kind, and gives the fault that is due, if any. */
static wf_card_result inject(wf_card *card, wf_fault_kind kind)
{
    const wf_fault fault = card->config.fault;
    (void)pthread_mutex_lock(&card->lock);
    const int64_t nth = ++card->calls[kind];
    card->lost |= kind == WF_FAULT_LAUNCH && fault.kind == WF_FAULT_DEVICE && nth == fault.nth;
    const bool is_lost = card->lost;
    (void)pthread_mutex_unlock(&card->lock);
    if (is_lost)
        return lost();
    if (kind == WF_FAULT_NONE || kind != fault.kind || nth < fault.nth)
        return WF_CARD_OK;
    if (kind == WF_FAULT_ALLOC)
        return fail(WF_CARD_FULL, "injected allocation fault");
    return nth == fault.nth ? fail(WF_CARD_FAILED, "injected fault") : WF_CARD_OK;
}

static void run_copy(wf_card *card, const wf_card_copy *copy)
{
    int64_t until = 0;
    if (card->config.bandwidth) {
        const double bytes = (double)(copy->width * copy->height * copy->depth);
        (void)pthread_mutex_lock(&card->lock);
        int64_t *const free_at = &card->link_free_at[copy->to_host];
        *free_at = wf_max(*free_at, wf_now()) +
                   (int64_t)(bytes / (double)card->config.bandwidth * (double)WF_SECOND);
        until = *free_at;
        (void)pthread_mutex_unlock(&card->lock);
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

/* Holds the card's lock, except while the step's own work runs. */
static void take_step(wf_card_stream *stream, const step *now)
{
    wf_card *const card = stream->card;
    while (now->kind == WAIT && now->awaited->done < now->position)
        (void)pthread_cond_wait(&now->awaited->stepped, &card->lock);
    if (now->kind == CALL || now->kind == COPY) {
        (void)pthread_mutex_unlock(&card->lock);
        if (now->kind == CALL)
            now->run(now->first, now->second);
        else
            run_copy(card, &now->copy);
        (void)pthread_mutex_lock(&card->lock);
    }
    stream->done++;
    (void)pthread_cond_broadcast(&stream->stepped);
    if (now->kind == RECORD) {
        now->event->time = wf_now();
        (void)pthread_mutex_unlock(&card->lock);
        card->config.progress(card->config.listener);
        (void)pthread_mutex_lock(&card->lock);
    }
}

static void *stream_main(void *self)
{
    wf_card_stream *const stream = self;
    (void)pthread_mutex_lock(&stream->card->lock);
    while (stream->first || !stream->stopping) {
        step *const now = stream->first;
        if (!now) {
            (void)pthread_cond_wait(&stream->filled, &stream->card->lock);
            continue;
        }
        stream->first = now->next;
        take_step(stream, now);
        if (now->is_reserved)
            stream->calls_done++;
        else
            free(now);
    }
    (void)pthread_mutex_unlock(&stream->card->lock);
    return NULL;
}

static wf_card_result enqueue(wf_card_stream *stream, step what)
{
    wf_card *const card = stream->card;
    (void)pthread_mutex_lock(&card->lock);
    what.is_reserved =
        what.kind == CALL && stream->calls_added - stream->calls_done < RESERVED_CALLS;
    step *const added = what.is_reserved ? &stream->calls[stream->calls_added++ % RESERVED_CALLS]
                                         : malloc(sizeof *added);
    if (!added) {
        (void)pthread_mutex_unlock(&card->lock);
        return out_of_memory();
    }
    *added = what;
    *(stream->first ? &stream->last->next : &stream->first) = added;
    stream->last = added;
    stream->added++;
    if (what.kind == RECORD)
        *what.event = (wf_card_event){stream, stream->added, 0, card->lost};
    (void)pthread_mutex_unlock(&card->lock);
    (void)pthread_cond_signal(&stream->filled); /* or its thread would wake to find the lock held */
    return WF_CARD_OK;
}

static int32_t count(void)
{
    return WF_MAX_ORDINAL;
}

static wf_card_result open_card(const wf_card_config *config, wf_card **opened, wf_card_info *info)
{
    wf_card *const card = calloc(1, sizeof *card);
    if (!card)
        return out_of_memory();
    card->config = *config;
    (void)pthread_mutex_init(&card->lock, NULL);
    card->unallocated =
        config->memory ? config->memory : sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    *info = (wf_card_info){"simulated device",
                           "",
                           card->unallocated,
                           1,
                           config->bandwidth ? config->bandwidth : MEMCPY_BANDWIDTH,
                           true /* only saved sources show it */};
    *opened = card;
    return WF_CARD_OK;
}

static void close_card(wf_card *card)
{
    (void)pthread_mutex_destroy(&card->lock);
    free(card);
}

static void *enter(wf_card *card)
{
    return card;
}

static void leave(wf_card *card, void *previous)
{
    (void)card;
    (void)previous;
}

/* Returns what is left. */
static int64_t charge(wf_card *card, int64_t bytes)
{
    (void)pthread_mutex_lock(&card->lock);
    const int64_t left = card->unallocated -= bytes;
    (void)pthread_mutex_unlock(&card->lock);
    return left;
}

static wf_card_result allocate(wf_card *card, size_t size, void **memory)
{
    const wf_card_result result = inject(card, WF_FAULT_ALLOC);
    if (result != WF_CARD_OK)
        return result;
    *memory = charge(card, (int64_t)size) < 0
                  ? MAP_FAILED
                  : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (*memory != MAP_FAILED)
        return WF_CARD_OK;
    charge(card, -(int64_t)size);
    return fail(WF_CARD_FULL, "out of memory");
}

static void release(wf_card *card, void *memory, size_t size)
{
    charge(card, -(int64_t)size);
    (void)munmap(memory, size);
}

static int64_t available(wf_card *card)
{
    return charge(card, 0);
}

/* Any host memory can stand for the card's. */
static bool owns(wf_card *card, const void *address)
{
    return card && address;
}

static bool link_cards(wf_card *card, wf_card *peer)
{
    return card != peer;
}

/* The process's list of pins is all there is to it. */
static bool pin(int32_t ordinal, void *memory, size_t size, bool read_only)
{
    (void)ordinal;
    (void)read_only;
    return memory && size;
}

static void unpin(int32_t ordinal, void *memory)
{
    (void)ordinal;
    (void)memory;
}

static bool is_pinned(wf_card *card, const void *memory, size_t size)
{
    (void)card;
    return wf_pins_cover(memory, size) == WF_ALL_PINNED;
}

static wf_card_result stream_create(wf_card *card, int32_t urgency, wf_card_stream **created)
{
    (void)urgency;
    wf_card_stream *const stream = malloc(sizeof *stream);
    if (!stream)
        return out_of_memory();
    memset(stream, 0, offsetof(wf_card_stream, calls));
    stream->card = card;
    (void)pthread_cond_init(&stream->filled, NULL);
    (void)pthread_cond_init(&stream->stepped, NULL);
    if (wf_thread_start(&stream->thread, "weft-sim", stream_main, stream) != WEFT_OK) {
        free(stream);
        return WF_CARD_FAILED;
    }
    *created = stream;
    return WF_CARD_OK;
}

static void stream_destroy(wf_card *card, wf_card_stream *stream)
{
    (void)pthread_mutex_lock(&card->lock);
    stream->stopping = true;
    (void)pthread_cond_signal(&stream->filled);
    (void)pthread_mutex_unlock(&card->lock);
    (void)pthread_join(stream->thread, NULL);
    (void)pthread_cond_destroy(&stream->filled);
    (void)pthread_cond_destroy(&stream->stepped);
    free(stream);
}

static wf_card_result stream_finish(wf_card *card, wf_card_stream *stream)
{
    (void)pthread_mutex_lock(&card->lock);
    for (const uint64_t added = stream->added; stream->done < added;)
        (void)pthread_cond_wait(&stream->stepped, &card->lock);
    const bool is_lost = card->lost;
    (void)pthread_mutex_unlock(&card->lock);
    return is_lost ? lost() : WF_CARD_OK;
}

static wf_card_result stream_wait(wf_card *card, wf_card_stream *stream, wf_card_event *event)
{
    (void)card;
    return enqueue(stream,
                   (step){.kind = WAIT, .awaited = event->stream, .position = event->position});
}

static wf_card_result event_create(wf_card *card, bool timed, wf_card_event **event)
{
    (void)card;
    (void)timed;
    *event = calloc(1, sizeof **event);
    return *event ? WF_CARD_OK : out_of_memory();
}

static void event_destroy(wf_card *card, wf_card_event *event)
{
    (void)card;
    free(event);
}

static wf_card_result event_record(wf_card *card, wf_card_event *event, wf_card_stream *stream)
{
    (void)card;
    return enqueue(stream, (step){.kind = RECORD, .event = event});
}

static wf_card_result event_query(wf_card *card, wf_card_event *event)
{
    (void)pthread_mutex_lock(&card->lock);
    const bool reached = event->stream->done >= event->position;
    (void)pthread_mutex_unlock(&card->lock);
    if (!reached)
        return WF_CARD_PENDING;
    return event->lost ? lost() : WF_CARD_OK;
}

static wf_card_result event_finish(wf_card *card, wf_card_event *event)
{
    (void)pthread_mutex_lock(&card->lock);
    while (event->stream->done < event->position)
        (void)pthread_cond_wait(&event->stream->stepped, &card->lock);
    (void)pthread_mutex_unlock(&card->lock);
    return event->lost ? lost() : WF_CARD_OK;
}

static int64_t event_interval(wf_card *card, wf_card_event *start, wf_card_event *end)
{
    (void)card;
    return end->time - start->time;
}

static void event_times(wf_card *card, wf_card_event *start, wf_card_event *end, int64_t times[2])
{
    (void)card;
    times[0] = start->time;
    times[1] = end->time;
}

static wf_card_result copy(wf_card *card, wf_card_stream *stream, const wf_card_copy *what)
{
    const int64_t *const pitch = what->to_host ? what->to_pitch : what->from_pitch;
    const int64_t span = (what->depth - 1) * pitch[1] + (what->height - 1) * pitch[0] + what->width;
    if ((what->to_host || what->from_host) &&
        wf_pins_cover(what->to_host ? what->to : what->from, (size_t)span) == WF_START_PINNED)
        return fail(WF_CARD_MIXED, "only part of the host's memory is pinned"); /* as CUDA does */
    const wf_card_result result = inject(card, WF_FAULT_COPY);
    return result != WF_CARD_OK ? result : enqueue(stream, (step){.kind = COPY, .copy = *what});
}

static wf_card_result call(wf_card *card, wf_card_stream *stream, void (*run)(void *, void *),
                           void *first, void *second, bool is_launch)
{
    const wf_card_result result = inject(card, is_launch ? WF_FAULT_LAUNCH : WF_FAULT_NONE);
    if (result != WF_CARD_OK)
        return result;
    return enqueue(stream, (step){.kind = CALL, .run = run, .first = first, .second = second});
}

const wf_backend wf_sim_backend = {
    .version = WF_BACKEND_VERSION,
    .error = wf_message,
    .count = count,
    .open = open_card,
    .close = close_card,
    .enter = enter,
    .leave = leave,
    .allocate = allocate,
    .release = release,
    .available = available,
    .owns = owns,
    .link = link_cards,
    .pin = pin,
    .unpin = unpin,
    .is_pinned = is_pinned,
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
