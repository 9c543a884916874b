/* weft_sort and weft_sort_by_key. */
#include <math.h>
#include <stdlib.h>

#include "../support/numbers.h"

enum { LONG = 100003 }; /* several blocks on the CPU, and many tiles on a GPU */

/* Compares the keys at two addresses. */
typedef int key_order(const void *, const void *);

#define DEFINE_ORDER(T)                                                                            \
    static int order_##T(const void *left, const void *right)                                      \
    {                                                                                              \
        const T a = *(const T *)left, b = *(const T *)right;                                       \
        return isunordered((double)a, (double)b) ? !!isnan((double)a) - !!isnan((double)b)         \
                                                 : (a > b) - (a < b);                              \
    }

/* clang-format off */
#define KEY_TYPES(X) X(int8_t) X(uint8_t) X(int16_t) X(uint16_t) X(int32_t) X(uint32_t) X(int64_t) \
    X(uint64_t) X(float) X(double)
/* clang-format on */
KEY_TYPES(DEFINE_ORDER)

typedef struct {
    weft_type type;
    key_order *order;
} key_type;

#define KEY(T) ((key_type){WEFT_TYPE(T), order_##T})
#define LISTED_KEY(T) KEY(T),

typedef struct {
    const char *key;
    key_order *order;
} entry;

static int compare_entries(const void *left, const void *right)
{
    const entry *const a = left, *const b = right;
    const int order = a->order(a->key, b->key);
    return order ? order : (a->key > b->key) - (a->key < b->key);
}

static char *random_bytes(size_t count, uint8_t mask, uint64_t seed)
{
    char *const bytes = scratch(count);
    for (size_t k = 0; k < count; k++)
        bytes[k] = (char)(next_random(&seed) & mask);
    return bytes;
}

/* Sorts all but the first and last of count + 2 elements. Each byte of a key has random bits where
 * `mask` has ones. `value` may be NULL. */
static void check_sort(key_type key, const weft_type *value, int64_t count, uint8_t mask)
{
    const size_t all = (size_t)count + 2, size = key.type.size;
    const size_t value_size = value ? value->size : 1;
    const char *const keys = random_bytes(all * size, mask, all);
    const char *const values = random_bytes(all * value_size, UINT8_MAX, 0);
    entry *const entries = scratch(all * sizeof *entries);
    for (size_t k = 0; k < all; k++)
        entries[k] = (entry){keys + k * size, key.order};
    qsort(entries + 1, (size_t)count, sizeof *entries, compare_entries);
    char *const wanted_keys = scratch(all * size);
    char *const wanted_values = scratch(all * value_size);
    for (size_t k = 0; k < all; k++) {
        const size_t origin = (size_t)(entries[k].key - keys) / size;
        memcpy(wanted_keys + k * size, entries[k].key, size);
        memcpy(wanted_values + k * value_size, values + origin * value_size, value_size);
    }

    const weft_buffer key_buffer = holding(key.type, keys, count + 2);
    if (value) {
        const weft_buffer value_buffer = holding(*value, values, count + 2);
        weft_sort_by_key(q, part(key_buffer, 1, count + 1), part(value_buffer, 1, count + 1));
        if (!CHECK_BITS(value_buffer, wanted_values, value_size))
            note("the values are %s", value->name);
        CHECK_OK(weft_buffer_release(value_buffer));
    } else {
        weft_sort(q, part(key_buffer, 1, count + 1));
    }
    if (!CHECK_BITS(key_buffer, wanted_keys, size))
        note("the keys are %s, with the mask %x", key.type.name, mask);
    CHECK_OK(weft_buffer_release(key_buffer));
}

TEST_EVERYWHERE(every_type_of_key_is_sorted)
{
    const key_type keys[] = {KEY_TYPES(LISTED_KEY)};
    reopen("threads=3");
    for (size_t k = 0; k < COUNT_OF(keys); k++) {
        name_progress("type", k);
        check_sort(keys[k], NULL, LONG, UINT8_MAX);
    }
}

TEST_EVERYWHERE(values_of_any_type_follow_their_keys_and_ties_keep_their_order)
{
    typedef struct {
        char letters[3];
    } odd;
    typedef struct {
        double x, y, z;
    } point;
    typedef struct {
        _Alignas(16) float of[4];
    } aligned;
    const weft_type values[] = {WEFT_TYPE(char),   WEFT_TYPE(int16_t), WEFT_TYPE(float),
                                WEFT_TYPE(double), WEFT_TYPE(odd),     WEFT_TYPE(point),
                                WEFT_TYPE(aligned)};
    const key_type keys[] = {KEY(int64_t), KEY(float), KEY(int8_t), KEY(uint16_t)};
    reopen("threads=3");
    for (size_t k = 0; k < COUNT_OF(values); k++) {
        name_progress("type", k);
        check_sort(keys[k % COUNT_OF(keys)], &values[k], LONG, 0x81);
    }
}

TEST_EVERYWHERE(any_length_will_do)
{
    const int64_t lengths[] = {0, 1, 2, 33, 4096, 7679, 7680, 7681, 15360, 65535, 65536};
    const weft_type value = WEFT_TYPE(int32_t);
    for (size_t k = 0; k < COUNT_OF(lengths); k++) {
        check_sort(KEY(int32_t), &value, lengths[k], UINT8_MAX);
        check_sort(KEY(int32_t), &value, lengths[k], 0);
    }
}

TEST_EVERYWHERE(keys_that_differ_in_one_byte_or_are_the_largest_are_sorted)
{
    const weft_buffer keys = HOLDING(int32_t, 0x300, 0x100, 0x200, 0x100);
    const weft_buffer largest = HOLDING(int32_t, INT32_MAX, INT32_MIN, INT32_MAX, -1);
    const weft_buffer values = ramp(weft_shape(4));
    weft_sort_by_key(q, keys, values);
    CHECK_INTS(keys, 0x100, 0x100, 0x200, 0x300);
    CHECK_INTS(values, 1, 3, 2, 0);
    weft_sort_by_key(q, largest, values);
    CHECK_INTS(values, 3, 0, 1, 2);
}

TEST_EVERYWHERE(zeros_are_equal_and_nans_come_last)
{
    const double nan = (double)NAN;
    const weft_buffer keys = HOLDING(double, nan, 0.0, HUGE_VAL, -nan, -0.0, -HUGE_VAL, 0.0, -1);
    weft_sort(q, keys);
    CHECK_HOLDS(keys, double, -HUGE_VAL, -1, 0.0, -0.0, 0.0, HUGE_VAL, nan, -nan);
}

TEST_EVERYWHERE(bad_sorts_are_refused_and_change_nothing)
{
    typedef struct {
        int32_t a;
    } record;
    const weft_buffer x = HOLDING(int32_t, 3, 2, 1, 0);
    CHECK_REFUSED(weft_sort(q, HOLDING(record, {1})));
    CHECK_ERROR_SAYS("weft_sort was refused: buffer 'numbers' holds record");
    CHECK_REFUSED(weft_sort(q, zeros(weft_shape(2, 2))));
    CHECK_ERROR_SAYS("rank 2");
    CHECK_REFUSED(weft_sort_by_key(q, x, zeros(weft_shape(3))));
    CHECK_ERROR_SAYS("4 keys");
    CHECK_REFUSED(weft_sort_by_key(q, x, x));
    CHECK_ERROR_SAYS("overlap");
    CHECK_REFUSED(weft_sort(q, weft_buffer_wrap_const(ctx, "fixed", WEFT_TYPE(int32_t),
                                                      weft_shape(2), ramp_memory(2), NULL)));
    CHECK_INTS(x, 3, 2, 1, 0);
    weft_sort_by_key(q, part(x, 0, 2), part(x, 2, 4));
    CHECK_INTS(x, 2, 3, 0, 1);
}

TEST_EVERYWHERE(spoiled_values_spoil_the_keys)
{
    const weft_buffer keys = zeros(weft_shape(4)), values = zeros(weft_shape(4));
    task_fail(q, "culprit", weft_write(part(values, 0, 1)));
    weft_sort_by_key(q, keys, values);
    CHECK_STATUS(read_status(keys), WEFT_ERR_TASK);
    CHECK_STATUS(weft_wait(q), WEFT_ERR_TASK);
}

TEST_EVERYWHERE(a_recorded_sort_sorts_what_is_there_at_the_replay)
{
    const weft_buffer x = zeros(weft_shape(3));
    CHECK_OK(weft_record_begin(q));
    weft_sort(q, x);
    weft_graph *const graph = weft_record_end(q);
    CHECK_OK(weft_put(x, (const int32_t[]){5, -1, 2}));
    weft_replay(q, graph);
    CHECK_INTS(x, -1, 2, 5);
}

static weft_buffer descending(int32_t count)
{
    int32_t *const keys = scratch((size_t)count * sizeof *keys);
    for (int32_t k = 0; k < count; k++)
        keys[k] = count - 1 - k;
    return holding(WEFT_TYPE(int32_t), keys, count);
}

TEST_OFF_CPU(scratch_memory_counts_under_the_cap_and_is_reused)
{
    reopen("device_memory=1M");
    const weft_buffer arrays[] = {descending(LONG), descending(LONG), descending(LONG)};
    for (size_t k = 0; k < 3 * COUNT_OF(arrays); k++)
        weft_sort(q, arrays[k % COUNT_OF(arrays)]);
    for (size_t k = 0; k < COUNT_OF(arrays); k++)
        CHECK_ARRAY(arrays[k], ramp_memory(LONG), LONG);
    CHECK_OK(weft_wait(q));
    CHECK_EQ(weft_counter(ctx, "tasks"), 9);
    CHECK_EQ(weft_counter(ctx, "launches"), 9);
    CHECK(weft_counter(ctx, "device_bytes_peak") > (int64_t)sizeof(int32_t) * 2 * LONG);

    const weft_buffer fits_alone = descending(2 * LONG);
    CHECK_REFUSED_WITH(weft_sort(q, fits_alone), WEFT_ERR_NO_MEMORY);
    CHECK_ERROR_SAYS("device_memory");
    CHECK_INTS(part(fits_alone, 0, 1), 2 * LONG - 1);
}

TEST_OFF_CPU(an_any_queue_sorts_where_there_is_room)
{
    reopen("device_memory=1M");
    weft_queue *const any = weft_queue_create(ctx, "any", 0);
    for (int32_t round = 0; round < 12; round++) {
        const int32_t count = round % 2 ? 2 * LONG : LONG;
        const weft_buffer x = descending(count);
        kernel_add(q, x, 0);
        CHECK_OK(weft_sort(any, x).status);
        CHECK_ARRAY(x, ramp_memory(count), count);
    }
}

/* clang-format off */
WEFT_KERNEL(cycle, (i), (WEFT_OUT(uint8_t, x, i)),
{
    x[i] = (uint8_t)(i * 77);
})

WEFT_KERNEL(count_wrong, (i), (WEFT_VALUE(int64_t, each), WEFT_IN(uint8_t, x, i),
                               WEFT_SUM(int64_t, wrong)),
{
    *wrong += x[i] != i / each;
})
/* clang-format on */

TEST_GPUS(a_sort_goes_beyond_2_to_the_32_keys)
{
    if (skips_largest_case())
        return;
    const int64_t each = (INT64_C(1) << 24) + LONG;
    const weft_box all = weft_shape(256 * each);
    const weft_buffer x = weft_buffer_create(ctx, "x", WEFT_TYPE(uint8_t), all);
    const weft_buffer wrong = HOLDING(int64_t, -1);
    if (weft_sort(q, x).status == WEFT_ERR_NO_MEMORY) {
        CHECK_STATUS(weft_wait(q), WEFT_ERR_NO_MEMORY);
        skip_case("it needs 11 GiB on the device");
        return;
    }
    cycle(q, all, x);
    weft_sort(q, x);
    count_wrong(q, all, each, x, wrong);
    CHECK_HOLDS(wrong, int64_t, 0);
}
