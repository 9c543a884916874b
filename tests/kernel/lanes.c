/* Scans inside a team, and the operations among a warp's lanes. */
#include "../support/numbers.h"

/* clang-format off */
WEFT_COMMON(
    /* A polynomial hash, whose combination is not commutative. */
    typedef struct { uint32_t power, sum; } hash;
    static inline hash hash_of(int32_t x) { return (hash){31, (uint32_t)x}; }
    static inline hash no_hash(void) { return (hash){1, 0}; }
    static inline hash append(hash a, hash b) { return (hash){a.power * b.power, a.sum * b.power + b.sum}; }
)

WEFT_TEAM_KERNEL(scan_rows, (i), (WEFT_VALUE(int64_t, first), WEFT_IN(int32_t, x, i, WEFT_ALL), WEFT_INOUT(hash, hashes, i, WEFT_ALL),
                                  WEFT_INOUT(int32_t, offsets, i, WEFT_ALL)),
{
    const int64_t n = WEFT_EXTENT(x, 1);
    WEFT_TEAM_INCLUSIVE_SCAN(hash, whole, no_hash(), append, j, first, n, hash_of(x[i][j]), hashes[i][j]);
    WEFT_TEAM_EXCLUSIVE_SUM(int32_t, sum, j, first, n, x[i][j], offsets[i][j]);
    WEFT_TEAM_SINGLE {
        hashes[i][0] = whole;
        offsets[i][0] = sum;
    }
})

/* Row r of a team's rows ends at 20 * r, so that the warps go through different numbers of rounds. */
WEFT_TEAM_KERNEL(summarise, (t), (WEFT_IN(int32_t, x, t, WEFT_ALL, WEFT_ALL), WEFT_INOUT(hash, hashes, t, WEFT_ALL, WEFT_ALL),
                                  WEFT_OUT(int32_t, out, t, WEFT_ALL, WEFT_ALL)),
{
    WEFT_WARP_FOR(r, 0, WEFT_EXTENT(x, 1)) {
        WEFT_LANE_SUM(int32_t, sum, j, 0, 20 * r, x[t][r][j]);
        WEFT_LANE_MIN(int32_t, least, j, 0, 20 * r, x[t][r][j]);
        WEFT_LANE_ANY(has_seven, j, 0, 20 * r, x[t][r][j] == 7);
        WEFT_LANE_ALL(are_small, j, 0, 20 * r, x[t][r][j] < 99);
        WEFT_LANE_EXCLUSIVE_SCAN(hash, whole, no_hash(), append, j, 0, 20 * r, hash_of(x[t][r][j]), hashes[t][r][j]);
        WEFT_LANE_BROADCAST(int32_t, last, r ? (int32_t)hashes[t][r][20 * r - 1].sum : -1);
        WEFT_LANE_FOR(k, 0, WEFT_EXTENT(out, 2)) {
            const int32_t results[] = {sum, least, has_seven, are_small, (int32_t)whole.sum, last};
            out[t][r][k] = results[k % 6];
        }
    }
})
/* clang-format on */

static int32_t *random_numbers(int64_t count)
{
    uint64_t state = 1;
    int32_t *const x = scratch((size_t)count * sizeof *x);
    for (int64_t k = 0; k < count; k++)
        x[k] = (int32_t)(next_random(&state) % 100);
    return x;
}

static const int32_t team_sizes[] = {32, 128};

TEST_EVERYWHERE(a_team_scans_in_order)
{
    enum { ROWS = 2, N = 300 };
    int32_t *const x = random_numbers(ROWS * N), offsets[ROWS][N];
    hash hashes[ROWS][N];
    for (int i = 0; i < ROWS; i++) {
        hashes[i][0] = (hash){1, 0};
        offsets[i][0] = 0;
        for (int j = 1; j < N; j++) {
            hashes[i][j] = hashes[i][0] =
                (hash){hashes[i][0].power * 31, hashes[i][0].sum * 31 + (uint32_t)x[i * N + j]};
            offsets[i][j] = offsets[i][0];
            offsets[i][0] += x[i * N + j];
        }
    }
    const weft_buffer from = wrap(x, weft_shape(ROWS, N));
    for (size_t k = 0; k < COUNT_OF(team_sizes); k++) {
        const weft_buffer got = weft_buffer_create(ctx, "hashes", WEFT_TYPE(hash),
                                                   weft_shape(ROWS, N)),
                          sums = zeros(weft_shape(ROWS, N));
        scan_rows(weft_with(q, (weft_policy){.threads = team_sizes[k]}), weft_shape(ROWS), 1, from,
                  got, sums);
        CHECK_BITS(got, hashes, sizeof(hash));
        CHECK_ARRAY(sums, &offsets[0][0], ROWS * N);
    }
}

TEST_EVERYWHERE(the_lanes_of_a_warp_reduce_scan_and_broadcast)
{
    enum { TEAMS = 2, ROWS = 9, N = 160, COPIES = 72 };
    int32_t *const x = random_numbers(TEAMS * ROWS * N), *const wanted =
                                                             scratch(TEAMS * ROWS * COPIES *
                                                                     sizeof *wanted);
    hash *const hashes = scratch(TEAMS * ROWS * N * sizeof *hashes);
    for (int row = 0; row < TEAMS * ROWS; row++) {
        int32_t results[] = {0, INT32_MAX, 0, 1, 0, -1};
        hash so_far = {1, 0};
        for (int j = 0; j < 20 * (row % ROWS); j++) {
            const int32_t value = x[row * N + j];
            hashes[row * N + j] = so_far;
            results[5] = (int32_t)so_far.sum;
            so_far = (hash){so_far.power * 31, so_far.sum * 31 + (uint32_t)value};
            results[0] += value;
            results[1] = value < results[1] ? value : results[1];
            results[2] |= value == 7;
            results[3] &= value < 99;
            results[4] = (int32_t)so_far.sum;
        }
        for (int k = 0; k < COPIES; k++)
            wanted[row * COPIES + k] = results[k % 6];
    }
    const weft_buffer from = wrap(x, weft_shape(TEAMS, ROWS, N));
    for (size_t k = 0; k < COUNT_OF(team_sizes); k++) {
        const weft_buffer got =
            weft_buffer_create(ctx, "hashes", WEFT_TYPE(hash), weft_shape(TEAMS, ROWS, N));
        const weft_buffer out = zeros(weft_shape(TEAMS, ROWS, COPIES));
        summarise(weft_with(q, (weft_policy){.threads = team_sizes[k]}), weft_shape(TEAMS), from,
                  got, out);
        CHECK_BITS(got, hashes, sizeof(hash));
        CHECK_ARRAY(out, wanted, TEAMS * ROWS * COPIES);
    }
}
