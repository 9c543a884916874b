#include "device/sim/registry.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

#include "util/clock.h"

/* A real driver pins a few gigabytes a second. The limit keeps large simulations quick. */
enum { BYTES_PER_NANOSECOND = 4 };
#define LONGEST_CHANGE (10 * WF_MILLISECOND)

typedef struct {
    uintptr_t start, end;
    uint64_t serial; /* 0 while the range is being pinned or unpinned */
} range;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* guards all the rest */
static void *ranges;                                      /* a tsearch tree */
static uint64_t last_serial;

/* Ranges that overlap compare equal. */
static int compare(const void *first, const void *second)
{
    const range *const a = first;
    const range *const b = second;
    return (a->start >= b->end) - (b->start >= a->end);
}

static void take_mutex(void)
{
    (void)pthread_mutex_lock(&mutex);
}

static void unlock(void)
{
    (void)pthread_mutex_unlock(&mutex);
}

/* A child process inherits no pins. */
static void forget_ranges(void)
{
    tdestroy(ranges, free);
    ranges = NULL;
    unlock();
}

static void watch_forks(void)
{
    (void)pthread_atfork(take_mutex, unlock, forget_ranges);
}

static void lock(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, watch_forks);
    take_mutex();
}

/* Needs the lock. Returns any one of the ranges that overlap the memory, or NULL. */
static range *find(const void *memory, size_t size)
{
    const range wanted = {(uintptr_t)memory, (uintptr_t)memory + size, 0};
    range *const *const found = tfind(&wanted, &ranges, compare);
    return found ? *found : NULL;
}

/* Sleeps as long as a driver would take. Needs the lock, and drops it while it sleeps. */
static void take_time(const range *changing)
{
    const int64_t bytes = (int64_t)(changing->end - changing->start);
    const struct timespec pause = wf_timespec(wf_min(bytes / BYTES_PER_NANOSECOND, LONGEST_CHANGE));
    unlock();
    (void)nanosleep(&pause, NULL);
    lock();
}

bool wf_sim_pin(int32_t ordinal, void *memory, size_t size, bool read_only)
{
    (void)ordinal;
    (void)read_only;
    range *const added = size ? malloc(sizeof *added) : NULL;
    if (!added)
        return false;
    *added = (range){(uintptr_t)memory, (uintptr_t)memory + size, 0};
    lock();
    range *const *const found = tsearch(added, &ranges, compare);
    const bool is_added = found && *found == added;
    if (is_added) {
        take_time(added);
        added->serial = ++last_serial;
    } else {
        free(added);
    }
    unlock();
    return is_added;
}

void wf_sim_unpin(int32_t ordinal, void *memory)
{
    (void)ordinal;
    lock();
    range *const found = find(memory, 1);
    if (found && found->serial && found->start == (uintptr_t)memory) {
        found->serial = 0;
        take_time(found);
        tdelete(found, &ranges, compare);
        free(found);
    }
    unlock();
}

/* CUDA, when it is asked about a range that is being pinned, may describe the range's first byte
 * instead of the address that it was given. This gives the same wrong answer. */
bool wf_sim_is_pinned(wf_backend_device *device, const void *memory, size_t size)
{
    (void)device;
    lock();
    const range *const found = find(memory, 1);
    const bool is_pinned =
        found && (found->serial ? (uintptr_t)memory : found->start) + size <= found->end;
    unlock();
    return is_pinned;
}

bool wf_sim_may_copy(const void *memory, size_t size, uint64_t *serial)
{
    lock();
    const range *const found = find(memory, size);
    const bool is_inside =
        found && found->start <= (uintptr_t)memory && (uintptr_t)memory + size <= found->end;
    *serial = is_inside ? found->serial : 0;
    unlock();
    return !found || *serial;
}
