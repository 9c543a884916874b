#include "device/pins.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "util/error.h"

enum { HUGE_PAGE = 2 << 20 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* of the rest */
static void *pins, *allocations;                          /* tsearch trees of wf_pin */
static size_t pinned_bytes;

/* Ranges that overlap are equal. */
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

/* A child has its parent's memory, and none of the pins. */
static void forget_pins(void)
{
    tdestroy(pins, forget_pin);
    pins = NULL;
    pinned_bytes = 0;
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

/* Needs the lock. */
static wf_pin *pin_at(void *const *tree, const void *address)
{
    const wf_pin byte = {.memory = (char *)(uintptr_t)address, .size = 1};
    wf_pin *const *const found = tfind(&byte, tree, compare);
    return found ? *found : NULL;
}

/* It is listed for as long as the driver may call it pinned, which wf_pins_lent needs. */
void wf_pin_apply(wf_pin *pin)
{
    const size_t most = (size_t)sysconf(_SC_PHYS_PAGES) / 2 * page_size();
    lock();
    wf_pin *const *const found =
        pin->backend && pinned_bytes + pin->size <= most ? tsearch(pin, &pins, compare) : NULL;
    pin->is_listed = found && *found == pin;
    pinned_bytes += pin->is_listed ? pin->size : 0;
    unlock();
    pin->is_applied =
        pin->is_listed && pin->backend->pin(pin->ordinal, pin->memory, pin->size, pin->read_only);
    if (!pin->is_applied)
        wf_pin_remove(pin);
}

void wf_pin_remove(wf_pin *pin)
{
    if (pin->is_applied)
        pin->backend->unpin(pin->ordinal, pin->memory);
    pin->is_applied = false;
    if (!pin->is_listed)
        return;
    lock();
    tdelete(pin, &pins, compare);
    pinned_bytes -= pin->size;
    pin->is_listed = false;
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

wf_coverage wf_pins_cover(const void *memory, size_t size)
{
    lock();
    const wf_pin *const pin = pin_at(&pins, memory);
    const bool all = pin && (uintptr_t)memory + size <= (uintptr_t)pin->memory + pin->size;
    unlock();
    return all ? WF_ALL_PINNED : pin ? WF_START_PINNED : WF_START_UNPINNED;
}

bool wf_pins_lent(const void *address, const void *owner)
{
    lock();
    const wf_pin *const pin = pin_at(&pins, address);
    const bool lent = pin && pin->owner && pin->owner != owner;
    unlock();
    return lent;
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

weft_status wf_host_free(void *memory)
{
    lock();
    wf_pin *const found = pin_at(&allocations, memory);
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
