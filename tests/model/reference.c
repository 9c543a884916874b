/* Each kind of step as plain loops, with the rules for spoiling. */
#include "model.h"

typedef enum { SAME, BELOW, ABOVE, BEFORE, AFTER, ODD, MIRRORED } mapping;

static point map_point(mapping how, point p, weft_box box)
{
    for (int d = 0; d < box.rank; d++) {
        const int64_t i = p.at[d], extent = extent_of(box, d);
        const int64_t images[] = {
            [SAME] = i,
            [BELOW] = i > 0 ? i - 1 : i,
            [ABOVE] = i < extent - 1 ? i + 1 : i,
            [BEFORE] = i > 0 ? i - 1 : extent - 1,
            [AFTER] = i < extent - 1 ? i + 1 : 0,
            [ODD] = 2 * i + 1,
            [MIRRORED] = extent - 1 - i,
        };
        p.at[d] = images[how];
    }
    return p;
}

static uint32_t *element(slice which, mapping how, point p)
{
    return &which.of->values[cell(which, map_point(how, p, which.box))];
}

/* The part of the slice between the images of the range's first and last points. */
static slice footprint(slice which, weft_box range, mapping of_first, mapping of_last)
{
    if (volume(range) == 0)
        return (slice){which.of, range};
    const point first = map_point(of_first, nth_point(range, 0), which.box);
    const point last = map_point(of_last, nth_point(range, volume(range) - 1), which.box);
    for (int d = 0; d < range.rank; d++) {
        const int64_t a = first.at[d], b = last.at[d], origin = which.box.dim[d].lo;
        which.box.dim[d].lo = origin + (a < b ? a : b);
        which.box.dim[d].hi = origin + (a < b ? b : a) + 1;
    }
    return which;
}

static slice read_footprint(const step *next)
{
    if (next->kind >= KERNEL_KINDS)
        return next->from;
    if (next->kind == STENCIL || next->kind == PERIODIC)
        return footprint(next->from, next->range, BELOW, ABOVE);
    return footprint(next->from, next->range, SAME, SAME);
}

slice written_footprint(const step *next)
{
    switch (next->kind) {
    case MIX:
    case STENCIL:
    case PERIODIC:
        return footprint(next->to, next->range, SAME, SAME);
    case STRIDED:
        return footprint(next->to, next->range, ODD, ODD);
    case REVERSED:
        return footprint(next->to, next->range, MIRRORED, MIRRORED);
    case HISTOGRAM:
        return volume(next->range) ? next->to : (slice){next->to.of, next->range};
    default:
        return next->to;
    }
}

static void run_iteration(const step *next, point p)
{
    const slice to = next->to, from = next->from;
    const uint32_t value = *element(from, SAME, p) + next->salt;
    point bin = {{0}};
    switch (next->kind) {
    case MIX:
        *element(to, SAME, p) = 3 * *element(to, SAME, p) + 2 * value;
        break;
    case STENCIL:
        *element(to, SAME, p) = value + 3 * *element(from, BELOW, p) + 5 * *element(from, ABOVE, p);
        break;
    case PERIODIC:
        *element(to, SAME, p) =
            value + 3 * *element(from, BEFORE, p) + 5 * *element(from, AFTER, p);
        break;
    case STRIDED:
    case REVERSED:
        *element(to, next->kind == STRIDED ? ODD : MIRRORED, p) = value;
        break;
    case MAXIMUM:
        if (value > *element(to, SAME, bin))
            *element(to, SAME, bin) = value;
        break;
    case HISTOGRAM:
        for (int d = 0; d < to.box.rank; d++)
            bin.at[d] = (value >> 8 * d) % extent_of(to.box, d);
        *element(to, SAME, bin) += value;
        break;
    default:
        *element(to, SAME, bin) += value;
    }
}

static void run_kernel(const step *next)
{
    if (next->kind == SUM || next->kind == MAXIMUM)
        next->to.of->values[nth_cell(next->to, 0)] = 0;
    for (int64_t n = 0, count = volume(next->range); n < count; n++)
        run_iteration(next, nth_point(next->range, n));
}

static int ascending(const void *one, const void *other)
{
    const uint32_t a = *(const uint32_t *)one, b = *(const uint32_t *)other;
    return (a > b) - (a < b);
}

static void run_pattern(const step *next)
{
    uint32_t *const to = next->to.of->values + next->to.box.dim[0].lo;
    const uint32_t *const from = next->from.of->values + next->from.box.dim[0].lo;
    const int64_t count = volume(next->to.box);
    if (next->kind == SORT)
        qsort(to, (size_t)count, sizeof *to, ascending);
    for (int64_t n = 0; n < count && next->kind == SCAN; n++)
        to[n] = from[n] + (n ? to[n - 1] : 0);
}

static void run_other(const step *next)
{
    const uint32_t *const from = next->from.of->values;
    uint32_t digest = next->salt;
    if (next->kind == TASK_UPDATE || next->kind == TASK_WRITE || next->kind == TASK_COMMUTE)
        for (int64_t n = 0, count = volume(next->from.box); n < count; n++)
            digest = 31 * digest + from[nth_cell(next->from, n)];
    for (int64_t n = 0, count = volume(next->to.box); n < count; n++) {
        uint32_t *const to = &next->to.of->values[nth_cell(next->to, n)];
        if (next->kind == FILL)
            *to = next->salt;
        else if (next->kind == COPY)
            *to = from[nth_cell(next->from, n)];
        else if (next->kind == TASK_COMMUTE)
            *to += digest + (uint32_t)n;
        else
            *to = (next->kind == TASK_UPDATE ? 3 * *to : 0) + digest + (uint32_t)n;
    }
}

bool is_spoiled(slice which)
{
    for (int64_t n = 0, count = volume(which.box); n < count; n++)
        if (which.of->spoiled[nth_cell(which, n)])
            return true;
    return false;
}

weft_status apply_step(const step *next)
{
    const step_kind kind = next->kind;
    const slice written = written_footprint(next);
    if (kind == FLUSH || kind == PREFETCH)
        return is_spoiled(next->to) ? WEFT_ERR_TASK : WEFT_OK;

    const bool keeps = kind == MIX || kind == STRIDED || kind == HISTOGRAM || kind == TASK_UPDATE ||
                       kind == TASK_COMMUTE;
    const bool fails = kind == FAILING || (kind != FILL && is_spoiled(read_footprint(next))) ||
                       (keeps && is_spoiled(written));
    for (int64_t n = 0, count = volume(written.box); n < count; n++)
        written.of->spoiled[nth_cell(written, n)] = fails;
    if (fails)
        return WEFT_ERR_TASK;
    if (kind < KERNEL_KINDS)
        run_kernel(next);
    else if (kind == SCAN || kind == SORT)
        run_pattern(next);
    else
        run_other(next);
    return WEFT_OK;
}
