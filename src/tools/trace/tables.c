#include "tools/trace/tables.h"

#include <stdio.h>
#include <string.h>

_Noreturn void wf_out_of_memory(void)
{
    (void)fputs("weft-trace: out of memory\n", stderr);
    exit(EXIT_FAILURE);
}

void *wf_zeroed(size_t count, size_t size)
{
    void *const memory = calloc(count ? count : 1, size);
    if (!memory)
        wf_out_of_memory();
    return memory;
}

void *wf_array_grow(void *items, uint32_t *room, size_t item_size)
{
    const size_t larger = 2 * (size_t)*room + 8;
    void *const grown = larger < WF_NONE ? realloc(items, larger * item_size) : NULL;
    if (!grown)
        wf_out_of_memory();
    *room = (uint32_t)larger;
    return grown;
}

static uint64_t mix(uint64_t value)
{
    value *= UINT64_C(0x9e3779b97f4a7c15);
    return value ^ value >> 32;
}

static uint32_t *double_buckets(uint32_t *buckets, uint32_t *count)
{
    free(buckets);
    *count = *count ? 2 * *count : 64;
    buckets = wf_zeroed(*count, sizeof *buckets);
    return memset(buckets, 0xff, *count * sizeof *buckets);
}

/* Consecutive keys, such as operations' ids, get neighbouring buckets, which is good for the
 * cache. */
static uint32_t *bucket_of(const wf_index *index, uint64_t key)
{
    return &index->buckets[(key + mix(key >> 8)) & (index->bucket_count - 1)];
}

uint32_t wf_index_find(const wf_index *index, uint64_t key)
{
    uint32_t k = index->buckets ? *bucket_of(index, key) : WF_NONE;
    while (k != WF_NONE && index->keys.at[k] != key)
        k = index->next.at[k];
    return k;
}

uint32_t wf_index_of(wf_index *index, uint64_t key)
{
    const uint32_t found = wf_index_find(index, key);
    if (found != WF_NONE)
        return found;
    uint32_t unlinked = index->keys.count;
    WF_PUSH(index->keys) = key;
    WF_PUSH(index->next) = WF_NONE;
    if (index->keys.count > index->bucket_count) {
        index->buckets = double_buckets(index->buckets, &index->bucket_count);
        unlinked = 0;
    }
    for (; unlinked < index->keys.count; unlinked++) {
        uint32_t *const bucket = bucket_of(index, index->keys.at[unlinked]);
        index->next.at[unlinked] = *bucket;
        *bucket = unlinked;
    }
    return index->keys.count - 1;
}

void wf_index_free(wf_index *index)
{
    free(index->keys.at);
    free(index->next.at);
    free(index->buckets);
    *index = (wf_index){0};
}

static uint32_t *bucket_for_bytes(const wf_pool *pool, const char *bytes, size_t size)
{
    uint64_t hash = size;
    for (size_t done = 0; done < size; done += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, bytes + done, size - done < sizeof word ? size - done : sizeof word);
        hash = mix(hash ^ word);
    }
    return &pool->buckets[mix(hash) & (pool->bucket_count - 1)];
}

uint32_t wf_pool_add(wf_pool *pool, const void *bytes, size_t size)
{
    uint32_t k = pool->buckets ? *bucket_for_bytes(pool, bytes, size) : WF_NONE;
    for (; k != WF_NONE; k = pool->items.at[k].next)
        if (pool->items.at[k].size == size && memcmp(pool->items.at[k].bytes, bytes, size) == 0)
            return k;
    uint32_t unlinked = pool->items.count;
    WF_PUSH(pool->items) =
        (wf_pooled){(uint32_t)size, WF_NONE, memcpy(wf_zeroed(size + 1, 1), bytes, size)};
    if (pool->items.count > pool->bucket_count) {
        pool->buckets = double_buckets(pool->buckets, &pool->bucket_count);
        unlinked = 0;
    }
    for (; unlinked < pool->items.count; unlinked++) {
        wf_pooled *const item = &pool->items.at[unlinked];
        uint32_t *const bucket = bucket_for_bytes(pool, item->bytes, item->size);
        item->next = *bucket;
        *bucket = unlinked;
    }
    return pool->items.count - 1;
}

void wf_pool_free(wf_pool *pool)
{
    WF_EACH (wf_pooled, item, pool->items)
        free(item->bytes);
    free(pool->items.at);
    free(pool->buckets);
    *pool = (wf_pool){0};
}
