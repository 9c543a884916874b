/* Each device gets a copy of its back end's table, in which calls can fail or be delayed. This
 * applies to sim, and to the first vendor whose GPU is opened. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "device/gpu/gpu.h"
#include "device/sim/sim.h"
#include "probe.h"

#ifndef BUILT_LIBRARY
#define BUILT_LIBRARY ".libs/libweft.so"
#endif

typedef struct {
    const wf_backend *real;
    wf_backend table;
    wf_graph_calls graphs;
} interceptor;

static interceptor sim, vendor;
static _Thread_local bool was_injected;

static void pause_stream(void *nanoseconds, void *unused)
{
    (void)unused;
    delay_for((int64_t)(intptr_t)nanoseconds);
}

static bool fails(call_kind kind)
{
    const bool is_due = is_due_to_fail(kind);
    was_injected |= is_due;
    return is_due;
}

/* A real stream cannot be made to sleep, so on a real GPU the copy is issued late instead. */
static bool copy_fails(const interceptor *of, wf_backend_device *device, wf_backend_stream *stream)
{
    const int64_t delay = next_delay();
    if (delay && of->real->call)
        of->real->call(device, stream, pause_stream, (void *)(intptr_t)delay, NULL, false);
    else
        delay_for(delay);
    return fails(DEVICE_COPY);
}

/* A join makes no call to a real driver, so it cannot fail. */
static bool call_fails(const wf_op *op, bool is_launch)
{
    return (is_launch || op->kind != WF_OP_JOIN) && fails(DEVICE_LAUNCH);
}

/* X(interceptor, table, call, result when it fails, whether it fails, parameters, arguments) */
/* clang-format off */
#define BACKEND_DEVICE_CALLS(X, of)                                                                          \
    X(of, , allocate, WF_DEVICE_FULL, fails(DEVICE_MEMORY),                                          \
      (wf_backend_device *c, size_t size, void **memory), (c, size, memory))                                 \
    X(of, , copy, WF_DEVICE_FAILED, copy_fails(&of, c, s),                                           \
      (wf_backend_device *c, wf_backend_stream *s, const wf_backend_copy *what), (c, s, what))                     \
    X(of, , call, WF_DEVICE_FAILED, call_fails(b, counts),                                           \
      (wf_backend_device *c, wf_backend_stream *s, void (*run)(void *, void *), void *a, void *b, bool counts), \
      (c, s, run, a, b, counts))                                                                   \
    X(of, , launch, WF_DEVICE_FAILED, fails(DEVICE_LAUNCH),                                          \
      (wf_backend_device *c, wf_backend_stream *s, void *code, const wf_backend_launch *how), (c, s, code, how))   \
    X(of, , set, WF_DEVICE_FAILED, fails(DEVICE_LAUNCH),                                             \
      (wf_backend_device *c, wf_backend_stream *s, void *to, uint8_t byte, size_t n), (c, s, to, byte, n))      \
    X(of, , stream_create, WF_DEVICE_FAILED, fails(DRIVER_OBJECT),                                   \
      (wf_backend_device *c, int32_t urgency, wf_backend_stream **s), (c, urgency, s))                          \
    X(of, , stream_wait, WF_DEVICE_FAILED, fails(DRIVER_OBJECT),                                     \
      (wf_backend_device *c, wf_backend_stream *s, wf_backend_event *e), (c, s, e))                                \
    X(of, , event_create, WF_DEVICE_FAILED, fails(DRIVER_OBJECT),                                    \
      (wf_backend_device *c, bool timed, wf_backend_event **e), (c, timed, e))                                  \
    X(of, , event_record, WF_DEVICE_FAILED, fails(DRIVER_OBJECT),                                    \
      (wf_backend_device *c, wf_backend_event *e, wf_backend_stream *s), (c, e, s))                                \
    X(of, , module_load, WF_DEVICE_FAILED, fails(DRIVER_OBJECT),                                     \
      (wf_backend_device *c, const void *code, void **module), (c, code, module))

#define GRAPH_CALLS(X, of)                                                                         \
    X(of, _graphs, create, WF_DEVICE_FAILED, fails(DRIVER_OBJECT),                                   \
      (wf_backend_device *c, wf_backend_graph **g), (c, g))                                                     \
    X(of, _graphs, finish, WF_DEVICE_FAILED, fails(DRIVER_OBJECT),                                   \
      (wf_backend_device *c, wf_backend_graph *g), (c, g))                                                      \
    X(of, _graphs, launch, WF_DEVICE_FAILED, fails(DEVICE_LAUNCH),                                   \
      (wf_backend_device *c, wf_backend_stream *s, wf_backend_graph *g), (c, s, g))

#define REAL(of) (of).real
#define REAL_graphs(of) (of).real->graphs
#define OWN(of) (of).table
#define OWN_graphs(of) (of).graphs

#define DEFINE(of, part, name, result, is_failing, parameters, arguments)                          \
    static wf_backend_result of##part##_##name parameters                                             \
    {                                                                                              \
        return is_failing ? result : REAL##part(of)->name arguments;                               \
    }

#define INSTALL(of, part, name, ...) OWN##part(of).name = REAL##part(of)->name ? of##part##_##name : NULL;

#define INTERCEPTOR(of)                                                                               \
    BACKEND_DEVICE_CALLS(DEFINE, of)                                                                         \
    GRAPH_CALLS(DEFINE, of)                                                                        \
    static const char *of##_error(void)                                                            \
    {                                                                                              \
        const bool is_own = was_injected;                                                          \
        was_injected = false;                                                                      \
        return is_own ? "injected fault" : (of).real->error();                                     \
    }                                                                                              \
    static void of##_install(const wf_backend *real)                                               \
    {                                                                                              \
        (of) = (interceptor){.real = real, .table = *real};                                           \
        (of).table.error = of##_error;                                                             \
        BACKEND_DEVICE_CALLS(INSTALL, of)                                                                    \
        if (!real->graphs)                                                                         \
            return;                                                                                \
        (of).graphs = *real->graphs;                                                               \
        (of).table.graphs = &(of).graphs;                                                          \
        GRAPH_CALLS(INSTALL, of)                                                                   \
    }

INTERCEPTOR(sim)
INTERCEPTOR(vendor)
/* clang-format on */

static const wf_backend *interceptor_for(const wf_backend *real)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    const interceptor *const of = real == &wf_sim_backend ? &sim : &vendor;
    pthread_mutex_lock(&lock);
    if (!of->real)
        (of == &sim ? sim_install : vendor_install)(real);
    pthread_mutex_unlock(&lock);
    return of->real == real ? &of->table : real;
}

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): the linker's names */
WRAP(wf_gpu_open);
WRAP(dladdr);

weft_status __wrap_wf_gpu_open(const wf_gpu_config *config, wf_gpu **opened)
{
    wf_gpu_config changed = *config;
    changed.backend = interceptor_for(config->backend);
    return __real_wf_gpu_open(&changed, opened);
}

/* The library looks for its modules beside its own file, but here it is linked into the program. */
int __wrap_dladdr(const void *address, Dl_info *found)
{
    const int result = __real_dladdr(address, found);
    const char *const library = getenv("WEFT_TEST_LIBRARY");
    if (address == &wf_sim_backend)
        found->dli_fname = library ? library : BUILT_LIBRARY;
    return result;
}
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */
