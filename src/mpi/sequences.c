/* Numbers messages in the order of their submission. They may be sent in another order. */
#include <stdlib.h>

#include "mpi/world.h"

static struct wf_sequence *probe(struct wf_sequence *table, size_t capacity, uint64_t key)
{
    size_t at = wf_mix(key) & (capacity - 1);
    while (table[at].key && table[at].key != key)
        at = (at + 1) & (capacity - 1);
    return &table[at];
}

static weft_status make_room(wf_sequences *sequences)
{
    if (2 * sequences->count < sequences->capacity)
        return WEFT_OK;
    const size_t capacity = sequences->capacity ? 2 * sequences->capacity : 64;
    struct wf_sequence *const table = calloc(capacity, sizeof *table);
    if (!table)
        return wf_mpi_no_memory();
    for (size_t k = 0; k < sequences->capacity; k++)
        if (sequences->table[k].key)
            *probe(table, capacity, sequences->table[k].key) = sequences->table[k];
    free(sequences->table);
    sequences->table = table;
    sequences->capacity = capacity;
    return WEFT_OK;
}

weft_status wf_sequence_take(wf_sequences *sequences, int32_t peer, int32_t channel, bool is_sent,
                             uint64_t *number)
{
    const uint64_t key = (uint64_t)(uint32_t)channel << 32 | (2 * (uint64_t)peer + is_sent + 1);
    (void)pthread_mutex_lock(&sequences->lock);
    const weft_status status = make_room(sequences);
    if (status == WEFT_OK) {
        struct wf_sequence *const entry = probe(sequences->table, sequences->capacity, key);
        sequences->count += !entry->key;
        entry->key = key;
        *number = entry->next++;
    }
    (void)pthread_mutex_unlock(&sequences->lock);
    return status;
}
