/* Random programs run twice, on distributed buffers and on ordinary ones, and must give the same
 * results. */
#include <stdlib.h>

#include "ranks.h"

enum { BUFFERS = 4, OPERATIONS = 40, LONGEST = 19 };

/* clang-format off */
WEFT_KERNEL(blur, (i, j), (WEFT_VALUE(int64_t, r), WEFT_VALUE(int64_t, s),
                           WEFT_IN(uint32_t, u, WEFT_NEAR(i, r), WEFT_NEAR(j, s)),
                           WEFT_OUT(uint32_t, v, i, j)),
{
    uint32_t sum = 1;
    for (int64_t a = i - r; a <= i + r; a++)
        for (int64_t b = j - s; b <= j + s; b++)
            if (a >= 0 && b >= 0 && a < WEFT_EXTENT(u, 0) && b < WEFT_EXTENT(u, 1))
                sum = 3 * sum + u[a][b];
    v[i][j] = sum;
})

WEFT_KERNEL(roll, (i, j), (WEFT_VALUE(int64_t, r), WEFT_VALUE(int64_t, s),
                           WEFT_IN(uint32_t, u, WEFT_PERIODIC(i, r), WEFT_PERIODIC(j, s)),
                           WEFT_INOUT(uint32_t, v, i, j), WEFT_SUM(uint32_t, total)),
{
    const int64_t m = WEFT_EXTENT(u, 0), n = WEFT_EXTENT(u, 1);
    for (int64_t a = i - r; a <= i + r; a++)
        for (int64_t b = j - s; b <= j + s; b++)
            v[i][j] = 5 * v[i][j] + u[(a + 4 * m) % m][(b + 4 * n) % n];
    *total += v[i][j];
})

WEFT_KERNEL(transpose, (i, j), (WEFT_IN(uint32_t, u, j, i), WEFT_OUT(uint32_t, v, i, j)),
{
    v[i][j] = u[j][i] + 1;
})

WEFT_KERNEL(mirror, (i, j), (WEFT_IN(uint32_t, u, i, j),
                             WEFT_OUT(uint32_t, v, WEFT_EXTENT(v, 0) - 1 - i, j),
                             WEFT_INOUT(uint32_t, w, i, WEFT_EXTENT(w, 1) - 1 - j)),
{
    v[WEFT_EXTENT(v, 0) - 1 - i][j] = u[i][j] + 2;
    w[i][WEFT_EXTENT(w, 1) - 1 - j] += 7 * u[i][j];
})

WEFT_KERNEL(refine, (i, j), (WEFT_IN(uint32_t, u, i / 2, j / 3), WEFT_OUT(uint32_t, v, i, j)),
{
    v[i][j] = u[i / 2][j / 3] + (uint32_t)j;
})

WEFT_KERNEL(coarsen, (i, j), (WEFT_IN(uint32_t, u, i, j), WEFT_INOUT(uint32_t, v, i / 2, j / 3)),
{
    WEFT_ATOMIC_ADD(v[i / 2][j / 3], u[i][j]);
})

WEFT_KERNEL(tile, (i, j), (WEFT_IN(uint32_t, u, 2 * i, j),
                           WEFT_OUT(uint32_t, v, WEFT_SPAN(2 * i, 2 * i + 2), WEFT_SPAN(3 * j, 3 * j + 3))),
{
    for (int k = 0; k < 6; k++)
        v[2 * i + k / 3][3 * j + k % 3] = u[2 * i][j] + (uint32_t)k;
})

WEFT_KERNEL(odd_rows, (i, j), (WEFT_INOUT(uint32_t, v, 2 * i + 1, j), WEFT_IN(uint32_t, u, 0, 0)),
{
    v[2 * i + 1][j] ^= u[0][0] + 9;
})

WEFT_KERNEL(fold_rows, (i), (WEFT_IN(uint32_t, u, i, WEFT_ALL), WEFT_OUT(uint32_t, v, i, 0)),
{
    uint32_t sum = 0;
    for (int64_t j = 0; j < WEFT_EXTENT(u, 1); j++)
        sum = 3 * sum + u[i][j];
    v[i][0] = sum;
})

WEFT_KERNEL(diagonal, (i), (WEFT_INOUT(uint32_t, v, i, i), WEFT_MAX(uint32_t, most)),
{
    v[i][i] = 11 * v[i][i] + 1;
    if (v[i][i] > *most)
        *most = v[i][i];
})

WEFT_KERNEL(shear, (i, j), (WEFT_IN(uint32_t, u, i, j), WEFT_OUT(uint32_t, v, i + j, j)),
{
    v[i + j][j] = u[i][j] + 3;
})

WEFT_KERNEL(scatter, (i, j), (WEFT_IN(uint32_t, u, i, j), WEFT_INOUT(uint32_t, v, WEFT_ALL, WEFT_ALL)),
{
    WEFT_ATOMIC_ADD(v[u[i][j] % WEFT_EXTENT(v, 0)][(i + j) % WEFT_EXTENT(v, 1)], u[i][j] + 1);
})
/* clang-format on */

static int mix_views(const weft_frame *frame)
{
    const weft_view *const v = &frame->view[0], *const u = &frame->view[1];
    uint32_t sum = 0;
    for (int64_t n = 0; n < view_volume(u); n++)
        sum = 3 * sum + ((const uint32_t *)u->ptr)[view_offset(u, n)];
    for (int64_t n = 0; n < view_volume(v); n++)
        ((uint32_t *)v->ptr)[view_offset(v, n)] += sum + (uint32_t)n;
    return 0;
}

static uint64_t state;

static int64_t below(int64_t limit)
{
    state = state * 6364136223846793005U + 1442695040888963407U;
    return limit > 0 ? (int64_t)((state >> 33) % (uint64_t)limit) : 0;
}

static int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* The box is often the whole buffer, so that halos are reused. */
static weft_box box_within(int64_t m, int64_t n)
{
    if (below(2) || m <= 0 || n <= 0)
        return weft_shape(m < 0 ? 0 : m, n < 0 ? 0 : n);
    const int64_t i = below(m), j = below(n);
    return weft_span(i, i + 1 + below(m - i), j, j + 1 + below(n - j));
}

static weft_buffer part_of(weft_buffer buffer, int64_t *extents)
{
    const weft_box shape = weft_buffer_shape(buffer);
    const weft_box box = box_within(shape.dim[0].hi, shape.dim[1].hi);
    extents[0] = box.dim[0].hi - box.dim[0].lo;
    extents[1] = box.dim[1].hi - box.dim[1].lo;
    return weft_slice(buffer, box);
}

static void access_on_host(weft_buffer v, int64_t count, bool maps)
{
    uint32_t values[LONGEST * LONGEST];
    for (int64_t n = 0; n < count; n++)
        values[n] = (uint32_t)below(1000);
    weft_view view;
    if (!maps) {
        CHECK_OK(weft_put(v, values));
    } else if (CHECK_OK(weft_map(v, WEFT_UPDATE, &view))) {
        for (int64_t n = 0; n < count; n++)
            ((uint32_t *)view.ptr)[view_offset(&view, n)] += values[n];
        CHECK_OK(weft_unmap(v));
    }
}

static void operate(weft_queue *queue, const weft_buffer *buffers)
{
    static const weft_task mix = {.name = "mix", .cpu = mix_views};
    const int64_t first = below(BUFFERS), step = below(2) ? 1 : BUFFERS - 1;
    int64_t a[2], b[2], c[2];
    const weft_buffer u = part_of(buffers[first], a);
    const weft_buffer v = part_of(buffers[(first + step) % BUFFERS], b);
    const weft_buffer w = part_of(buffers[(first + 2) % BUFFERS], c);
    const weft_buffer one = weft_slice(w, weft_span(c[0] - 1, c[0], 0, 1));
    const int64_t m = least(a[0], b[0]), n = least(a[1], b[1]);
    const int64_t r = below(4), s = below(3);
    const uint32_t value = (uint32_t)below(100);
    const int64_t kind = below(22);
    if (kind < 4)
        blur(queue, box_within(b[0], b[1]), r, s, u, v);
    else if (kind < 7)
        roll(queue, box_within(b[0], b[1]), r, s, u, v, one);
    else if (kind == 7)
        transpose(queue, box_within(least(a[1], b[0]), least(a[0], b[1])), u, v);
    else if (kind == 8)
        mirror(queue, box_within(least(m, c[0]), least(n, c[1])), u, v, w);
    else if (kind == 9)
        refine(queue, box_within(least(2 * a[0], b[0]), least(3 * a[1], b[1])), u, v);
    else if (kind == 10)
        coarsen(queue, box_within(least(a[0], 2 * b[0]), least(a[1], 3 * b[1])), u, v);
    else if (kind == 11)
        tile(queue, box_within(m / 2, least(a[1], b[1] / 3)), u, v);
    else if (kind == 12)
        odd_rows(queue, box_within(b[0] / 2, b[1]), v, u);
    else if (kind == 13)
        fold_rows(queue, weft_shape(m), u, v);
    else if (kind == 14)
        diagonal(queue, weft_shape(least(b[0], b[1])), v, one);
    else if (kind == 15)
        shear(queue, box_within(m / 2, least(n, m / 2)), u, v);
    else if (kind == 16)
        scatter(queue, box_within(a[0], a[1]), u, v);
    else if (kind == 17)
        weft_fill(queue, v, &value);
    else if (kind == 18)
        weft_copy(queue, weft_slice(v, weft_shape(m, n)),
                  weft_slice(u, weft_span(a[0] - m, a[0], a[1] - n, a[1])));
    else if (kind == 19)
        weft_submit(queue, &mix, NULL, 0, r % 2 ? weft_commute(v) : weft_update(v), weft_read(u));
    else if (kind == 20)
        r % 2 ? weft_prefetch(queue, v) : weft_flush(queue, v);
    else
        access_on_host(v, b[0] * b[1], r % 2);
}

/* One buffer in four is an ordinary one in both runs. */
static void run_program(uint64_t seed, bool distributes, weft_buffer *buffers)
{
    const int32_t *const grids[] = {NULL, by_columns(2), by_all()};
    state = seed;
    weft_queue *const queues[] = {q,
                                  weft_queue_create(ctx, below(2) ? "cpu" : NULL, WEFT_IN_ORDER)};
    for (int k = 0; k < BUFFERS; k++) {
        const int64_t rows = 1 + below(LONGEST);
        const weft_box shape = weft_shape(rows, 1 + below(LONGEST));
        const int64_t way = below(4);
        buffers[k] = distributes && way < 3
                         ? weft_mpi_buffer_create(ctx, "x", WEFT_TYPE(uint32_t), shape, grids[way])
                         : weft_buffer_create(ctx, "x", WEFT_TYPE(uint32_t), shape);
        if (!below(4) && !first_gpu) /* each combination of layouts needs another compile */
            CHECK_OK(weft_buffer_set_layout(buffers[k], NULL, (const int32_t[]){1, 0}));
        if (below(4))
            access_on_host(buffers[k], volume(shape), false);
    }
    for (int k = 0; k < OPERATIONS; k++)
        operate(queues[below(4) == 0], buffers);
    CHECK_OK(weft_wait(q));
    CHECK_OK(weft_queue_destroy(queues[1]));
}

static void compare_programs(uint64_t first, int64_t share)
{
    const char *const wanted = getenv("WEFT_TEST_PROGRAMS");
    const int64_t count =
        ((wanted ? strtoll(wanted, NULL, 10) : rounds_of(12)) + share - 1) / share;
    for (uint64_t seed = first; seed < first + (uint64_t)count; seed++) {
        weft_buffer on_ranks[BUFFERS], plain[BUFFERS];
        name_progress("seed", seed);
        run_program(seed, true, on_ranks);
        run_program(seed, false, plain);
        for (int k = 0; k < BUFFERS; k++) {
            if (!CHECK_SAME(uint32_t, on_ranks[k], plain[k]))
                note("with the seed %d", (int)seed);
            CHECK_OK(weft_buffer_release(on_ranks[k]));
            CHECK_OK(weft_buffer_release(plain[k]));
        }
    }
}

TEST_RANKS(EVERYWHERE, on_every_count, random_programs_give_what_one_process_does)
{
    const bool is_gpu = strcmp(device, "cpu") != 0 && strcmp(device, "sim") != 0;
    compare_programs(1000 * (uint64_t)ranks, is_gpu ? 6 : 1);
}

TEST_RANKS(ON_SIM, on_few, and_so_they_do_when_cut_evicted_shared_or_checked)
{
    const char *const options[] = {"chunk=16", "device_memory=12K", "check=1",
                                   "sim=2,device=sim:0+sim:1+cpu,chunk=32"};
    for (size_t k = 0; k < COUNT_OF(options); k++) {
        reopen(formatted("threads=2,%s", options[k]));
        compare_programs(100000 * (k + 1) + 1000 * (uint64_t)ranks, 4);
    }
}
