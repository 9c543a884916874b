/* Batches: the operations of a recording, with their memory and their edges worked out once.
 *
 * A batch runs many times, one run after another, and a run may change it. */
#ifndef WF_DEVICE_BATCH_H
#define WF_DEVICE_BATCH_H

#include "device/op.h"
#include "region/skew.h"

/* The most recorded submissions in one item. */
enum { WF_MOST_ITEM_STEPS = 64 };

/* Kernels that the host runs tile by tile. Each may be a fusion, and none reduces. */
typedef struct {
    wf_skew skew;
    wf_kernel_op *links;
    const char *name;
    uint64_t skipped; /* a bit for each link */
    bool is_at_borders;
} wf_chain_op;

typedef struct {
    wf_merge_op op;
    uint32_t step;  /* in its item */
    uint32_t place; /* among the kernel's parameters that are no values */
} wf_item_merge;

/* The payload of an item that is a kernel. */
typedef struct {
    wf_kernel_op op;
    wf_variant variant;
    uint32_t merge_count;
    wf_item_merge *merges;
} wf_item_kernel;

typedef struct {
    wf_step_op step;
    const uint32_t *after; /* earlier items */
    uint32_t after_count;
    wf_chunk_place place; /* among the items, for a trace */
    bool has_changed;     /* its values, since a GPU last launched it */
    uint64_t skipped;     /* a bit for each of its submissions, in the present run */

    /* On the host it waits as a node does. */
    _Atomic uint32_t state;
    uint32_t next_waiter, passed;
    uint8_t exit_count; /* nodes that finish with it */
    int16_t priority;   /* on top of the run's */
} wf_item;

typedef struct {
    uint32_t count;
    wf_item *items;
    bool has_changed; /* one of them has */
    struct wf_batch_graph *graph;
} wf_batch;

/* How the payload of a WF_OP_BATCH starts. */
typedef struct wf_batch_op {
    wf_batch *batch;
    const char *name;
    const struct wf_batch_calls *calls;
} wf_batch_op;

typedef struct wf_batch_calls {
    /* On a worker. This alone is called on the host, and sees to it that the operation finishes. */
    void (*start)(wf_op *op);

    /* Returns whether an input is spoiled, or the run is cancelled. */
    bool (*begin)(wf_batch_op *run);
    /* For each item in turn: calls wf_item_begin, and returns whether anything of it is to run. */
    bool (*admits)(wf_batch_op *run, uint32_t item);
    void (*fail)(wf_batch_op *run, uint32_t item, weft_status status);
    void (*end)(wf_batch_op *run);
    /* Instead of the end, and of the beginning too: fails all of it, and leaves the batch alone. */
    void (*abandon)(wf_batch_op *run, weft_status status);
} wf_batch_calls;

/* Readies the item for a run, without the submissions in `skipped`. */
void wf_item_begin(wf_item *item, uint64_t skipped);

/* On the host, after the item's operation. */
void wf_item_merge_on_host(const wf_item *item);

/* The blocks of a chain's present round: its bands, and then its borders. */
int64_t wf_chain_blocks(const wf_chain_op *chain);
void wf_chain_run_block(const wf_chain_op *chain, int64_t block);

/* Returns whether another round follows. */
bool wf_chain_end_round(wf_chain_op *chain);

#endif
