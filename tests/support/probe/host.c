/* Intercepts the library's calls for host memory and threads. */
#include <errno.h>
#include <hwloc.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "probe.h"
#include "util/error.h"

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): the linker's names */
WRAP(malloc);
WRAP(calloc);
WRAP(realloc);
WRAP(aligned_alloc);
WRAP(strdup);
WRAP(strndup);
WRAP(free);
WRAP(mmap);
WRAP(munmap);
WRAP(tsearch);
WRAP(hwloc_bitmap_alloc);
WRAP(hwloc_bitmap_free);
WRAP(hwloc_topology_init);
WRAP(hwloc_topology_destroy);
WRAP(pthread_create);
WRAP(pthread_join);
WRAP(wf_message_save);

/* The process keeps the messages of failed handles on purpose, so they do not count as leaks. */
static _Thread_local bool is_for_keeps;

/* These programs open thousands of contexts, and hwloc would load its plug-ins for each one. */
__attribute__((constructor)) static void spare_plugins(void)
{
    setenv("HWLOC_PLUGINS_PATH", "", 0);
}

static bool is_full(void)
{
    if (!is_due_to_fail(HOST_MEMORY))
        return false;
    errno = ENOMEM;
    return true;
}

static void *noted(void *memory, const void *caller)
{
    if (!is_for_keeps)
        track_resource(memory, caller);
    return memory;
}

#define TAKE(call) (is_full() ? NULL : noted(call, __builtin_return_address(0)))

void *unwatched_calloc(size_t size)
{
    return __real_calloc(1, size);
}

void *__wrap_malloc(size_t size)
{
    return TAKE(__real_malloc(size));
}

void *__wrap_calloc(size_t count, size_t size)
{
    return TAKE(__real_calloc(count, size));
}

void *__wrap_realloc(void *old, size_t size)
{
    if (is_full())
        return NULL;
    untrack_resource(old);
    return noted(__real_realloc(old, size), __builtin_return_address(0));
}

void *__wrap_aligned_alloc(size_t alignment, size_t size)
{
    return TAKE(__real_aligned_alloc(alignment, size));
}

char *__wrap_strdup(const char *text)
{
    return TAKE(__real_strdup(text));
}

char *__wrap_strndup(const char *text, size_t length)
{
    return TAKE(__real_strndup(text, length));
}

void __wrap_free(void *memory)
{
    untrack_resource(memory);
    __real_free(memory);
}

void *__wrap_mmap(void *address, size_t size, int protection, int flags, int file, off_t offset)
{
    void *const memory =
        is_full() ? MAP_FAILED : __real_mmap(address, size, protection, flags, file, offset);
    return memory == MAP_FAILED || flags & MAP_FIXED ? memory
                                                     : noted(memory, __builtin_return_address(0));
}

int __wrap_munmap(void *memory, size_t size)
{
    untrack_resource(memory);
    return __real_munmap(memory, size);
}

void *__wrap_tsearch(const void *key, void **root, int (*compare)(const void *, const void *))
{
    return is_full() ? NULL : __real_tsearch(key, root, compare);
}

hwloc_bitmap_t __wrap_hwloc_bitmap_alloc(void)
{
    return TAKE(__real_hwloc_bitmap_alloc());
}

void __wrap_hwloc_bitmap_free(hwloc_bitmap_t bitmap)
{
    untrack_resource(bitmap);
    __real_hwloc_bitmap_free(bitmap);
}

int __wrap_hwloc_topology_init(hwloc_topology_t *topology)
{
    if (is_full() || __real_hwloc_topology_init(topology) != 0)
        return -1;
    noted(*topology, __builtin_return_address(0));
    return 0;
}

void __wrap_hwloc_topology_destroy(hwloc_topology_t topology)
{
    untrack_resource(topology);
    __real_hwloc_topology_destroy(topology);
}

/* The library retries a failed start without an affinity, and the two tries count as one call. Only
 * its own threads have attributes. A thread is tracked as its handle plus one, which cannot be the
 * address of an allocation. */
int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                          void *argument)
{
    static _Thread_local bool is_retry;
    const bool is_refused = is_retry || (attributes && is_due_to_fail(THREAD_START));
    is_retry = is_refused && !is_retry;
    const int error =
        is_refused ? EAGAIN : __real_pthread_create(thread, attributes, run, argument);
    if (!error)
        noted((void *)((uintptr_t)*thread + 1), __builtin_return_address(0));
    return error;
}

int __wrap_pthread_join(pthread_t thread, void **result)
{
    untrack_resource((void *)((uintptr_t)thread + 1));
    return __real_pthread_join(thread, result);
}

uint64_t __wrap_wf_message_save(void)
{
    is_for_keeps = true;
    const uint64_t ticket = __real_wf_message_save();
    is_for_keeps = false;
    return ticket;
}
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */
