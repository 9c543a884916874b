/* A stream carries records to the writer thread, from one recording thread at a time. It is a
 * list of blocks from a store of bounded size. */
#ifndef WF_TRACE_STREAM_H
#define WF_TRACE_STREAM_H

#include <stdalign.h>

#include "util/thread.h"

enum { WF_BLOCK_BYTES = 32 * 1024 };

/* Limits on the number of blocks that are full and unread. Above the first, submitters wait. At
 * the second, records are dropped. */
enum { WF_THROTTLE_BACKLOG = 128, WF_LARGEST_BACKLOG = 1024 };

typedef struct wf_trace_block {
    _Atomic(struct wf_trace_block *) next; /* set once `used` is final */
    _Atomic uint32_t used;
    uint64_t position; /* of its first byte in the stream */
    alignas(WF_CACHE_LINE) char data[WF_BLOCK_BYTES];
} wf_trace_block;

/* A zeroed store is empty. */
typedef struct {
    alignas(WF_CACHE_LINE) wf_lock lock; /* of `spares` */
    wf_trace_block *spares;
    _Atomic uint32_t backlog;
    _Atomic int64_t dropped; /* records */
} wf_trace_store;

/* Every record starts with this head. A record's size is a multiple of 8. */
typedef struct {
    uint8_t type, detail;
    uint16_t size;
    uint32_t number;
} wf_record_head;

/* A stream starts zeroed, except for `store`. */
typedef struct {
    alignas(WF_CACHE_LINE) wf_trace_store *store;
    wf_trace_block *last;
    uint32_t used, room;

    alignas(WF_CACHE_LINE) _Atomic(wf_trace_block *) first;
    uint32_t read;
} wf_trace_stream;

/* ---- The recording side */

bool wf_records_extend(wf_trace_stream *stream, size_t size);

/* Returns a record to fill in and publish, or NULL if the record is dropped. */
static inline void *wf_record_begin(wf_trace_stream *stream, uint8_t type, size_t size)
{
    enum { AHEAD = 8 * WF_CACHE_LINE };
    size = wf_align(size, sizeof(uint64_t));
    if (WF_UNLIKELY(size > stream->room) && !wf_records_extend(stream, size))
        return NULL;
    wf_record_head *const head = (wf_record_head *)(void *)(stream->last->data + stream->used);
    if (stream->room > AHEAD) /* The writer thread was the last to read these lines. */
        wf_prefetch_to_write((char *)head + AHEAD);
    *head = (wf_record_head){.type = type, .size = (uint16_t)size};
    stream->used += (uint32_t)size;
    stream->room -= (uint32_t)size;
    return head;
}

/* Shortens the latest record. The size must be a multiple of 8. */
static inline void wf_record_shorten(wf_trace_stream *stream, wf_record_head *head, size_t size)
{
    const uint32_t spare = head->size - (uint32_t)size;
    head->size = (uint16_t)size;
    stream->used -= spare;
    stream->room += spare;
}

static inline void wf_record_publish(wf_trace_stream *stream)
{
    /* The release makes the record's contents visible to the writer thread. */
    atomic_store_explicit(&stream->last->used, stream->used, memory_order_release);
}

/* ---- The writer's side */

/* Returns the position after the last published record. */
uint64_t wf_records_end(const wf_trace_stream *stream);

/* wf_records_read passes the records before `end` to `take`, on the calling thread and under no
 * lock. It stops at the first for which `take` returns false, and returns the number of bytes
 * taken. */
typedef bool wf_record_taker(void *self, const wf_record_head *record);
uint64_t wf_records_read(wf_trace_stream *stream, uint64_t end, wf_record_taker *take, void *self);

void wf_records_free(wf_trace_stream *stream);
void wf_store_free(wf_trace_store *store);

#endif
