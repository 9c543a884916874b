/* Random buffers, and random steps that Weft must accept. */
#include "model.h"

weft_box random_shape(int rank)
{
    enum { SMALL, MIDDLING, LARGE };
    static const int64_t sides[][WEFT_MAX_RANK] = {
        {60, 12, 6, 4, 3, 3}, {600, 26, 9, 5, 4, 3}, {9000, 100, 22, 9, 6, 4}};
    const int larger = small && !one_in(200) ? MIDDLING : LARGE;
    const int64_t most = sides[one_in(sparse || capacity || regular ? 2
                                      : small                       ? 20
                                                                    : 8)
                                   ? larger
                                   : SMALL][rank - 1];
    weft_box shape = {.rank = rank};
    for (int d = 0; d < rank; d++)
        shape.dim[d].hi = random_between(one_in(6) ? 1 : most / 2 + 1, most);
    return shape;
}

/* A buffer of up to 1 MiB gets a single allocation. The spare rows make the buffer larger than
 * that. */
static weft_box with_spare_rows(weft_box shape)
{
    if (sparse)
        shape.dim[0].hi *= (1 << 20) / (int64_t)sizeof(uint32_t) / volume(shape) + 1;
    return shape;
}

static void wrap_array(array *made, weft_box shape, bool padded)
{
    const int rank = made->shape.rank;
    const bool by_columns = !sparse && one_in(4);
    made->host_size = 1;
    for (int place = rank - 1; place >= 0; place--) {
        const int d = by_columns ? rank - 1 - place : place;
        made->stride[d] = made->host_size;
        made->host_size *=
            extent_of(made->shape, d) + (padded && place > 0 ? random_between(0, 2) : 0);
    }
    made->host =
        arena_alloc((size_t)(by_columns ? made->host_size : made->stride[0] * extent_of(shape, 0)) *
                    sizeof(uint32_t));
    for (int64_t k = 0; k < made->host_size; k++)
        made->host[k] = PADDING;
    for (int64_t n = 0; n < volume(made->shape); n++)
        made->host[host_offset(made, nth_point(made->shape, n))] = made->values[n] = random_word();
    const weft_type type = WEFT_TYPE(uint32_t);
    const int64_t *const stride = padded ? made->stride : NULL;
    made->is_on_sim = !by_columns && strcmp(device, "cpu") != 0 && one_in(6);
    if (made->is_on_sim)
        made->handle =
            weft_buffer_wrap_device(ctx, "on sim", type, shape, "sim", made->host, stride);
    else if (by_columns)
        made->handle =
            weft_buffer_wrap_column_major(ctx, "columns", type, shape, made->host, stride);
    else if (padded)
        made->handle = weft_buffer_wrap_pitched(ctx, "pitched", type, shape, made->host, stride);
    else
        made->handle = weft_buffer_wrap(ctx, "wrapped", type, shape, made->host);
    if (made->values[0] % 4 == 0 && made->handle.status == WEFT_OK)
        CHECK_OK(weft_buffer_keep_on_device(made->handle));
    else if (!made->is_on_sim)
        made->borrowed = arena_alloc((size_t)volume(made->shape) * sizeof *made->borrowed);
}

bool is_on_a_real_gpu(void)
{
    return strcmp(device, "cpu") != 0 && strncmp(device, "sim", 3) != 0;
}

/* On a real GPU each layout of a kernel's arrays needs a compile, so changes of layout are rare
 * there. */
weft_status maybe_change_layout(const array *which)
{
    int32_t order[WEFT_MAX_RANK] = {0};
    for (int d = 0; d < which->shape.rank; d++) {
        const int64_t place = random_between(0, d);
        order[d] = order[place];
        order[place] = d;
    }
    if (which->is_band || !one_in(is_on_a_real_gpu() ? small ? 200 : 12 : regular ? 12 : 3))
        return WEFT_OK;
    return weft_buffer_set_layout(which->handle, one_in(3) ? "sim" : NULL, order);
}

array *blank_array(weft_box shape)
{
    array *const made = arena_alloc(sizeof *made);
    made->shape = shape;
    made->values = arena_alloc((size_t)volume(shape) * sizeof(uint32_t));
    made->spoiled = arena_alloc((size_t)volume(shape) * sizeof(bool));
    return made;
}

array *random_array(int rank)
{
    array *const made = blank_array(regular ? regular_shape : random_shape(rank));
    const weft_box shape = with_spare_rows(made->shape);
    if (one_in(2))
        wrap_array(made, shape, one_in(2));
    else
        made->handle = weft_buffer_create(ctx, "created", WEFT_TYPE(uint32_t), shape);
    return made;
}

slice random_slice(array *const *arrays, int count)
{
    array *const of = arrays[random_between(0, count - 1)];
    return (slice){of, random_box_in(of->shape)};
}

/* Gives both slices matching shapes, in which `to` is `scale` times as long in each dimension. */
static void match_shapes(step *next, int64_t scale)
{
    weft_box from = shape_of(next->from.box), to = from;
    for (int d = 0; d < from.rank; d++) {
        const int64_t most = extent_of(next->to.of->shape, d) / scale;
        if (from.dim[d].hi > most)
            from.dim[d].hi = most;
        next->from.box.dim[d].hi = next->from.box.dim[d].lo + from.dim[d].hi;
        to.dim[d].hi = scale * from.dim[d].hi;
    }
    next->to.box = place_randomly(to, next->to.of->shape);
}

static step_kind random_kind(int rank, bool may_fail)
{
    if (may_fail && one_in(regular ? 10 : 25))
        return FAILING;
    if (tiled && !one_in(8))
        return one_in(2) ? TASK_UPDATE : TASK_WRITE;
    const step_kind kind = (step_kind)random_between(0, FAILING - 1);
    /* A skipped chunk does not spoil the gap after it, and the model does not represent that. */
    if (kind == STRIDED && may_fail && splits)
        return MIX;
    /* The device decides how much scratch memory scans and sorts need, so the model cannot know
     * whether they fit. */
    if ((kind == SCAN || kind == SORT) && (rank > 1 || capacity))
        return rank > FULL_RANK ? MIX : STENCIL;
    return kind < KERNEL_KINDS && rank > FULL_RANK ? MIX : kind;
}

/* Returns false if the random slices do not suit the kind of step. */
static bool fit_slices(step *next)
{
    switch (next->kind) {
    case TASK_UPDATE:
    case TASK_WRITE:
    case TASK_COMMUTE:
    case FAILING:
        return true;
    case FILL:
    case FLUSH:
    case PREFETCH:
    case SORT:
        next->from = next->to;
        return true;
    case SUM:
    case MAXIMUM:
        for (int d = 0; d < next->to.box.rank; d++)
            next->to.box.dim[d].hi = next->to.box.dim[d].lo + 1;
        break;
    case HISTOGRAM:
        if (volume(next->to.box) == 0)
            return false;
        break;
    default:
        if ((next->kind == MIX || next->kind == SCAN) && one_in(3)) {
            next->to = next->from;
            return true;
        }
        match_shapes(next, next->kind == STRIDED ? 2 : 1);
    }
    return !overlap(next->to, next->from);
}

/* Returns an upper bound on the elements that cannot be split, and so must be on the device at
 * once. */
static int64_t indivisible(const step *next)
{
    const int64_t to = volume(next->to.box), from = volume(next->from.box);
    switch (next->kind) {
    case TASK_UPDATE:
    case TASK_WRITE:
    case TASK_COMMUTE:
    case FAILING:
        return overlap(next->to, next->from) ? volume(next->to.of->shape) : to + from;
    case HISTOGRAM:
    case PREFETCH:
        return to;
    case SUM:
    case MAXIMUM:
        return from < 2048 ? from : 2048;
    default:
        return 0;
    }
}

static bool fits(const step *next)
{
    enum { ROUNDING = 1024 };
    return !capacity || indivisible(next) * (int64_t)sizeof(uint32_t) + ROUNDING <= capacity;
}

/* When a member of a commutative group is skipped, so are the members that have not run yet. The
 * model cannot know which those are. */
static void keep_order_immaterial(step *next, bool may_fail)
{
    if (next->kind == TASK_COMMUTE && may_fail)
        next->from.box.dim[0].hi = next->from.box.dim[0].lo;
}

step random_member(const step *earlier, array *const *arrays, int count, bool may_fail)
{
    step next = {.kind = TASK_COMMUTE, .to = earlier->to, .salt = random_word()};
    next.from = random_slice(arrays, count);
    keep_order_immaterial(&next, may_fail);
    if (!fits(&next))
        next.from = earlier->from;
    return next;
}

/* The model spoils what a kernel declares, and the footprints of a plain twin may differ from that.
 * So only a program without failures has such kernels. */
static step blank_step(bool may_fail)
{
    const uint32_t salt = random_word();
    return (step){.salt = salt, .prefers_plain = !may_fail && salt >> 20 & 1};
}

step random_step(array *const *arrays, int count, bool may_fail)
{
    step next = blank_step(may_fail);
    do {
        next.kind = random_kind(arrays[0]->shape.rank, may_fail);
        do {
            next.to = random_slice(arrays, count);
            next.from = random_slice(arrays, count);
        } while (!fit_slices(&next));
        keep_order_immaterial(&next, may_fail);
    } while (!fits(&next));

    /* Which spoiled boxes stop a launch with periodic subscripts is exact only if the launch covers
     * them all. */
    next.range = shape_of(next.from.box);
    if (one_in(2) && !(may_fail && next.kind == PERIODIC))
        next.range = random_box_in(next.range);
    return next;
}

step regular_step(const step *before, array *const *arrays, int count, bool may_fail)
{
    static const step_kind kinds[] = {MIX,      MIX,      MIX, STENCIL, STENCIL,
                                      PERIODIC, REVERSED, SUM, MAXIMUM};
    const weft_box all = regular_shape;
    step next = blank_step(may_fail);
    do {
        next.kind = kinds[random_between(0, COUNT_OF(kinds) - 1)];
        next.to = (slice){arrays[random_between(0, count - 1)], all};
        next.from = (slice){
            before && !one_in(4) ? before->to.of : arrays[random_between(0, count - 1)], all};
        if (next.kind == SUM || next.kind == MAXIMUM)
            next.to.box = place_randomly(unit_like(all), all);
    } while ((next.kind != MIX && overlap(next.to, next.from)) || !fits(&next));
    next.range = before && !one_in(4) ? before->range : all;
    for (int d = 0; d < all.rank && one_in(8); d++)
        next.range.dim[d] =
            (struct weft_interval){random_between(0, 1), all.dim[d].hi - random_between(0, 1)};
    /* This lets some chunks of a later kernel read nothing that this kernel writes. */
    if (may_fail && one_in(5))
        *(one_in(2) ? &next.range.dim[0].lo : &next.range.dim[0].hi) = all.dim[0].hi / 2;
    if (may_fail && next.kind == PERIODIC)
        next.range = all;
    return next;
}
