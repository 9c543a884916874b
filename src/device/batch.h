/* Batches: the operations of a recording, with their addresses and dependences worked out once.
 *
 * An item is one operation of a batch, and may stand for several recorded submissions. A run is one
 * execution of the batch. Runs of one batch never overlap, so a run may change the batch. */
#ifndef WF_DEVICE_BATCH_H
#define WF_DEVICE_BATCH_H

#include "device/time_tiling.h"

/* The most recorded submissions in one item. */
enum { WF_MAX_ITEM_STEPS = 64 };

typedef struct {
    wf_merge_op op;
    uint32_t step;  /* which of its item's submissions it belongs to */
    uint32_t place; /* its index among the parameters that are not values */
} wf_item_merge;

/* The payload of an item that is a kernel. */
typedef struct {
    wf_kernel_op op;
    wf_variant variant;
    uint32_t merge_count;
    wf_item_merge *merges;
} wf_item_kernel;

/* The payload of an item that is a time tiling. The merges of all its stages come after it. */
typedef struct {
    wf_time_tiling_op op;
    uint32_t merge_count;
    wf_item_merge *merges;
} wf_item_tiling;

typedef struct {
    wf_step_op step;
    const uint32_t *after; /* the earlier items that it depends on */
    uint32_t after_count;
    wf_chunk_place place; /* its index among the items, for a trace */
    uint32_t cost;        /* for a trace too: see trace/costs.h */
    uint64_t skipped;     /* a bit for each of its submissions that this run skips */

    /* On the host, an item waits for its predecessors in the way that a node does. */
    _Atomic uint32_t state;
    uint32_t next_waiter, passed;
    uint8_t exit_count; /* the number of graph nodes that finish with it */
    bool has_changed;   /* its values have changed since a GPU last launched it */
    int16_t priority;   /* added to the priority of the run */
} wf_item;

typedef struct {
    uint32_t count;
    wf_item *items;
    bool has_changed; /* some item has `has_changed` set */
    struct wf_batch_graph *graph;

    /* For a GPU, under the device's lock: see gpu/faults.c. */
    wf_kernel_fault *fault;
    uint32_t unfinished_runs;
    bool was_examined;
} wf_batch;

/* The start of the payload of a WF_OP_BATCH: one run of a batch. */
typedef struct wf_batch_op {
    wf_batch *batch;
    const char *name;
    const struct wf_batch_calls *calls;
    /* In a fine-grained run, each of the first items waits for one of these nodes, or for 0. */
    const uint64_t *entries;
    uint32_t entry_count;
} wf_batch_op;

/* How a device drives a run. src/replay/ fills in this table. Every slot is called under no lock,
 * and one thread makes all of a device's calls for one run, except as `abandon` and `settle` say.
 *
 * The CPU calls only `start`, so the others may be NULL for an operation that is always on the
 * host. A device with streams calls only the others: on its issuer, or on the stream's thread for
 * `sim`. It calls `begin`, then `admits` for each item in order, then `end`. If the run is one
 * launch of a driver's graph, `admits` is left out. */
typedef struct wf_batch_calls {
    /* Called on a worker. It must make sure that the operation finishes. */
    void (*start)(wf_op *op);

    /* Returns true if an input is spoiled or the run is cancelled, so that items may be skipped. */
    bool (*begin)(wf_batch_op *run);
    /* Calls wf_item_begin, and returns whether any of the item's submissions should run. */
    bool (*admits)(wf_batch_op *run, uint32_t item);
    /* Reports that an admitted item has failed. The reason is the calling thread's message. */
    void (*fail)(wf_batch_op *run, uint32_t item, weft_status status);
    void (*end)(wf_batch_op *run);
    /* Fails the whole run without changing the batch. The issuer calls it instead of `end`, perhaps
     * without `begin`. If a GPU reports a fault in an item, the `culprit`, a thread that polls
     * calls it after `end` and under the device's lock. Otherwise `culprit` is NULL. */
    void (*abandon)(wf_batch_op *run, const wf_op *culprit, weft_status status);
    /* Fails the whole run if one of its inputs has been found spoiled since `begin`. The graph
     * calls it on any thread, once a device with streams has finished the run and all that precedes
     * it. */
    void (*settle)(wf_batch_op *run);
} wf_batch_calls;

/* Prepares the item for a run that omits the submissions whose bits are set in `skipped`. */
void wf_item_begin(wf_item *item, uint64_t skipped);

/* Combines the partial results of the item's reductions on the host, after its operation. */
void wf_item_merge_on_host(const wf_item *item);

#endif
