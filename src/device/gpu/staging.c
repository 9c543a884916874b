/* Staged transfers, for host memory that is not pinned.
 *
 * The driver would copy such memory through a pinned buffer with one thread, far below the link's
 * speed. Here a transfer is cut into pieces, and several staging threads take the pieces in turn.
 * Each thread has two pinned slots: it fills or empties one while the other is being transferred.
 * The copy on the host also converts between layouts. In this file, "the lock" is the staging
 * lock. */
#include <math.h>
#include <stdlib.h>

#include "device/gpu/direct_transfer.h"
#include "device/gpu/state.h"
#include "device/host/host.h"
#include "region/tiling.h"
#include "util/clock.h"
#include "util/error.h"

/* A slot is small enough to stay in the cache between the processor's copy and the link's. */
enum { SLOT_BYTES = 1 << 20, SLOTS = 2, FEWEST_THREADS = 2, MAX_THREADS = 16 };

typedef struct {
    wf_op *op; /* NULL when the slot is free */
    char *memory;
    wf_backend_event *event;
    /* The copy on the host that completes a download. Its `to` is NULL if there is none. */
    wf_move_op unpacking;
    wf_backend_result result;
    bool lacked_memory; /* it failed because the slot has no memory */
} slot;

typedef struct {
    wf_gpu *gpu;
    pthread_t thread;
    wf_pin pin;
    slot slots[SLOTS];
} staging_thread;

typedef struct {
    wf_work_list transfers; /* those with pieces left to take */
    wf_trace_row *row;
    int64_t last_end;
} direction;

struct wf_staging {
    pthread_mutex_t lock;
    pthread_cond_t filled;
    direction directions[2]; /* up, down */
    int32_t started, idle, most;
    bool stopping;
    staging_thread threads[MAX_THREADS];
};

static bool is_download(const wf_move_op *move)
{
    return move->purpose == WF_DOWN;
}

bool wf_needs_staging(wf_gpu *gpu, const wf_move_op *move)
{
    if (move->purpose == WF_PEER)
        return false;
    if (wf_move_converts(move))
        return true;
    /* One driver call copies at most three dimensions, and packing into a slot leaves no more. */
    if (move->shape.rank > 3 || wf_move_bytes(move) <= WF_SMALL_BYTES)
        return move->shape.rank > 3;
    void *const previous = gpu->backend->enter(gpu->device);
    const bool pinned = wf_transfer_is_pinned(gpu, move);
    gpu->backend->leave(gpu->device, previous);
    return !pinned;
}

/* Makes the move count bytes instead of elements, so that an element may be larger than a slot. */
static void count_in_bytes(wf_move_op *move)
{
    const int32_t last = move->shape.rank - 1;
    if (move->from_stride[last] != move->element_size)
        return;
    move->shape.dim[last].hi *= move->element_size;
    move->element_size = move->to_stride[last] = move->from_stride[last] = 1;
}

/* If the two sides are contiguous along different dimensions, a piece is long in both of them. */
static wf_tiling pieces_of(const wf_move_op *move)
{
    const int32_t last = move->shape.rank - 1;
    const int32_t across = wf_order_at(wf_order_of(move->from_stride, last + 1), last);
    int64_t room = SLOT_BYTES / move->element_size;
    wf_tiling pieces;
    wf_tiling_start(&pieces, &move->shape);
    if (across != last) {
        const int64_t side = wf_max((int64_t)sqrt((double)room), room / move->shape.dim[last].hi);
        const int64_t step = wf_min(side, move->shape.dim[across].hi);
        wf_tiling_cut(&pieces, across, step, step);
        room /= step;
    }
    for (int32_t d = last; d >= 0; d--) {
        if (d == across && d != last)
            continue;
        const int64_t step = wf_min(room, move->shape.dim[d].hi);
        wf_tiling_cut(&pieces, d, step, step);
        room /= step;
    }
    return pieces;
}

void wf_staging_add(wf_gpu *gpu, wf_op *op)
{
    wf_staging *const staging = gpu->staging;
    wf_move_op *const move = op->payload;
    count_in_bytes(move);
    move->pieces = (uint32_t)pieces_of(move).total;
    (void)pthread_mutex_lock(&staging->lock);
    wf_insert_by_priority(gpu, &staging->directions[is_download(op->payload)].transfers, op);
    (void)pthread_cond_signal(&staging->filled);
    (void)pthread_mutex_unlock(&staging->lock);
}

/* Splits a piece into two moves through the slot's memory. Returns the move over the link, and sets
 * *on_host to the copy on the host. */
static wf_move_op route_through(char *memory, const wf_move_op *piece, wf_move_op *on_host)
{
    const int64_t size = piece->element_size;
    int64_t to[WEFT_MAX_RANK];
    int64_t from[WEFT_MAX_RANK];
    int64_t dense[WEFT_MAX_RANK];
    for (int32_t d = 0; d < piece->shape.rank; d++) {
        to[d] = piece->to_stride[d] / size;
        from[d] = piece->from_stride[d] / size;
    }
    wf_dense_strides(&piece->shape, wf_order_of(is_download(piece) ? from : to, piece->shape.rank),
                     dense);
    wf_move_op in = {.purpose = piece->purpose, .element_size = size, .from = piece->from};
    wf_move_op out = {.purpose = piece->purpose, .element_size = size, .to = piece->to};
    out.from = in.to = memory;
    wf_move_lay_out(&in, &piece->shape, dense, from);
    wf_move_lay_out(&out, &piece->shape, to, dense);
    *on_host = is_download(piece) ? out : in;
    return is_download(piece) ? in : out;
}

static wf_backend_stream *stream_of(const wf_gpu *gpu, const wf_move_op *move)
{
    return gpu->streams[is_download(move) ? WF_STREAM_DOWN : WF_STREAM_UP].handle;
}

static wf_backend_result copy_through_slot(wf_gpu *gpu, slot *into, const wf_move_op *piece)
{
    const wf_move_op on_link = route_through(into->memory, piece, &into->unpacking);
    if (!is_download(piece)) {
        wf_host_move(&into->unpacking);
        into->unpacking.to = NULL;
    }
    return wf_gpu_copy(gpu, &on_link, stream_of(gpu, piece));
}

/* A piece goes directly if it is pinned, as most are when only a transfer's ends are not. It also
 * goes directly if the slots have no memory, and the driver then stages it. A piece that cannot go
 * directly after all uses the slot, so a wrong guess about pins costs only time. */
static void start_piece(wf_gpu *gpu, slot *into, wf_move_op piece)
{
    wf_backend_stream *const stream = stream_of(gpu, &piece);
    const bool tries_directly =
        !wf_move_converts(&piece) && (!into->memory || wf_transfer_is_pinned(gpu, &piece));
    into->unpacking.to = NULL;
    into->result = tries_directly ? wf_transfer_directly(gpu, &piece, stream) : WF_DEVICE_MIXED;
    into->lacked_memory = into->result == WF_DEVICE_MIXED && !into->memory;
    if (into->result == WF_DEVICE_MIXED && into->memory)
        into->result = copy_through_slot(gpu, into, &piece);
    if (into->result != WF_DEVICE_OK || !into->event ||
        gpu->backend->event_record(gpu->device, into->event, stream) != WF_DEVICE_OK) {
        const wf_backend_result drained = gpu->backend->stream_finish(gpu->device, stream);
        into->result = into->result == WF_DEVICE_OK ? drained : into->result;
    } else {
        into->result = WF_DEVICE_PENDING;
    }
}

/* Needs the lock. Transfers in one direction overlap a little, which a row of the trace cannot
 * show, so each span starts no earlier than the previous one ended. */
static void account_for(wf_gpu *gpu, const wf_op *op)
{
    const wf_move_op *const move = op->payload;
    direction *const way = &gpu->staging->directions[is_download(move)];
    wf_span span;
    wf_op_describe(op, &span);
    span.start = wf_max(move->started, way->last_end);
    span.end = way->last_end = wf_now();
    if (way->row)
        wf_trace_record(way->row, &span);
    if (op->failed)
        return;
    wf_gpu_count_transfer(gpu, move);
    wf_gpu_update_link_cost(gpu, move, span.end - span.start);
}

static void finish_piece(wf_gpu *gpu, slot *from)
{
    wf_op *const op = from->op;
    wf_move_op *const move = op->payload;
    from->op = NULL;
    if (from->result == WF_DEVICE_PENDING)
        from->result = gpu->backend->event_finish(gpu->device, from->event);
    if (from->result == WF_DEVICE_OK && from->unpacking.to)
        wf_host_move(&from->unpacking);

    (void)pthread_mutex_lock(&gpu->staging->lock);
    if (from->result != WF_DEVICE_OK)
        wf_gpu_fail(gpu, op,
                    from->lacked_memory ? wf_no_memory() : wf_gpu_check(gpu, from->result));
    const bool is_last = ++move->done == move->pieces;
    if (is_last)
        account_for(gpu, op);
    (void)pthread_mutex_unlock(&gpu->staging->lock);
    if (is_last)
        gpu->config.observer->finished(gpu->config.observer->self, op);
}

static void *staging_main(void *self);

/* Needs the lock. Only the thread that opens the device, and staging threads, start staging
 * threads: a thread inherits its creator's binding, and a worker is bound to one core. */
static weft_status start_thread(wf_gpu *gpu)
{
    staging_thread *const next = &gpu->staging->threads[gpu->staging->started];
    next->gpu = gpu;
    WF_TRY(wf_thread_start(&next->thread, "weft-staging", staging_main, next));
    gpu->staging->started++;
    return WEFT_OK;
}

/* Needs the lock. When the process exits, the observer takes back the transfers of wrapped memory
 * that have not started. */
static void drop_deferred(const wf_gpu *gpu, wf_work_list *transfers)
{
    const wf_observer *const observer = gpu->config.observer;
    while (transfers->first && !((const wf_move_op *)wf_op_of(transfers->first)->payload)->taken) {
        wf_work *const work = wf_work_pop(transfers);
        if (!observer->defers(observer->self, wf_op_of(work))) {
            wf_work_prepend(transfers, &(wf_work_list){work, work});
            return;
        }
    }
}

/* Needs the lock. Half of the threads prefer downloads, so that both directions stay busy. */
static wf_op *take_piece(const staging_thread *me, wf_move_op *piece)
{
    wf_staging *const staging = me->gpu->staging;
    direction *const ways = staging->directions;
    drop_deferred(me->gpu, &ways[0].transfers);
    drop_deferred(me->gpu, &ways[1].transfers);
    const bool prefers_down = (me - staging->threads) % 2;
    wf_work_list *const list =
        &ways[ways[prefers_down].transfers.first ? prefers_down : !prefers_down].transfers;
    if (!list->first)
        return NULL;
    wf_op *const op = wf_op_of(list->first);
    wf_move_op *const move = op->payload;
    move->started = move->taken ? move->started : wf_now();
    const wf_tiling pieces = pieces_of(move);
    const weft_box box = wf_tile(&pieces, move->taken);
    *piece = wf_move_part(move, &box);
    if (++move->taken == move->pieces)
        wf_work_pop(list);

    if (!ways[0].transfers.first && !ways[1].transfers.first)
        return op;
    if (staging->idle)
        (void)pthread_cond_signal(&staging->filled);
    else if (staging->started < staging->most && start_thread(me->gpu) != WEFT_OK)
        staging->most = staging->started;
    return op;
}

static void allocate_slots(staging_thread *me)
{
    wf_gpu *const gpu = me->gpu;
    me->pin = (wf_pin){.backend = gpu->backend,
                       .ordinal = gpu->config.ordinal,
                       .size = (size_t)SLOTS * SLOT_BYTES};
    const bool has_memory = wf_pin_map(&me->pin) == WEFT_OK;
    for (int64_t k = 0; k < SLOTS; k++) {
        me->slots[k].memory = has_memory ? me->pin.memory + k * SLOT_BYTES : NULL;
        if (!me->slots[k].event &&
            gpu->backend->event_create(gpu->device, false, &me->slots[k].event) != WF_DEVICE_OK)
            me->slots[k].event = NULL;
    }
}

static void *staging_main(void *self)
{
    staging_thread *const me = self;
    wf_gpu *const gpu = me->gpu;
    wf_staging *const staging = gpu->staging;
    void *const previous = gpu->backend->enter(gpu->device);
    for (int32_t turn = 0;; turn = !turn) {
        slot *const next = &me->slots[turn];
        slot *const busy = &me->slots[!turn];
        wf_move_op piece;
        (void)pthread_mutex_lock(&staging->lock);
        while (!(next->op = take_piece(me, &piece)) && !busy->op && !staging->stopping) {
            staging->idle++;
            (void)pthread_cond_wait(&staging->filled, &staging->lock);
            staging->idle--;
        }
        (void)pthread_mutex_unlock(&staging->lock);
        if (!next->op && !busy->op)
            break;
        if (!me->pin.memory)
            allocate_slots(me);
        if (next->op)
            start_piece(gpu, next, piece);
        if (busy->op)
            finish_piece(gpu, busy);
    }
    gpu->backend->leave(gpu->device, previous);
    return NULL;
}

weft_status wf_staging_open(wf_gpu *gpu)
{
    wf_staging *const staging = gpu->staging = calloc(1, sizeof *staging);
    if (!staging)
        return wf_no_memory();
    (void)pthread_mutex_init(&staging->lock, NULL);
    (void)pthread_cond_init(&staging->filled, NULL);
    staging->most = (int32_t)wf_clamp(gpu->config.options->threads, FEWEST_THREADS, MAX_THREADS);
    staging->directions[0].row =
        wf_trace_add_row(gpu->config.trace, "%s staged up", gpu->config.name);
    staging->directions[1].row =
        wf_trace_add_row(gpu->config.trace, "%s staged down", gpu->config.name);
    (void)pthread_mutex_lock(&staging->lock);
    const weft_status status = start_thread(gpu);
    (void)pthread_mutex_unlock(&staging->lock);
    return status;
}

void wf_staging_stop(wf_gpu *gpu)
{
    wf_staging *const staging = gpu->staging;
    if (!staging)
        return;
    (void)pthread_mutex_lock(&staging->lock);
    staging->stopping = true;
    (void)pthread_cond_broadcast(&staging->filled);
    (void)pthread_mutex_unlock(&staging->lock);
    for (int32_t k = 0; k < staging->started; k++)
        (void)pthread_join(staging->threads[k].thread, NULL);
}

void wf_staging_free(wf_gpu *gpu)
{
    wf_staging *const staging = gpu->staging;
    if (!staging)
        return;
    for (staging_thread *each = staging->threads; each < staging->threads + staging->started;
         each++) {
        for (int32_t k = 0; k < SLOTS; k++)
            if (each->slots[k].event)
                gpu->backend->event_destroy(gpu->device, each->slots[k].event);
        wf_pin_unmap(&each->pin);
    }
    (void)pthread_cond_destroy(&staging->filled);
    (void)pthread_mutex_destroy(&staging->lock);
    free(staging);
}
