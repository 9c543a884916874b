/* An update whose value is used, as in slot = n[b]++, is atomic where iterations meet in it. */
#include "../support/fixtures.h"

/* clang-format off */
WEFT_COMMON(
    typedef struct {
        int8_t i8;
        uint8_t u8;
        int16_t i16;
        uint16_t u16[2];
        int32_t i32;
        uint32_t u32;
        int64_t i64;
        uint64_t u64;
        float f32;
        double f64;
    } counters;

    enum { KINDS = 10 };

    typedef struct { float force[2]; } particle;

    static inline void push(float *force, float by) { force[0] += by; force[1] -= by; }
)

/* Each kind gives every iteration of a bin another number from 0 up. */
WEFT_KERNEL(take_numbers, (i), (WEFT_IN(int32_t, bin, i), WEFT_INOUT(counters, n, WEFT_ALL),
                                WEFT_OUT(int32_t, got, i, WEFT_ALL)),
{
    const int32_t b = bin[i];
    const uint32_t three = 3;
    got[i][0] = (uint8_t)n[b].i8++;
    got[i][1] = 255 - --n[b].u8;
    got[i][2] = -(n[b].i16 -= 2) / 2 - 1;
    got[i][3] = n[b].u16[b % 2]++;
    got[i][4] = ++n[b].i32 - 1;
    got[i][5] = (int32_t)(0 - n[b].u32--);
    got[i][6] = (int32_t)(-(n[b].i64 -= three) / 3 - 1);
    got[i][7] = (int32_t)((n[b].u64 += (uint64_t)1 << 40) >> 40) - 1;
    got[i][8] = (int32_t)n[b].f32++;
    got[i][9] = (int32_t)(2 * (n[b].f64 = n[b].f64 + 0.5)) - 1;
})

WEFT_KERNEL(sort_into_bins, (i), (WEFT_IN(int32_t, bin, i), WEFT_INOUT(int32_t, n, WEFT_ALL),
                                  WEFT_INOUT(int32_t, lists, WEFT_ALL, WEFT_ALL)),
{ const int32_t slot = n[bin[i]]++; lists[bin[i]][slot] = (int32_t)i; })

/* Neighbouring bytes share the word that a GPU swaps. */
WEFT_KERNEL(toggle, (i), (WEFT_IN(int32_t, bin, i), WEFT_INOUT(uint8_t, bits, WEFT_ALL),
                          WEFT_SUM(int32_t, set)),
{ *set += bits[bin[i]] ^= 1; })

/* The helper gets both a variable and a member of an element. */
WEFT_KERNEL(push_apart, (i), (WEFT_IN(int32_t, bin, i), WEFT_INOUT(particle, p, WEFT_ALL)),
{
    float own[2] = {0, 0};
    push(own, 2);
    push(p[bin[i]].force, own[0]);
})

WEFT_TEAM_KERNEL(number_in_teams, (t), (WEFT_INOUT(int32_t, n, t), WEFT_OUT(int32_t, seen, t, WEFT_ALL)),
{
    WEFT_TEAM_FOR(k, 0, WEFT_EXTENT(seen, 1))
        seen[t][n[t]++] = 1;
})
/* clang-format on */

static weft_buffer bins_in_turn(int64_t count, int32_t bins)
{
    int32_t *const bin = ramp_memory(count);
    for (int64_t i = 0; i < count; i++)
        bin[i] %= bins;
    return wrap(bin, weft_shape(count));
}

TEST_EVERYWHERE(every_type_of_member_hands_out_each_number_once)
{
    enum { BINS = 200, EACH = 120, COUNT = BINS * EACH };
    const weft_buffer n = weft_buffer_create(ctx, "n", WEFT_TYPE(counters), weft_shape(BINS));
    const weft_buffer got = zeros(weft_shape(COUNT, KINDS));
    take_numbers(q, weft_shape(COUNT), bins_in_turn(COUNT, BINS), n, got);
    const int32_t *const numbers = contents(got);
    for (int kind = 0; kind < KINDS; kind++) {
        bool *const is_taken = scratch(COUNT);
        int64_t distinct = 0;
        for (int64_t i = 0; i < COUNT; i++) {
            const int32_t number = numbers[i * KINDS + kind];
            if (number < 0 || number >= EACH)
                continue;
            distinct += !is_taken[i % BINS * EACH + number];
            is_taken[i % BINS * EACH + number] = true;
        }
        if (!CHECK_EQ(distinct, COUNT))
            note("of the kind %d", kind);
    }
}

TEST_EVERYWHERE(a_counting_sort_loses_no_element)
{
    enum { BINS = 3, EACH = 30000, COUNT = BINS * EACH };
    const weft_buffer n = zeros(weft_shape(BINS)), lists = zeros(weft_shape(BINS, EACH));
    sort_into_bins(q, weft_shape(COUNT), bins_in_turn(COUNT, BINS), n, lists);
    CHECK_ALL(n, EACH);
    const int32_t *const sorted = contents(lists);
    bool *const is_seen = scratch(COUNT);
    int64_t in_place = 0;
    for (int64_t k = 0; k < COUNT; k++) {
        in_place += sorted[k] % BINS == k / EACH && !is_seen[sorted[k]];
        is_seen[sorted[k]] = true;
    }
    CHECK_EQ(in_place, COUNT);
}

TEST_EVERYWHERE(bytes_of_one_word_are_updated_apart)
{
    enum { BINS = 7, EACH = 5001 };
    uint8_t got[BINS] = {0};
    const weft_buffer bits = weft_buffer_create(ctx, "bits", WEFT_TYPE(uint8_t), weft_shape(BINS));
    const weft_buffer set = zeros(weft_shape(1));
    toggle(q, weft_shape(BINS * EACH), bins_in_turn(BINS * EACH, BINS), bits, set);
    CHECK_INTS(set, BINS * (EACH + 1) / 2);
    CHECK_OK(weft_get(bits, got));
    CHECK(memcmp(got, "\1\1\1\1\1\1\1", BINS) == 0);
}

TEST_EVERYWHERE(an_update_through_a_pointer_to_a_member_is_atomic)
{
    enum { BINS = 2, EACH = 50000 };
    particle got[BINS] = {0};
    for (int round = 0; round < 2; round++) {
        reopen(round ? "check=1" : "");
        const weft_buffer p = weft_buffer_create(ctx, "p", WEFT_TYPE(particle), weft_shape(BINS));
        push_apart(q, weft_shape(BINS * EACH), bins_in_turn(BINS * EACH, BINS), p);
        CHECK_OK(weft_get(p, got));
        CHECK_REAL(got[0].force[0], 2 * EACH);
        CHECK_REAL(got[1].force[1], -2 * EACH);
    }
}

TEST_EVERYWHERE(the_threads_of_a_team_take_numbers_too)
{
    const weft_buffer n = zeros(weft_shape(3)), seen = zeros(weft_shape(3, 300));
    number_in_teams(q, weft_shape(3), n, seen);
    CHECK_ALL(n, 300);
    CHECK_ALL(seen, 1);
}
