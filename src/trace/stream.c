#include "trace/stream.h"

#include <stdlib.h>

static wf_trace_block *take_block(wf_trace_store *store)
{
    wf_lock_take(&store->lock);
    wf_trace_block *const spare = store->spares;
    if (spare)
        store->spares = atomic_load(&spare->next);
    wf_lock_drop(&store->lock);
    return spare ? spare : aligned_alloc(WF_CACHE_LINE, sizeof *spare);
}

static void give_block(wf_trace_store *store, wf_trace_block *block)
{
    wf_lock_take(&store->lock);
    atomic_store(&block->next, store->spares);
    store->spares = block;
    wf_lock_drop(&store->lock);
    atomic_fetch_sub(&store->backlog, 1);
}

bool wf_records_extend(wf_trace_stream *stream, size_t size)
{
    wf_trace_store *const store = stream->store;
    const bool fits = size <= WF_BLOCK_BYTES && atomic_load(&store->backlog) < WF_LARGEST_BACKLOG;
    wf_trace_block *const block = fits ? take_block(store) : NULL;
    if (!block) {
        atomic_fetch_add(&store->dropped, 1);
        return false;
    }
    atomic_store(&block->next, NULL);
    atomic_store(&block->used, 0);
    block->position = stream->last ? stream->last->position + stream->used : 0;
    if (stream->last)
        atomic_fetch_add(&store->backlog, 1);
    atomic_store(stream->last ? &stream->last->next : &stream->first, block);
    stream->last = block;
    stream->used = 0;
    stream->room = WF_BLOCK_BYTES;
    return true;
}

uint64_t wf_records_end(const wf_trace_stream *stream)
{
    const wf_trace_block *block = atomic_load(&stream->first);
    if (!block)
        return 0;
    for (const wf_trace_block *next; (next = atomic_load(&block->next));)
        block = next;
    return block->position + atomic_load(&block->used);
}

uint64_t wf_records_read(wf_trace_stream *stream, uint64_t end, wf_record_taker *take, void *self)
{
    enum { AHEAD = 16 * WF_CACHE_LINE };
    uint64_t taken = 0;
    for (wf_trace_block *block; (block = atomic_load(&stream->first));) {
        wf_trace_block *const next = atomic_load(&block->next);
        const uint32_t used = atomic_load(&block->used);
        while (stream->read < used) {
            const wf_record_head *const record = (const void *)(block->data + stream->read);
            if (stream->read + AHEAD + WF_CACHE_LINE <
                used) { /* Two lines are prefetched, since records are longer than one. */
                __builtin_prefetch(block->data + stream->read + AHEAD);
                __builtin_prefetch(block->data + stream->read + AHEAD + WF_CACHE_LINE);
            }
            if (block->position + stream->read >= end || !take(self, record))
                return taken;
            stream->read += record->size;
            taken += record->size;
        }
        if (!next)
            break;
        atomic_store(&stream->first, next);
        stream->read = 0;
        give_block(stream->store, block);
    }
    return taken;
}

static void free_blocks(wf_trace_block *block)
{
    while (block) {
        wf_trace_block *const next = atomic_load(&block->next);
        free(block);
        block = next;
    }
}

void wf_records_free(wf_trace_stream *stream)
{
    free_blocks(atomic_load(&stream->first));
}

void wf_store_free(wf_trace_store *store)
{
    free_blocks(store->spares);
}
