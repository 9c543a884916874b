/* Transfers of host memory that is not pinned.
 *
 * The driver would copy it through pinned memory with one thread, far below the link's speed. Here
 * a transfer is cut into pieces, and several threads take them in turn, each through two pinned
 * slots of its own: it fills or empties one while the other is on the link. That copy also
 * converts between layouts. */
#include <math.h>
#include <stdlib.h>

#include "device/gpu/state.h"
#include "device/host.h"
#include "region/tiling.h"
#include "util/clock.h"
#include "util/error.h"

/* A slot is small enough to stay in the cache between the processor's copy and the link's. */
enum { SLOT_BYTES = 1 << 20, SLOTS = 2, FEWEST_STAGERS = 2, MOST_STAGERS = 16 };

typedef struct {
    wf_op *op; /* NULL when the slot is free */
    char *memory;
    wf_card_event *event;
    wf_move_op unpacking; /* what is left to do for a download; `to` is NULL for nothing */
    wf_card_result result;
    bool lacked_memory; /* and that is why it failed */
} slot;

typedef struct {
    wf_gpu *gpu;
    pthread_t thread;
    wf_pin pin;
    slot slots[SLOTS];
} stager;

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
    stager stagers[MOST_STAGERS];
};

static bool is_download(const wf_move_op *move)
{
    return move->purpose == WF_DOWN;
}

static bool is_pinned(wf_gpu *gpu, const wf_move_op *move)
{
    const char *const start = is_download(move) ? move->to : move->from;
    const int64_t *const stride = is_download(move) ? move->to_stride : move->from_stride;
    int64_t span = move->element_size;
    for (int32_t d = 0; d < move->shape.rank; d++)
        span += (move->shape.dim[d].hi - 1) * stride[d];
    return gpu->backend->is_pinned(gpu->card, start, (size_t)span) &&
           !wf_pins_lent(start, gpu->config.options);
}

bool wf_needs_staging(wf_gpu *gpu, const wf_move_op *move)
{
    if (move->purpose == WF_PEER)
        return false;
    if (wf_move_converts(move))
        return true;
    /* One call of the driver's takes three dimensions, and packing may leave no more. */
    if (move->shape.rank > 3 || wf_move_bytes(move) <= WF_SMALL_BYTES)
        return move->shape.rank > 3;
    void *const previous = gpu->backend->enter(gpu->card);
    const bool pinned = is_pinned(gpu, move);
    gpu->backend->leave(gpu->card, previous);
    return !pinned;
}

/* In bytes, so that an element may be larger than a slot. */
static void count_in_bytes(wf_move_op *move)
{
    const int32_t last = move->shape.rank - 1;
    if (move->from_stride[last] != move->element_size)
        return;
    move->shape.dim[last].hi *= move->element_size;
    move->element_size = move->to_stride[last] = move->from_stride[last] = 1;
}

/* Where the two sides are contiguous along different dimensions, a piece is long in both. */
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
    wf_line_up(gpu, &staging->directions[is_download(op->payload)].transfers, op);
    (void)pthread_cond_signal(&staging->filled);
    (void)pthread_mutex_unlock(&staging->lock);
}

/* Splits a piece into its way over the link, which is returned, and its copy on the host. */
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

static wf_card_stream *stream_of(const wf_gpu *gpu, const wf_move_op *move)
{
    return gpu->streams[is_download(move) ? WF_STREAM_DOWN : WF_STREAM_UP].handle;
}

/* Without memory for slots, the driver does the staging. A transfer that is pinned but for its ends
 * has most pieces go directly. */
static void start_piece(wf_gpu *gpu, slot *into, wf_move_op piece)
{
    wf_card_stream *const stream = stream_of(gpu, &piece);
    into->unpacking.to = NULL;
    into->lacked_memory = !into->memory && wf_move_converts(&piece);
    if (into->lacked_memory) {
        into->result = WF_CARD_FULL;
        return;
    }
    if (into->memory && (wf_move_converts(&piece) || !is_pinned(gpu, &piece))) {
        piece = route_through(into->memory, &piece, &into->unpacking);
        if (!is_download(&piece)) {
            wf_host_move(&into->unpacking);
            into->unpacking.to = NULL;
        }
    }
    into->result = wf_gpu_copy(gpu, &piece, stream);
    into->lacked_memory = !into->memory && into->result == WF_CARD_MIXED;
    if (into->result != WF_CARD_OK || !into->event ||
        gpu->backend->event_record(gpu->card, into->event, stream) != WF_CARD_OK) {
        const wf_card_result drained = gpu->backend->stream_finish(gpu->card, stream);
        into->result = into->result == WF_CARD_OK ? drained : into->result;
    } else {
        into->result = WF_CARD_PENDING;
    }
}

/* Needs the lock. Transfers of one direction overlap a little, which a trace's row cannot show. */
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
    wf_gpu_learn_link(gpu, move, span.end - span.start);
}

static void finish_piece(wf_gpu *gpu, slot *from)
{
    wf_op *const op = from->op;
    wf_move_op *const move = op->payload;
    from->op = NULL;
    if (from->result == WF_CARD_PENDING)
        from->result = gpu->backend->event_finish(gpu->card, from->event);
    if (from->result == WF_CARD_OK && from->unpacking.to)
        wf_host_move(&from->unpacking);

    (void)pthread_mutex_lock(&gpu->staging->lock);
    if (from->result != WF_CARD_OK)
        wf_gpu_fail(gpu, op,
                    from->lacked_memory ? wf_no_memory() : wf_gpu_check(gpu, from->result));
    const bool is_last = ++move->done == move->pieces;
    if (is_last)
        account_for(gpu, op);
    (void)pthread_mutex_unlock(&gpu->staging->lock);
    if (is_last)
        gpu->config.observer->finished(gpu->config.observer->self, op);
}

static void *stager_main(void *self);

/* Needs the lock. Only the opener and stagers start stagers: a thread inherits its creator's
 * binding, and a worker's is one core. */
static weft_status hire(wf_gpu *gpu)
{
    stager *const next = &gpu->staging->stagers[gpu->staging->started];
    next->gpu = gpu;
    WF_TRY(wf_thread_start(&next->thread, "weft-stager", stager_main, next));
    gpu->staging->started++;
    return WEFT_OK;
}

/* Needs the lock. Every other stager looks at downloads first, so that both directions are busy. */
static wf_op *take_piece(const stager *me, wf_move_op *piece)
{
    wf_staging *const staging = me->gpu->staging;
    direction *const ways = staging->directions;
    const bool prefers_down = (me - staging->stagers) % 2;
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
    else if (staging->started < staging->most && hire(me->gpu) != WEFT_OK)
        staging->most = staging->started;
    return op;
}

static void equip(stager *me)
{
    wf_gpu *const gpu = me->gpu;
    me->pin = (wf_pin){.backend = gpu->backend,
                       .ordinal = gpu->config.ordinal,
                       .size = (size_t)SLOTS * SLOT_BYTES};
    const bool has_memory = wf_pin_map(&me->pin) == WEFT_OK;
    for (int64_t k = 0; k < SLOTS; k++) {
        me->slots[k].memory = has_memory ? me->pin.memory + k * SLOT_BYTES : NULL;
        if (!me->slots[k].event &&
            gpu->backend->event_create(gpu->card, false, &me->slots[k].event) != WF_CARD_OK)
            me->slots[k].event = NULL;
    }
}

static void *stager_main(void *self)
{
    stager *const me = self;
    wf_gpu *const gpu = me->gpu;
    wf_staging *const staging = gpu->staging;
    void *const previous = gpu->backend->enter(gpu->card);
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
            equip(me);
        if (next->op)
            start_piece(gpu, next, piece);
        if (busy->op)
            finish_piece(gpu, busy);
    }
    gpu->backend->leave(gpu->card, previous);
    return NULL;
}

weft_status wf_staging_open(wf_gpu *gpu)
{
    wf_staging *const staging = gpu->staging = calloc(1, sizeof *staging);
    if (!staging)
        return wf_no_memory();
    (void)pthread_mutex_init(&staging->lock, NULL);
    (void)pthread_cond_init(&staging->filled, NULL);
    staging->most = (int32_t)wf_clamp(gpu->config.options->threads, FEWEST_STAGERS, MOST_STAGERS);
    staging->directions[0].row =
        wf_trace_add_row(gpu->config.trace, "%s staged up", gpu->config.name);
    staging->directions[1].row =
        wf_trace_add_row(gpu->config.trace, "%s staged down", gpu->config.name);
    (void)pthread_mutex_lock(&staging->lock);
    const weft_status status = hire(gpu);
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
        (void)pthread_join(staging->stagers[k].thread, NULL);
}

void wf_staging_free(wf_gpu *gpu)
{
    wf_staging *const staging = gpu->staging;
    if (!staging)
        return;
    for (stager *each = staging->stagers; each < staging->stagers + staging->started; each++) {
        for (int32_t k = 0; k < SLOTS; k++)
            if (each->slots[k].event)
                gpu->backend->event_destroy(gpu->card, each->slots[k].event);
        wf_pin_unmap(&each->pin);
    }
    (void)pthread_cond_destroy(&staging->filled);
    (void)pthread_mutex_destroy(&staging->lock);
    free(staging);
}
