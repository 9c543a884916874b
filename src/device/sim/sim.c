#include "device/sim/sim.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/error.h"
#include "util/thread.h"

typedef struct step {
    struct step *next;
    enum { CALL, COPY, WAIT, RECORD } kind;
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
    pthread_cond_t stepped;
    int64_t calls[WF_FAULT_DEVICE + 1];
    int64_t link_free_at[2]; /* up, down */
    bool lost;
};

struct wf_card_stream {
    wf_card *card;
    pthread_t thread;
    pthread_cond_t filled;
    step *first, *last;
    uint64_t added, done;
    bool stopping;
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
        (void)pthread_cond_wait(&card->stepped, &card->lock);
    if (now->kind == CALL || now->kind == COPY) {
        (void)pthread_mutex_unlock(&card->lock);
        if (now->kind == CALL)
            now->run(now->first, now->second);
        else
            run_copy(card, &now->copy);
        (void)pthread_mutex_lock(&card->lock);
    }
    stream->done++;
    (void)pthread_cond_broadcast(&card->stepped);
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
        free(now);
    }
    (void)pthread_mutex_unlock(&stream->card->lock);
    return NULL;
}

static wf_card_result enqueue(wf_card_stream *stream, step what)
{
    wf_card *const card = stream->card;
    step *const added = malloc(sizeof *added);
    if (!added)
        return out_of_memory();
    *added = what;
    (void)pthread_mutex_lock(&card->lock);
    *(stream->first ? &stream->last->next : &stream->first) = added;
    stream->last = added;
    stream->added++;
    if (what.kind == RECORD)
        *what.event = (wf_card_event){stream, stream->added, 0, card->lost};
    (void)pthread_cond_signal(&stream->filled);
    (void)pthread_mutex_unlock(&card->lock);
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
    (void)pthread_cond_init(&card->stepped, NULL);
    *info = (wf_card_info){"simulated device", "", sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)};
    *opened = card;
    return WF_CARD_OK;
}

static void close_card(wf_card *card)
{
    (void)pthread_cond_destroy(&card->stepped);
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

static wf_card_result allocate(wf_card *card, size_t size, void **memory)
{
    const wf_card_result result = inject(card, WF_FAULT_ALLOC);
    if (result != WF_CARD_OK)
        return result;
    *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return *memory == MAP_FAILED ? out_of_memory() : WF_CARD_OK;
}

static void release(wf_card *card, void *memory, size_t size)
{
    (void)card;
    (void)munmap(memory, size);
}

static wf_card_result stream_create(wf_card *card, wf_card_stream **created)
{
    wf_card_stream *const stream = calloc(1, sizeof *stream);
    if (!stream)
        return out_of_memory();
    stream->card = card;
    (void)pthread_cond_init(&stream->filled, NULL);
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
    free(stream);
}

static wf_card_result stream_finish(wf_card *card, wf_card_stream *stream)
{
    (void)pthread_mutex_lock(&card->lock);
    for (const uint64_t added = stream->added; stream->done < added;)
        (void)pthread_cond_wait(&card->stepped, &card->lock);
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

static wf_card_result event_create(wf_card *card, wf_card_event **event)
{
    (void)card;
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

static void event_times(wf_card *card, wf_card_event *start, wf_card_event *end, int64_t times[2])
{
    (void)card;
    times[0] = start->time;
    times[1] = end->time;
}

static wf_card_result copy(wf_card *card, wf_card_stream *stream, const wf_card_copy *what)
{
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
    .copies_between_cards = true,
    .error = wf_message,
    .count = count,
    .open = open_card,
    .close = close_card,
    .enter = enter,
    .leave = leave,
    .allocate = allocate,
    .release = release,
    .stream_create = stream_create,
    .stream_destroy = stream_destroy,
    .stream_finish = stream_finish,
    .stream_wait = stream_wait,
    .event_create = event_create,
    .event_destroy = event_destroy,
    .event_record = event_record,
    .event_query = event_query,
    .event_times = event_times,
    .copy = copy,
    .call = call,
};
