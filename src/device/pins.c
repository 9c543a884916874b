#include "device/pins.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "util/error.h"

enum { HUGE_PAGE = 2 << 20 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* guards all the rest */
static void *pins, *allocations;                          /* tsearch trees of wf_pin */
static size_t pinned_bytes;
static wf_host_range *copies; /* those whose driver call is in progress */
static wf_host_range *maps;   /* those that are open */
static pthread_cond_t changed =
    /* Signalled when a copy ends, or when a pin has been applied or removed. */
    PTHREAD_COND_INITIALIZER;

/* Ranges that overlap compare equal. */
static int compare(const void *first, const void *second)
{
    const wf_pin *const a = first;
    const wf_pin *const b = second;
    return ((uintptr_t)a->memory >= (uintptr_t)b->memory + b->size) -
           ((uintptr_t)b->memory >= (uintptr_t)a->memory + a->size);
}

static void take_mutex(void)
{
    (void)pthread_mutex_lock(&mutex);
}

static void unlock(void)
{
    (void)pthread_mutex_unlock(&mutex);
}

static void forget_pin(void *own)
{
    wf_pin *const pin = own;
    pin->is_listed = pin->is_applied = false;
}

/* A forked child inherits its parent's memory, but none of the pins or threads. */
static void forget_pins(void)
{
    tdestroy(pins, forget_pin);
    pins = NULL;
    pinned_bytes = 0;
    copies = maps = NULL;
    (void)pthread_cond_init(&changed, NULL);
    unlock();
}

static void watch_forks(void)
{
    (void)pthread_atfork(take_mutex, unlock, forget_pins);
}

static void lock(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, watch_forks);
    take_mutex();
}

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

/* Needs the lock. Returns any one of the pins that overlap the memory, or NULL. */
static wf_pin *pin_at(void *const *tree, const void *memory, size_t size)
{
    const wf_pin wanted = {.memory = (char *)(uintptr_t)memory, .size = size};
    wf_pin *const *const found = tfind(&wanted, tree, compare);
    return found ? *found : NULL;
}

/* Needs the lock. */
static bool overlaps_any(const wf_pin *pin, const wf_host_range *list)
{
    for (const wf_host_range *each = list; each; each = each->next) {
        const wf_pin other = {.memory = (char *)(uintptr_t)each->memory, .size = each->size};
        if (compare(&other, pin) == 0)
            return true;
    }
    return false;
}

static void unlink_range(wf_host_range **list, const wf_host_range *range)
{
    lock();
    while (*list != range)
        list = &(*list)->next;
    *list = range->next;
    (void)pthread_cond_broadcast(&changed);
    unlock();
}

/* Returns the previous value. It takes the lock, because copies read the flag under it. */
static bool set_applied(wf_pin *pin, bool is_applied)
{
    lock();
    const bool was_applied = pin->is_applied;
    pin->is_applied = is_applied;
    (void)pthread_cond_broadcast(&changed);
    unlock();
    return was_applied;
}

void wf_pin_apply(wf_pin *pin)
{
    const size_t most = (size_t)sysconf(_SC_PHYS_PAGES) / 2 * page_size();
    lock();
    const bool may_pin =
        pin->backend && pinned_bytes + pin->size <= most && !overlaps_any(pin, maps);
    wf_pin *const *const found = may_pin ? tsearch(pin, &pins, compare) : NULL;
    pin->is_listed = found && *found == pin;
    pinned_bytes += pin->is_listed ? pin->size : 0;
    while (pin->is_listed && overlaps_any(pin, copies))
        (void)pthread_cond_wait(&changed, &mutex);
    unlock();
    if (pin->is_listed && pin->backend->pin(pin->ordinal, pin->memory, pin->size, pin->read_only))
        set_applied(pin, true);
    else
        wf_pin_remove(pin);
}

void wf_pin_remove(wf_pin *pin)
{
    if (!pin->is_listed)
        return;
    if (set_applied(pin, false))
        pin->backend->unpin(pin->ordinal, pin->memory);
    lock();
    tdelete(pin, &pins, compare);
    pinned_bytes -= pin->size;
    pin->is_listed = false;
    (void)pthread_cond_broadcast(&changed);
    unlock();
}

void wf_pin_delete(wf_pin *pin)
{
    if (pin)
        wf_pin_remove(pin);
    free(pin);
}

weft_status wf_pin_map(wf_pin *pin)
{
    const size_t size = wf_align(pin->size ? pin->size : 1, page_size());
    void *const memory =
        size ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
             : MAP_FAILED;
    if (memory == MAP_FAILED)
        return wf_fail(WEFT_ERR_NO_MEMORY, "the host has no %zu bytes", pin->size);
    if (size >= HUGE_PAGE)
        (void)madvise(memory, size, MADV_HUGEPAGE);
    pin->memory = memory;
    pin->size = size;
    wf_pin_apply(pin);
    return WEFT_OK;
}

void wf_pin_unmap(wf_pin *pin)
{
    wf_pin_remove(pin);
    if (pin->memory)
        (void)munmap(pin->memory, pin->size);
}

/* Needs the lock. */
static wf_pin_state state_of(const wf_host_range *range)
{
    const wf_pin *const pin = pin_at(&pins, range->memory, range->size);
    if (!pin)
        return WF_NO_PIN;
    const uintptr_t start = (uintptr_t)range->memory, pin_start = (uintptr_t)pin->memory;
    const bool is_inside = start >= pin_start && start + range->size <= pin_start + pin->size;
    if (!pin->is_applied || !is_inside || (pin->owner && pin->owner != range->owner))
        return WF_UNSTABLE_PIN;
    /* Only a driver knows whether it can use what another back end has pinned. */
    return pin->backend == range->backend ? WF_STABLE_PIN : WF_NO_PIN;
}

wf_pin_state wf_pins_state(const wf_host_range *range)
{
    lock();
    const wf_pin_state state = state_of(range);
    unlock();
    return state;
}

bool wf_pins_begin_copy(wf_host_range *range)
{
    lock();
    const bool may_copy = state_of(range) != WF_UNSTABLE_PIN;
    if (may_copy) {
        range->next = copies;
        copies = range;
    }
    unlock();
    return may_copy;
}

void wf_pins_end_copy(wf_host_range *range)
{
    unlink_range(&copies, range);
}

/* One byte is enough, since a pin of memory that Weft allocated holds the whole allocation. */
void wf_pins_begin_map(wf_host_range *record, const void *address)
{
    lock();
    for (const wf_pin *pin; (pin = pin_at(&pins, address, 1)) && !pin->is_applied;)
        (void)pthread_cond_wait(&changed, &mutex);
    *record = (wf_host_range){.memory = address, .size = 1, .next = maps};
    maps = record;
    unlock();
}

void wf_pins_end_map(wf_host_range *record)
{
    unlink_range(&maps, record);
}

weft_status wf_host_allocate(const wf_backend *backend, int32_t ordinal, size_t size, void **memory)
{
    wf_pin *const made = malloc(sizeof *made);
    if (!made)
        return wf_no_memory();
    *made = (wf_pin){.backend = backend, .ordinal = ordinal, .size = size};
    weft_status status = wf_pin_map(made);
    if (status == WEFT_OK) {
        *memory = made->memory;
        lock();
        status = tsearch(made, &allocations, compare) ? WEFT_OK : wf_no_memory();
        unlock();
    }
    if (status != WEFT_OK) {
        wf_pin_unmap(made);
        free(made);
    }
    return status;
}

size_t wf_host_size(const void *memory)
{
    lock();
    const wf_pin *const found = pin_at(&allocations, memory, 1);
    const size_t size = found && found->memory == memory ? found->size : 0;
    unlock();
    return size;
}

weft_status wf_host_free(void *memory)
{
    lock();
    wf_pin *const found = pin_at(&allocations, memory, 1);
    const bool is_known = found && found->memory == memory;
    if (is_known)
        tdelete(found, &allocations, compare);
    unlock();
    if (!is_known)
        return wf_invalid("the memory is not from weft_host_alloc, or was freed already");
    wf_pin_unmap(found);
    free(found);
    return WEFT_OK;
}
