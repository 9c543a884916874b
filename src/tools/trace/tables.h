/* Lists and look-up tables. If memory runs out, the program prints a message and exits. */
#ifndef WF_TOOLS_TRACE_TABLES_H
#define WF_TOOLS_TRACE_TABLES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include "util/basics.h"

#define WF_NONE UINT32_MAX

void *wf_zeroed(size_t count, size_t size);
_Noreturn void wf_out_of_memory(void);

/* A zeroed array is empty, and the owner frees `at`. */
#define WF_ARRAY(type)                                                                             \
    struct {                                                                                       \
        type *at;                                                                                  \
        uint32_t count, room;                                                                      \
    }

void *wf_array_grow(void *items, uint32_t *room, size_t item_size);

/* Appends an item, and gives it as an lvalue to assign to. The assigned expression must not read
 * the array, which may move. */
#define WF_PUSH(array)                                                                             \
    (*((array).count == (array).room                                                               \
           ? (void)((array).at = wf_array_grow((array).at, &(array).room, sizeof *(array).at))     \
           : (void)0,                                                                              \
       &(array).at[(array).count++]))

#define WF_EACH(type, item, array)                                                                 \
    for (type *item = (array).at; item && item < (array).at + (array).count; item++)

#define WF_SORT(array, compare)                                                                    \
    ((array).count ? qsort((array).at, (array).count, sizeof *(array).at, compare) : (void)0)

static inline int wf_compare(double a, double b)
{
    return (a > b) - (a < b);
}

/* Gives keys the numbers 0, 1, 2 and so on, in the order in which they are first seen. A zeroed
 * index is empty. */
typedef struct {
    WF_ARRAY(uint64_t) keys;
    WF_ARRAY(uint32_t) next;
    uint32_t *buckets, bucket_count;
} wf_index;

/* Returns the key's number, and adds the key if it is new. */
uint32_t wf_index_of(wf_index *index, uint64_t key);
uint32_t wf_index_find(const wf_index *index, uint64_t key);
void wf_index_free(wf_index *index);

/* A pool numbers byte strings in the same way. It keeps an aligned copy of each, followed by a
 * zero byte. */
typedef struct {
    uint32_t size, next;
    void *bytes;
} wf_pooled;

typedef struct {
    WF_ARRAY(wf_pooled) items;
    uint32_t *buckets, bucket_count;
} wf_pool;

uint32_t wf_pool_add(wf_pool *pool, const void *bytes, size_t size);
void wf_pool_free(wf_pool *pool);

#endif
