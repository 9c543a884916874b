/* Tracks the library's allocations and threads in a hash table. The table has no lock, because a
 * lock would hide races from a thread sanitizer. */
#include <dlfcn.h>
#include <stdatomic.h>

#include "../harness.h"
#include "probe.h"

enum { ENTRIES = 1 << 14, EMPTY = 0, GIVEN_BACK = 1 };

static struct {
    _Atomic uintptr_t what;
    _Atomic(const void *) caller;
} entries[ENTRIES];

static atomic_bool is_open;

static size_t place_of(const void *what, size_t step)
{
    return (((uintptr_t)what * UINT64_C(0x9e3779b97f4a7c15) >> 40) + step) % ENTRIES;
}

static uintptr_t held_at(size_t place)
{
    return atomic_load_explicit(&entries[place].what, memory_order_relaxed);
}

void start_tracking(void)
{
    memset((void *)entries, 0, sizeof entries);
    is_open = true;
}

void track_resource(const void *what, const void *caller)
{
    if (!what || !atomic_load_explicit(&is_open, memory_order_relaxed))
        return;
    for (size_t step = 0; step < ENTRIES; step++) {
        const size_t place = place_of(what, step);
        uintptr_t seen = held_at(place);
        if (seen <= GIVEN_BACK &&
            atomic_compare_exchange_strong_explicit(&entries[place].what, &seen, (uintptr_t)what,
                                                    memory_order_relaxed, memory_order_relaxed)) {
            atomic_store_explicit(&entries[place].caller, caller, memory_order_relaxed);
            return;
        }
    }
    CHECK(!"the table of resources has room");
}

void untrack_resource(const void *what)
{
    if (!what || !atomic_load_explicit(&is_open, memory_order_relaxed))
        return;
    for (size_t step = 0; step < ENTRIES && held_at(place_of(what, step)) != EMPTY; step++) {
        if (held_at(place_of(what, step)) != (uintptr_t)what)
            continue;
        atomic_store_explicit(&entries[place_of(what, step)].what, GIVEN_BACK,
                              memory_order_relaxed);
        return;
    }
}

int64_t stop_tracking(bool tells)
{
    is_open = false;
    int64_t count = 0;
    for (size_t place = 0; place < ENTRIES; place++) {
        Dl_info program;
        if (held_at(place) <= GIVEN_BACK)
            continue;
        count++;
        const char *const caller = entries[place].caller;
        if (tells && dladdr(caller, &program))
            note("never given back: see addr2line -fie %s %#tx", program.dli_fname,
                 caller - 1 - (const char *)program.dli_fbase);
    }
    return count;
}
