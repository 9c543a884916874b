/* util/ holds general tools: error messages, options, threads and locks, clocks, strings and
 * arenas. It is the lowest layer, and calls only the C library and the system.
 *
 * This header has the small macros and functions that every layer uses. */
#ifndef WF_UTIL_BASICS_H
#define WF_UTIL_BASICS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <weft/types.h>

enum { WF_CACHE_LINE = 64 };

#define WF_PRINTF(string, first) __attribute__((format(printf, string, first)))
#define WF_INLINE __attribute__((always_inline)) static inline
#define WF_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define WF_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define WF_CONTAINER(pointer, type, member)                                                        \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* Returns from the caller unless `call` gives WEFT_OK. */
#define WF_TRY(call)                                                                               \
    do {                                                                                           \
        const weft_status wf_tried = (call);                                                       \
        if (WF_UNLIKELY(wf_tried != WEFT_OK))                                                      \
            return wf_tried;                                                                       \
    } while (0)

static inline int64_t wf_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t wf_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t wf_clamp(int64_t value, int64_t lo, int64_t hi)
{
    return wf_min(wf_max(value, lo), hi);
}

/* For a >= 0 and b > 0. */
static inline int64_t wf_divide_up(int64_t a, int64_t b)
{
    return a / b + (a % b != 0);
}

/* `alignment` is a power of two. */
static inline size_t wf_align(size_t size, size_t alignment)
{
    return (size + alignment - 1) & ~(alignment - 1);
}

/* On x86, __builtin_prefetch asks for ownership of the cache line only if the compiler targets a
 * newer processor. So the instruction is written out. */
static inline void wf_prefetch_to_write(const void *address)
{
#ifdef __x86_64__
    __asm__("prefetchw %0" : : "m"(*(const char *)address));
#else
    __builtin_prefetch(address, 1);
#endif
}

/* Like memcpy, but with no call for sizes from 4 to 16. `from` may be NULL if the size is 0. */
static inline void wf_copy_few(char *to, const char *from, size_t size)
{
    if (size >= 8 && size <= 16) {
        __builtin_memcpy(to, from, 8);
        __builtin_memcpy(to + size - 8, from + size - 8, 8);
    } else if (size >= 4 && size < 8) {
        __builtin_memcpy(to, from, 4);
        __builtin_memcpy(to + size - 4, from + size - 4, 4);
    } else if (size) {
        __builtin_memcpy(to, from, size);
    }
}

/* A cheap hash, for the index into a hash table. */
static inline uint64_t wf_mix(uint64_t value)
{
    value *= UINT64_C(0x9e3779b97f4a7c15);
    return value ^ (value >> 32);
}

#endif
