/* A kernel that has WEFT_ALL for every subscript is planned like its twin with exact subscripts.
 * Each case runs both, and compares their counters and the pictures of their replays. */
#include <stdlib.h>
#include <unistd.h>

#include "../support/recording.h"

enum { ROWS = 256, COLUMNS = 64, BYTES = ROWS * COLUMNS * sizeof(int32_t), STEPS = 4 };

/* clang-format off */
#define TWINS(name, rows, columns, ...)                                                            \
    WEFT_KERNEL(name##_exact, (i, j),                                                              \
                (WEFT_OUT(int32_t, v, i, j), WEFT_IN(int32_t, u, rows, columns)), __VA_ARGS__)     \
    WEFT_KERNEL(name##_all, (i, j),                                                                \
                (WEFT_OUT(int32_t, v, WEFT_ALL, WEFT_ALL), WEFT_IN(int32_t, u, WEFT_ALL, WEFT_ALL)), \
                __VA_ARGS__)

TWINS(scale, i, j, { v[i][j] = 2 * u[i][j]; })

TWINS(walled, WEFT_NEAR(i, 1), WEFT_NEAR(j, 1),
{
    v[i][j] = u[i - 1][j] + 2 * u[i + 1][j] + 3 * u[i][j - 1] + 4 * u[i][j + 1];
})

TWINS(periodic, WEFT_PERIODIC(i, 1), WEFT_PERIODIC(j, 1),
{
    const int64_t m = WEFT_EXTENT(u, 0), n = WEFT_EXTENT(u, 1);
    v[i][j] = u[(i + m - 1) % m][j] + 2 * u[(i + 1) % m][j] + 3 * u[i][(j + n - 1) % n] +
              4 * u[i][(j + 1) % n];
})
/* clang-format on */

typedef weft_event stencil(weft_queue *, weft_box, weft_buffer, weft_buffer);

typedef struct {
    stencil *exact, *all;
    int32_t radius;
} twins;

static const twins scale = {scale_exact, scale_all, 0};
static const twins walled = {walled_exact, walled_all, 1};
static const twins periodic = {periodic_exact, periodic_all, 1};

typedef struct {
    int64_t launches, bytes_up, bytes_down, peak;
    char picture[8192];
} outcome;

static void step_by_hand(int32_t radius, weft_box range, int32_t *v, const int32_t *u)
{
    for (int64_t i = range.dim[0].lo; i < range.dim[0].hi; i++) {
        for (int64_t j = range.dim[1].lo; j < range.dim[1].hi; j++) {
            const int64_t up = i ? i - 1 : ROWS - 1, down = i < ROWS - 1 ? i + 1 : 0;
            const int64_t left = j ? j - 1 : COLUMNS - 1, right = j < COLUMNS - 1 ? j + 1 : 0;
            v[i * COLUMNS + j] = radius ? u[up * COLUMNS + j] + 2 * u[down * COLUMNS + j] +
                                              3 * u[i * COLUMNS + left] + 4 * u[i * COLUMNS + right]
                                        : 2 * u[i * COLUMNS + j];
        }
    }
}

static void draw(weft_graph *graph, outcome *seen)
{
    char path[] = "weft-test-XXXXXX";
    const int file = mkstemp(path);
    CHECK_OK(weft_graph_write_dot(graph, q, path));
    CHECK(read(file, seen->picture, sizeof seen->picture - 1) > 0);
    close(file);
    unlink(path);
}

static outcome take_steps(stencil *launch, int32_t radius, weft_box range, bool is_replayed)
{
    const weft_box shape = weft_shape(ROWS, COLUMNS);
    const weft_buffer grids[] = {ramp(shape), ramp(shape)};
    int32_t *const wanted[] = {ramp_memory(volume(shape)), ramp_memory(volume(shape))};
    outcome seen = {0};
    if (is_replayed)
        CHECK_OK(weft_record_begin(q));
    for (int k = 0; k < STEPS; k++) {
        launch(weft_with(q, (weft_policy){.label = "step"}), range, grids[1 - k % 2], grids[k % 2]);
        step_by_hand(radius, range, wanted[1 - k % 2], wanted[k % 2]);
    }
    if (is_replayed) {
        weft_graph *const graph = end_recording();
        draw(graph, &seen);
        weft_replay(q, graph);
    }
    CHECK_OK(weft_wait(q));
    seen.launches = weft_counter(ctx, "launches");
    seen.bytes_up = weft_counter(ctx, "bytes_up");
    seen.bytes_down = weft_counter(ctx, "bytes_down");
    seen.peak = weft_counter(ctx, "device_bytes_peak");
    for (int k = 0; k < 2; k++)
        CHECK_ARRAY(grids[k], wanted[k], volume(shape));
    return seen;
}

/* Returns the outcome of the twin with WEFT_ALL. */
static outcome compare(twins pair, weft_box range, const char *options, bool is_replayed)
{
    reopen(options);
    const outcome exact = take_steps(pair.exact, pair.radius, range, is_replayed);
    reopen(options);
    const outcome all = take_steps(pair.all, pair.radius, range, is_replayed);
    CHECK_EQ(all.launches, exact.launches);
    CHECK_EQ(all.bytes_up, exact.bytes_up);
    CHECK_EQ(all.bytes_down, exact.bytes_down);
    CHECK_EQ(all.peak, exact.peak);
    CHECK_STRING(all.picture, exact.picture);
    return all;
}

#define WHOLE weft_shape(ROWS, COLUMNS)
#define INSIDE weft_span(1, ROWS - 1, 1, COLUMNS - 1)

TEST_OFF_CPU(a_launch_over_a_few_rows_moves_only_those)
{
    CHECK(compare(scale, weft_span(8, 24, 0, COLUMNS), "", false).bytes_up == BYTES / 16);
    CHECK(compare(walled, weft_span(8, 24, 1, COLUMNS - 1), "", false).bytes_up < BYTES / 8);
    CHECK(compare(periodic, weft_shape(16, COLUMNS), "", false).bytes_up < BYTES / 8);
}

TEST_OFF_CPU(stencils_are_cut_into_chunks)
{
    CHECK(compare(walled, INSIDE, "chunk=4096", false).launches >= 4 * STEPS);
    CHECK(compare(periodic, WHOLE, "chunk=4096", false).launches >= 4 * STEPS);
}

TEST_OFF_CPU(stencils_stream_through_a_device_that_holds_no_whole_grid)
{
    CHECK(compare(walled, INSIDE, "device_memory=48K", false).peak < BYTES);
    CHECK(compare(periodic, WHOLE, "device_memory=48K", false).peak < BYTES);
}

TEST_OFF_CPU(a_replay_streams_each_band_through_all_steps)
{
    CHECK(compare(walled, INSIDE, "device_memory=48K", true).bytes_up < 3 * BYTES);
}

TEST_EVERYWHERE(element_wise_steps_fuse)
{
    const outcome seen = compare(scale, WHOLE, "", true);
    CHECK(strstr(seen.picture, "fused") != NULL);
    CHECK_EQ(seen.launches, strcmp(device, "cpu") != 0);
}

TEST(stencils_run_tile_by_tile)
{
    const char *const options = "threads=2,cache_block=4K";
    CHECK(strstr(compare(walled, INSIDE, options, true).picture, "tile by tile") != NULL);
    CHECK(strstr(compare(periodic, WHOLE, options, true).picture, "tile by tile") != NULL);
}
