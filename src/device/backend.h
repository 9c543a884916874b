/* The back-end interface: the vendor's calls behind a device with streams and its own memory.
 *
 * To add a back end, fill in one `wf_backend`, at the end of this file. Each slot is a thin wrapper
 * around a driver call. Ordering, coherence, staging, caching and tracing are done above the table.
 * The table is exported as `weft_backend` from a module, weft-NAME.so, that uses nothing of
 * libweft. gpu/vendor.h has helpers for modules, and doc/internals/backends.md lists the steps for
 * the build and the tests. There are two kinds of back end:
 * - One that compiles kernels leaves `call` NULL, and sets the slots after it. Copy hip/.
 * - One that runs the host's code on its own memory sets `call`. Copy sim/sim.c.
 *
 * Threads. Unless a slot says otherwise, any thread may call it, and several may at once. Weft
 * brackets every call that takes a device, except `close`, with `enter` and `leave`. The issuer is
 * the one thread at a time that puts operations on a device's streams: a thread of the program, a
 * worker, or one of the device's own.
 *
 * Locks. No slot is called under the graph's lock. The comments name three other locks of Weft's:
 * the list's lock (wf_devices), the device's lock, and the device's compile lock (both in wf_gpu).
 *
 * Failures. A call that fails keeps its reason for `error`. */
#ifndef WF_DEVICE_BACKEND_H
#define WF_DEVICE_BACKEND_H

#include "util/options.h"

enum { WF_BACKEND_VERSION = 7 };

/* The back end defines these types, or casts its driver's handles to them. Task bodies get the
 * wf_backend_stream pointer as their stream, so it must be the vendor's own handle. */
typedef struct wf_backend_device wf_backend_device;
typedef struct wf_backend_stream wf_backend_stream;
typedef struct wf_backend_event wf_backend_event;
typedef struct wf_backend_graph wf_backend_graph;

typedef enum {
    WF_DEVICE_OK,
    WF_DEVICE_PENDING, /* only from a query: the work has not finished */
    /* Device or host memory is exhausted. */
    WF_DEVICE_FULL,
    /* Only from `copy`: the host memory is only partly pinned, and no part of the copy is still
     * running. Weft then stages the copy. */
    WF_DEVICE_MIXED,
    /* This call failed, but the device still works. */
    WF_DEVICE_FAILED,
    /* The device has faulted for good. None of the work that the call covers may still be running,
     * because Weft will reuse the host memory of that work. */
    WF_DEVICE_LOST,
} wf_backend_result;

typedef struct {
    int32_t ordinal;
    bool traced; /* event_times will be called */
    /* These three are the options sim_bandwidth, sim_memory and sim_fault. Only `sim` uses them. */
    int64_t bandwidth, memory;
    wf_fault fault;
    /* The back end may call this when a stream reaches an event, so that Weft need not wait for its
     * next poll. It is never NULL, and using it is optional. Call it on any thread, with no lock of
     * the back end's held: it may call other slots on that thread, without `enter`. */
    void (*progress)(void *listener);
    void *listener;
} wf_backend_config;

typedef struct {
    /* What weft-info prints. Devices with equal descriptions are assumed to be equally fast. */
    char description[320];
    char target[32];     /* what `compile` gets, such as sm_90 */
    int64_t memory;      /* in bytes */
    int64_t concurrency; /* the iterations needed to keep the device busy */
    int64_t bandwidth;   /* of its link to the host, in bytes per second; an estimate */
    bool starts_early;   /* it supports early launches: see wf_backend_edges */
} wf_backend_info;

typedef enum {
    WF_GPUS_ABSENT,  /* the driver finds none, or the user has hidden them */
    WF_GPUS_PRESENT, /* some exist, whether or not Weft can use them */
    WF_GPUS_UNKNOWN, /* there is no library to ask */
} wf_backend_presence;

/* A device's identity. It is the same in every process on the machine that sees the device,
 * whatever ordinal the device has in that process. */
typedef struct {
    uint8_t uuid[16];
    /* The PCI address under HIP, where some devices have no UUID; otherwise zeros. */
    char bus[16];
} wf_backend_id;

/* A copy of `depth` planes, each of `height` rows of `width` bytes. A plane's pitch is a multiple
 * of the row's pitch. */
typedef struct {
    void *to;
    const void *from;
    /* At most one is set. With neither, `from` is in this device or in a linked peer. */
    bool to_host, from_host;
    int64_t width, height, depth;
    int64_t to_pitch[2], from_pitch[2]; /* in bytes: of a row, and of a plane */
} wf_backend_copy;

typedef struct {
    uint32_t grid[2], block[2];
    /* A pointer to each argument, as cuLaunchKernel takes them. */
    void **parameters;
    uint32_t shared_bytes;
    bool is_early; /* it is an early launch on a stream: see wf_backend_edges */
} wf_backend_launch;

/* The nodes of a graph that a new node depends on, without repeats.
 *
 * An early launch (CUDA's programmatic dependent launch) depends on exactly one other launch, and
 * may start before that one ends, because its own code waits. It is always correct to treat an
 * early launch as an ordinary one. */
typedef struct {
    void *const *nodes;
    size_t count;
    bool is_early;
} wf_backend_edges;

/* The calls for the driver's graphs, which let a replay be one launch. No slot may be NULL. The
 * issuer calls them under no lock, except that any thread may call `destroy`.
 *
 * A graph is created, gets its nodes, is finished, and is then launched any number of times. If
 * building or changing it fails, it is only destroyed, and Weft issues the operations one by one
 * instead. `destroy` must be safe while launches are in flight. Each add_ call sets *node to the
 * node that later nodes should depend on. */
typedef struct {
    wf_backend_result (*create)(wf_backend_device *device, wf_backend_graph **graph);
    void (*destroy)(wf_backend_device *device, wf_backend_graph *graph);
    wf_backend_result (*add_launch)(wf_backend_device *device, wf_backend_graph *graph,
                                    const wf_backend_edges *after, void *function,
                                    const wf_backend_launch *launch, void **node);
    /* The next three exist so that Weft's own work needs no stream capture. While any stream is
     * being captured, the driver refuses to synchronise the whole device, on every thread. */
    wf_backend_result (*add_set)(wf_backend_device *device, wf_backend_graph *graph,
                                 const wf_backend_edges *after, void *to, uint8_t byte, size_t size,
                                 void **node);
    /* Copies within the device's memory. */
    wf_backend_result (*add_copy)(wf_backend_device *device, wf_backend_graph *graph,
                                  const wf_backend_edges *after, void *to, const void *from,
                                  size_t size, void **node);
    wf_backend_result (*add_empty)(wf_backend_device *device, wf_backend_graph *graph,
                                   const wf_backend_edges *after, void **node);
    /* Captures what `enqueue` puts on the stream, and runs none of it. The stream need not be idle.
     * `enqueue` is called before this returns, on the same thread. Fails if `enqueue` returns
     * false. This call or `finish` must also fail if the captured work would be wrong when
     * repeated. */
    wf_backend_result (*add_captured)(wf_backend_device *device, wf_backend_graph *graph,
                                      const wf_backend_edges *after, wf_backend_stream *stream,
                                      bool (*enqueue)(void *), void *argument, void **node);
    wf_backend_result (*finish)(wf_backend_device *device, wf_backend_graph *graph);
    /* Changes the parameters of a launch node. Only later launches of the graph see the change. */
    wf_backend_result (*set_launch)(wf_backend_device *device, wf_backend_graph *graph, void *node,
                                    void *function, const wf_backend_launch *launch);
    wf_backend_result (*launch)(wf_backend_device *device, wf_backend_stream *stream,
                                wf_backend_graph *graph);
} wf_graph_calls;

/* Every slot must be set, unless a comment says that it may be NULL. */
typedef struct {
    uint32_t version; /* WF_BACKEND_VERSION */

    /* The text of the calling thread's last failure. It is called right after the call that failed,
     * under any lock. */
    const char *(*error)(void);

    /* ---- Finding and opening devices. Any thread calls these, perhaps under the list's lock, and
     * with no device entered. */

    /* The number of devices. It is 0 if the driver or the compiler is missing, and `error` then
     * says which. */
    int32_t (*count)(void);
    /* Tells why `count` was 0, so that Weft can warn about a GPU that it does not use. Only `sim`
     * leaves it NULL. */
    wf_backend_presence (*presence)(void);
    /* Whether the compiler knows the device. If not, `error` says why. It is called after `count`,
     * and must not open the device. It may be NULL, which means yes. */
    bool (*can_compile_for)(int32_t ordinal);
    /* It is called after `count`, and must not open the device. Only `sim` leaves it NULL, since
     * processes do not share simulated devices. */
    bool (*identify)(int32_t ordinal, wf_backend_id *id);
    /* `info` starts zeroed. Several contexts may open one ordinal at the same time. */
    wf_backend_result (*open)(const wf_backend_config *config, wf_backend_device **device,
                              wf_backend_info *info);
    /* Weft has destroyed the device's streams, events and modules before this. */
    void (*close)(wf_backend_device *device);

    /* `enter` makes the device current on the calling thread, and lets the thread call the driver
     * while the program captures a graph. It returns the state that `leave` restores. The pairs may
     * nest, and any thread may call them under any lock. */
    void *(*enter)(wf_backend_device *device);
    void (*leave)(wf_backend_device *device, void *previous);

    /* ---- Device memory. Any thread calls these under no lock, except that `link` is called under
     * the list's lock. */

    /* Weft allocates large slabs and divides them itself. Return WF_DEVICE_FULL when memory is
     * short, since that is what starts eviction. */
    wf_backend_result (*allocate)(wf_backend_device *device, size_t size, void **memory);
    void (*release)(wf_backend_device *device, void *memory, size_t size);
    /* The bytes that nobody has allocated. */
    int64_t (*available)(wf_backend_device *device);
    /* Whether an address that the program wraps is in this device's memory. */
    bool (*owns)(wf_backend_device *device, const void *address);
    /* Lets `device` copy directly from the memory of `peer`. Returns false if it cannot. */
    bool (*link)(wf_backend_device *device, wf_backend_device *peer);

    /* ---- Pinned host memory. Any thread calls these under no lock. */

    /* Pins whole pages for all devices of this kind. Returning false is harmless: transfers are
     * then staged. These two are called with no device entered, and perhaps with none open. */
    bool (*pin)(int32_t ordinal, void *memory, size_t size, bool read_only);
    void (*unpin)(int32_t ordinal, void *memory);
    /* Whether the memory lies within one pinned range, whoever pinned it. */
    bool (*is_pinned)(wf_backend_device *device, const void *memory, size_t size);

    /* ---- Streams and events. Any thread calls these, often under the device's lock, so they must
     * not wait for the device. Two do wait, `stream_finish` and `event_finish`, and libweft never
     * calls those under that lock. A stream must not wait for the program's own streams. */

    /* `urgency` is -1, 0 or 1, where 1 is the most urgent. It may be ignored. */
    wf_backend_result (*stream_create)(wf_backend_device *device, int32_t urgency,
                                       wf_backend_stream **stream);
    void (*stream_destroy)(wf_backend_device *device, wf_backend_stream *stream);
    /* Blocks until all work that is now in the stream has finished. */
    wf_backend_result (*stream_finish)(wf_backend_device *device, wf_backend_stream *stream);
    /* Gives WF_DEVICE_OK if the stream is idle, and otherwise WF_DEVICE_PENDING. It may be NULL,
     * and Weft then records an event instead. */
    wf_backend_result (*stream_query)(wf_backend_device *device, wf_backend_stream *stream);
    /* Whether a stream of the program's is being captured into a graph. Only `sim` leaves it NULL,
     * since the program cannot make streams there. */
    bool (*stream_is_capturing)(wf_backend_device *device, wf_backend_stream *stream);
    /* Makes later work in the stream wait for the event, as it was last recorded before this call.
     * The event may be recorded again straight afterwards. */
    wf_backend_result (*stream_wait)(wf_backend_device *device, wf_backend_stream *stream,
                                     wf_backend_event *event);

    /* Only a `timed` event is ever passed to `event_interval` or `event_times`. */
    wf_backend_result (*event_create)(wf_backend_device *device, bool timed,
                                      wf_backend_event **event);
    void (*event_destroy)(wf_backend_device *device, wf_backend_event *event);
    /* The event finishes when all work that is now in the stream has finished. */
    wf_backend_result (*event_record)(wf_backend_device *device, wf_backend_event *event,
                                      wf_backend_stream *stream);
    /* Gives WF_DEVICE_PENDING until the event has finished. */
    wf_backend_result (*event_query)(wf_backend_device *device, wf_backend_event *event);
    /* Blocks until the event has finished. */
    wf_backend_result (*event_finish)(wf_backend_device *device, wf_backend_event *event);
    /* These two take finished events, and are always called under the device's lock. The first
     * returns the nanoseconds between the events. The second gives the time of each on the host's
     * clock, wf_now(). */
    int64_t (*event_interval)(wf_backend_device *device, wf_backend_event *start,
                              wf_backend_event *end);
    void (*event_times)(wf_backend_device *device, wf_backend_event *start, wf_backend_event *end,
                        int64_t times[2]);

    /* ---- Putting work on a stream. The issuer calls these under no lock. */

    /* It may block until the copy is over, and it must have finished with any host memory that is
     * not pinned when it returns. Staging threads call it too, so two calls may use one stream at
     * the same time. */
    wf_backend_result (*copy)(wf_backend_device *device, wf_backend_stream *stream,
                              const wf_backend_copy *copy);

    /* Only for a device that runs the host's code, and otherwise NULL. The stream calls
     * run(first, second) in its turn, with no lock of the back end's held, since `run` may submit
     * more work. `is_launch` says that it stands for a kernel or a task. If this slot is set, leave
     * all later ones NULL. */
    wf_backend_result (*call)(wf_backend_device *device, wf_backend_stream *stream,
                              void (*run)(void *, void *), void *first, void *second,
                              bool is_launch);

    /* Host memory that kernels can write at the same address, to report their faults. The issuer
     * calls the first under the device's lock. Weft frees it when it closes the device. */
    wf_backend_result (*allocate_mapped)(wf_backend_device *device, size_t size, void **memory);
    void (*release_mapped)(wf_backend_device *device, void *memory);

    /* Sets `size` bytes of device memory. */
    wf_backend_result (*set)(wf_backend_device *device, wf_backend_stream *stream, void *to,
                             uint8_t byte, size_t size);

    /* ---- Compiled code. A submitting thread or the issuer calls these, perhaps under the device's
     * compile lock. The first two must work with no device, and on several threads at once. */

    /* The compiler's version and options. They are part of the disk cache's key. */
    const char *(*compiler)(void);
    /* Compiles CUDA C++ from src/codegen/. *code comes from malloc, and the caller frees it. After
     * a failure, `error` gives the compiler's log. */
    wf_backend_result (*compile)(const char *source, const char *target, void **code, size_t *size);
    /* `code` is freed once this returns. */
    wf_backend_result (*module_load)(wf_backend_device *device, const void *code, void **module);
    void (*module_unload)(wf_backend_device *device, void *module);
    /* Finds an entry point by its name. */
    wf_backend_result (*function)(wf_backend_device *device, void *module, const char *name,
                                  void **function);
    /* Only the issuer calls this, under no lock. It must copy the parameters before it returns. */
    wf_backend_result (*launch)(wf_backend_device *device, wf_backend_stream *stream,
                                void *function, const wf_backend_launch *launch);

    /* It may be NULL, and a replay then issues its operations one by one. */
    const wf_graph_calls *graphs;
} wf_backend;

#endif
