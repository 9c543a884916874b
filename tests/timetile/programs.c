#include "programs.h"

#include "kernels.h"

/* The kinds up to COMMON_KINDS make long time tilings. Most of the later ones end them. */
enum {
    IS_STENCIL,
    IS_RED_BLACK,
    IS_ROW,
    IS_COLUMN,
    IS_SOURCE,
    IS_RECEIVE,
    IS_TOTAL,
    IS_COPY,
    IS_FILL,
    IS_GHOST_COPY,
    IS_BOTH_ROWS,
    IS_COARSEN,
    COMMON_KINDS,
    IS_RING = COMMON_KINDS,
    IS_REFINE,
    IS_INTERPOLATE,
    IS_MIRROR,
    IS_TRANSPOSE,
    IS_GATHER,
    IS_ADD_TOTAL,
    IS_FAILURE,
    KINDS_OF_RANK_2,
    IS_LINE = KINDS_OF_RANK_2,
    IS_FLAT,
    IS_CUBE,
    IS_FACE
};

enum { FLAT_ROW = 24 };

/* Most ranges are all that the kernel can reach, or nearly all. */
static weft_box within(uint64_t *random, weft_box box)
{
    const int64_t how = between(random, 0, 9);
    for (int d = 0; d < box.rank && how < 3; d++) {
        const int64_t most = (box.dim[d].hi - box.dim[d].lo - 1) / (how ? 16 : 2);
        box.dim[d].lo += between(random, 0, most);
        box.dim[d].hi -= between(random, 0, most);
    }
    return box;
}

static int choose_kind(program *code, bool is_periodic, bool may_fail)
{
    uint64_t *const random = &code->random;
    const int rank = code->shapes[0].rank;
    const int64_t dice = between(random, 0, 19);
    if (rank != 2 && dice < 2)
        return dice ? IS_COPY : IS_FILL;
    if (rank != 2)
        return rank == 1 ? (dice < 7 ? IS_FLAT : IS_LINE) : dice < 7 ? IS_FACE : IS_CUBE;
    if (dice < 7)
        return is_periodic ? IS_RING : IS_STENCIL;
    if (dice == 7 && may_fail)
        return IS_FAILURE;
    return (int)between(random, 0, dice < 18 ? COMMON_KINDS - 1 : IS_FAILURE - 1);
}

/* A wall is at either end, and takes its values from a neighbour or from the far end. */
static void choose_wall(uint64_t *random, int64_t extent, step *one)
{
    const int64_t how = between(random, 0, 7);
    one->a = how % 2 ? 0 : extent - 1;
    one->b = (how % 2 == 1) == (how < 6) ? 1 : extent - 2;
}

static weft_box choose_range(program *code, step *one)
{
    uint64_t *const random = &code->random;
    const weft_box all = code->shapes[0];
    const int64_t n = all.dim[0].hi, m = all.dim[1].hi;
    switch (one->kind) {
    case IS_STENCIL:
        return weft_span(one->a, n - one->b, one->c, m - one->c);
    case IS_LINE:
        return weft_span(one->a, n - one->b);
    case IS_FLAT:
        return weft_span(1, n / FLAT_ROW - 2, 0, FLAT_ROW);
    case IS_CUBE:
        return weft_span(1, n - 1, one->c, m - one->c, 1, all.dim[2].hi - 1);
    case IS_FACE:
        choose_wall(random, m, one);
        return weft_shape(n, all.dim[2].hi);
    case IS_RED_BLACK:
        return weft_span(1, n - 1, 1, m - 1);
    case IS_ROW:
    case IS_GHOST_COPY:
        choose_wall(random, n, one);
        return weft_shape(m);
    case IS_COLUMN:
        choose_wall(random, m, one);
        return weft_shape(n);
    case IS_SOURCE:
    case IS_RECEIVE:
        one->a = between(random, 0, n / 2 - 1);
        one->b = between(random, 0, (one->kind == IS_SOURCE ? m : n) - 1);
        one->to = one->kind == IS_SOURCE ? one->to : COARSE;
        return weft_shape(one->kind == IS_SOURCE ? 1 : m / 2);
    case IS_BOTH_ROWS:
        return weft_shape(m);
    case IS_COARSEN:
    case IS_REFINE:
        *(one->kind == IS_COARSEN ? &one->to : &one->from) = COARSE;
        return code->shapes[COARSE];
    case IS_INTERPOLATE:
        one->from = COARSE;
        return weft_shape(n / 2 * 2, m / 2 * 2);
    case IS_MIRROR:
        one->a = one->a ? 2 * one->a - 1 : n - 1;
        return weft_shape(one->a + 1, m);
    case IS_TRANSPOSE:
        return weft_shape(n < m ? n : m, n < m ? n : m);
    case IS_FAILURE:
        one->a = between(random, 0, 2 * n);
        return all;
    case IS_COPY:
        return weft_span(0, n - one->a, 0, m, 0, all.dim[2].hi);
    default:
        return all;
    }
}

static weft_box choose_shape(uint64_t *random)
{
    const int64_t dice = between(random, 0, 9);
    if (dice == 0)
        return weft_shape(between(random, 500, 6000));
    if (dice < 3)
        return weft_shape(between(random, 10, 48), between(random, 8, 24), between(random, 4, 40));
    return weft_shape(between(random, 16, 150), between(random, 12, 130));
}

/* The steps of a short body are repeated, and the fields swap roles each time. */
void make_program(program *made, uint64_t seed, bool may_fail)
{
    *made = (program){.random = seed};
    uint64_t *const random = &made->random;
    const weft_box all = choose_shape(random);
    for (int k = 0; k < ARRAYS; k++)
        made->shapes[k] = all;
    if (all.rank == 2)
        made->shapes[COARSE] = weft_shape(all.dim[0].hi / 2, all.dim[1].hi / 2);
    const bool is_periodic = between(random, 0, 4) == 0;
    const int length = (int)between(random, 1, 12);
    made->count = (int)between(random, length + 1, MOST_STEPS);
    for (step *one = made->steps; one < made->steps + made->count; one++) {
        if (one >= made->steps + length && between(random, 0, 15)) {
            *one = one[-length];
            one->to = one->to == COARSE ? COARSE : (one->to + 1) % FIELDS;
            one->from = one->from == COARSE ? COARSE : (one->from + 1) % FIELDS;
            continue;
        }
        one->kind = choose_kind(made, is_periodic, may_fail);
        one->to = (int)between(random, 0, FIELDS - 1);
        one->from = (one->to + (int)between(random, 1, FIELDS - 1)) % FIELDS;
        one->a = between(random, 0, 3);
        one->b = between(random, 0, 3);
        one->c = between(random, 0, 2);
        weft_box range = choose_range(made, one);
        range.rank = one->kind == IS_COPY ? all.rank : range.rank;
        one->range = within(random, range);
    }
}

memory initial_memory(const program *code)
{
    memory made = {{NULL}, {0}};
    uint64_t random = 1;
    for (int k = 0; k < ARRAYS; k++) {
        const int64_t count = volume(code->shapes[k]);
        made.arrays[k] = scratch((size_t)count * sizeof(uint32_t));
        for (int64_t at = 0; at < count; at++)
            made.arrays[k][at] = (uint32_t)next_random(&random);
    }
    return made;
}

static weft_box shifted(weft_box box, int64_t rows)
{
    box.dim[0].lo += rows;
    box.dim[0].hi += rows;
    return box;
}

static weft_buffer row_of(weft_buffer buffer, int64_t row, weft_box columns)
{
    return weft_slice(buffer, weft_span(row, row + 1, columns.dim[0].lo, columns.dim[0].hi));
}

weft_event submit_step(weft_queue *queue, const program *code, const step *one, const buffers *in)
{
    const weft_buffer to = in->arrays[one->to], from = in->arrays[one->from];
    const weft_box range = one->range;
    const int64_t n = code->shapes[0].dim[0].hi, m = code->shapes[0].dim[1].hi;
    const int64_t a = one->a, b = one->b, c = one->c;
    switch (one->kind) {
    case IS_STENCIL:
        return stencil(queue, range, to, from, a, b, c);
    case IS_RED_BLACK:
        return red_black(queue, range, to, a % 2);
    case IS_ROW:
        return set_row(queue, range, to, a, b);
    case IS_COLUMN:
        return set_column(queue, range, to, a, b);
    case IS_SOURCE:
        return source(queue, range, to, a, b, (uint32_t)(one - code->steps));
    case IS_RECEIVE:
        return receive(queue, range, to, from, a, b);
    case IS_TOTAL:
        return total(queue, range, from, part(in->exact, a, a + 1), part(in->rounded, a, a + 1));
    case IS_COPY:
        return weft_copy(queue, weft_slice(to, range), weft_slice(from, shifted(range, a)));
    case IS_FILL:
        return weft_fill(queue, weft_slice(to, range), &(uint32_t){(uint32_t)a});
    case IS_GHOST_COPY:
        return weft_copy(queue, row_of(to, a, range), row_of(to, b, range));
    case IS_BOTH_ROWS:
        return set_both_rows(queue, range, to, n);
    case IS_COARSEN:
        return coarsen(queue, range, to, from);
    case IS_RING:
        return ring(queue, range, to, from, n, m);
    case IS_REFINE:
        return refine(queue, range, to, from);
    case IS_INTERPOLATE:
        return interpolate(queue, range, to, from);
    case IS_MIRROR:
        return mirror(queue, range, to, from, a);
    case IS_TRANSPOSE:
        return transpose(queue, range, to, from);
    case IS_GATHER:
        return gather(queue, range, to, from, n);
    case IS_ADD_TOTAL:
        return add_total(queue, range, to, part(in->exact, a, a + 1));
    case IS_FAILURE:
        return copy_or_fail(queue, range, to, from, a);
    case IS_LINE:
        return line(queue, range, to, from, a, b);
    case IS_FLAT:
        return flat(queue, range, to, from, FLAT_ROW);
    case IS_CUBE:
        return cube(queue, range, to, from, c);
    default:
        return set_face(queue, range, to, a, b);
    }
}

#define EACH(index, d)                                                                             \
    for (int64_t index = one->range.dim[d].lo; index < one->range.dim[d].hi; index++)

static void run_in_line(const step *one, uint32_t *to, const uint32_t *from)
{
    const int64_t up = one->a, down = one->b, m = FLAT_ROW;
    if (one->kind == IS_FLAT) {
        EACH (i, 0)
            EACH (j, 1)
                FLAT;
        return;
    }
    EACH (i, 0) {
        if (one->kind == IS_LINE)
            LINE;
        else
            to[i] = one->kind == IS_COPY ? from[i + up] : (uint32_t)one->a;
    }
}

static void run_in_cube(const step *one, int64_t m, int64_t p, uint32_t (*to)[m][p],
                        uint32_t (*from)[m][p])
{
    uint32_t(*const u)[m][p] = to;
    const int64_t row = one->a, other = one->b, wide = one->c;
    if (one->kind == IS_FACE) {
        EACH (i, 0)
            EACH (k, 1)
                FACE;
        return;
    }
    EACH (i, 0)
        EACH (j, 1)
            EACH (k, 2) {
                if (one->kind == IS_CUBE)
                    CUBE;
                else
                    to[i][j][k] = one->kind == IS_COPY ? from[i + one->a][j][k] : (uint32_t)one->a;
            }
}

static void run_at_rank_2(const program *code, const step *one, memory *in)
{
    const int64_t n = code->shapes[0].dim[0].hi, m = code->shapes[0].dim[1].hi;
    uint32_t(*const to)[code->shapes[one->to].dim[1].hi] = (void *)in->arrays[one->to];
    uint32_t(*const from)[code->shapes[one->from].dim[1].hi] = (void *)in->arrays[one->from];
    uint32_t(*const u)[m] = (void *)to;
    const int64_t up = one->a, down = one->b, wide = one->c, colour = one->a % 2, last = one->a;
    const int64_t row = one->a, other = one->b, depth = one->b;
    const int64_t column = one->kind == IS_SOURCE ? one->b : one->a;
    const uint32_t amount = (uint32_t)(one - code->steps);
    uint32_t *const sum = &in->exact[one->a % SUMS];
    /* clang-format off */
    switch (one->kind) {
    case IS_STENCIL: EACH(i, 0) EACH(j, 1) STENCIL; break;
    case IS_RED_BLACK: EACH(i, 0) EACH(j, 1) RED_BLACK; break;
    case IS_ROW: EACH(j, 0) ROW; break;
    case IS_COLUMN: EACH(i, 0) COLUMN; break;
    case IS_SOURCE: EACH(once, 0) SOURCE; break;
    case IS_RECEIVE: EACH(j, 0) RECEIVE; break;
    case IS_TOTAL: *sum = 0; EACH(i, 0) EACH(j, 1) *sum += from[i][j]; break;
    case IS_COPY: EACH(i, 0) EACH(j, 1) to[i][j] = from[i + up][j]; break;
    case IS_FILL: EACH(i, 0) EACH(j, 1) to[i][j] = (uint32_t)one->a; break;
    case IS_GHOST_COPY: EACH(j, 0) u[row][j] = u[other][j]; break;
    case IS_BOTH_ROWS: EACH(j, 0) BOTH_ROWS; break;
    case IS_COARSEN: EACH(i, 0) EACH(j, 1) COARSEN; break;
    case IS_RING: EACH(i, 0) EACH(j, 1) RING; break;
    case IS_REFINE: EACH(i, 0) EACH(j, 1) REFINE; break;
    case IS_INTERPOLATE: EACH(i, 0) EACH(j, 1) INTERPOLATE; break;
    case IS_MIRROR: EACH(i, 0) EACH(j, 1) MIRROR; break;
    case IS_TRANSPOSE: EACH(i, 0) EACH(j, 1) TRANSPOSE; break;
    case IS_GATHER: EACH(i, 0) EACH(j, 1) GATHER; break;
    case IS_ADD_TOTAL: EACH(i, 0) EACH(j, 1) MIX(u[i][j], *sum); break;
    default: EACH(i, 0) EACH(j, 1) to[i][j] = from[i][j]; break;
    }
    /* clang-format on */
}

void run_plainly(const program *code, const step *one, memory *in)
{
    const weft_box all = code->shapes[0];
    void *const to = in->arrays[one->to], *const from = in->arrays[one->from];
    if (all.rank == 1)
        run_in_line(one, to, from);
    else if (all.rank == 3)
        run_in_cube(one, all.dim[1].hi, all.dim[2].hi, to, from);
    else
        run_at_rank_2(code, one, in);
}
