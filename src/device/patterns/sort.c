/* A radix sort on the host, least significant byte first. For each byte, one round counts the
 * digits in every block, and another moves the keys to the other side. If the keys end on the spare
 * side, a last round copies them back. */
#include <string.h>

#include "device/patterns/patterns.h"

/* These functions are called with constant sizes, so that each combination gets its own loop. */
#define SPECIALISED static inline __attribute__((always_inline))

#define FLOAT_INFINITY UINT64_C(0x7f800000)
#define DOUBLE_INFINITY UINT64_C(0x7ff0000000000000)

typedef struct {
    wf_sort_side to, from;
    int64_t first, end;
    int64_t *counters; /* for each digit: its count, or where its first key goes */
    uint32_t shift;
    bool is_signed, moves;
    size_t value_size;
} sweep;

SPECIALISED uint64_t key_at(const char *keys, int64_t k, size_t size)
{
    union {
        uint8_t of1;
        uint16_t of2;
        uint32_t of4;
        uint64_t of8;
    } key = {0};
    memcpy(&key, keys + (size_t)k * size, size);
    return size == 1 ? key.of1 : size == 2 ? key.of2 : size == 4 ? key.of4 : key.of8;
}

/* Maps the key to an unsigned number with the same order, and returns one digit of that. Both zeros
 * map to the same number, and so do all NaNs. */
SPECIALISED uint8_t digit_at(const sweep *s, int64_t k, size_t size, bool is_real)
{
    const uint64_t bits = key_at(s->from.keys, k, size);
    const uint64_t sign = UINT64_C(1) << (8 * size - 1);
    if (!is_real)
        return (uint8_t)((bits ^ (s->is_signed ? sign : 0)) >> s->shift);
    const uint64_t magnitude = bits & ~sign;
    const uint64_t negative = -(uint64_t)(bits >= sign); /* a branch would be mispredicted */
    const bool is_nan = magnitude > (size == sizeof(float) ? FLOAT_INFINITY : DOUBLE_INFINITY);
    return is_nan ? UINT8_MAX : (uint8_t)((sign + ((magnitude ^ negative) - negative)) >> s->shift);
}

SPECIALISED void move(sweep s, size_t size, bool is_real, size_t value_size)
{
    int64_t places[WF_RADIX];
    memcpy(places, s.counters, sizeof places);
    for (int64_t k = s.first; k < s.end; k++) {
        const size_t place = (size_t)places[digit_at(&s, k, size, is_real)]++;
        memcpy(s.to.keys + place * size, s.from.keys + (size_t)k * size, size);
        /* There are too many output streams for the hardware's prefetcher to follow. */
        __builtin_prefetch((const void *)((uintptr_t)s.to.keys + place * size + WF_CACHE_LINE), 1);
        if (!value_size)
            continue;
        char *const value = s.to.values + place * value_size;
        memcpy(value, s.from.values + (size_t)k * value_size, value_size);
        __builtin_prefetch((const void *)((uintptr_t)value + WF_CACHE_LINE), 1);
    }
}

SPECIALISED void count(sweep s, size_t size, bool is_real)
{
    int64_t counts[WF_RADIX] = {0};
    for (int64_t k = s.first; k < s.end; k++)
        counts[digit_at(&s, k, size, is_real)]++;
    memcpy(s.counters, counts, sizeof counts);
}

SPECIALISED void run(sweep s, size_t size, bool is_real)
{
    if (!s.moves)
        count(s, size, is_real);
    else if (s.value_size == 0)
        move(s, size, is_real, 0);
    else if (s.value_size == sizeof(uint32_t))
        move(s, size, is_real, sizeof(uint32_t));
    else if (s.value_size == sizeof(uint64_t))
        move(s, size, is_real, sizeof(uint64_t));
    else
        move(s, size, is_real, s.value_size);
}

static void copy(const sweep *s, char *to, const char *from, size_t size)
{
    if (size)
        memcpy(to + (size_t)s->first * size, from + (size_t)s->first * size,
               (size_t)(s->end - s->first) * size);
}

static int32_t return_round(const wf_pattern_op *op)
{
    return 2 * (int32_t)op->pattern.number_size;
}

void wf_sort_run_block(const wf_pattern_op *op, int64_t block)
{
    const size_t size = op->pattern.number_size;
    const bool is_real = op->pattern.number_kind == WEFT_KIND_FLOAT_;
    const sweep s = {.to = op->sides[!op->side],
                     .from = op->sides[op->side],
                     .first = wf_pattern_block_start(op, block),
                     .end = wf_pattern_block_start(op, block + 1),
                     .counters = (int64_t *)op->work + block * WF_RADIX,
                     .shift = (uint32_t)op->round / 2 * 8,
                     .is_signed = op->pattern.number_kind == WEFT_KIND_SIGNED_,
                     .moves = op->round % 2,
                     .value_size = op->pattern.value_size};
    if (op->round == return_round(op)) {
        copy(&s, s.to.keys, s.from.keys, size);
        copy(&s, s.to.values, s.from.values, s.value_size);
    } else if (is_real && size == sizeof(float)) {
        run(s, sizeof(float), true);
    } else if (is_real) {
        run(s, sizeof(double), true);
    } else if (size == sizeof(uint8_t)) {
        run(s, sizeof(uint8_t), false);
    } else if (size == sizeof(uint16_t)) {
        run(s, sizeof(uint16_t), false);
    } else if (size == sizeof(uint32_t)) {
        run(s, sizeof(uint32_t), false);
    } else {
        run(s, sizeof(uint64_t), false);
    }
}

/* Turns the counts into positions. Returns false if all keys have the same digit, and so need not
 * move. */
static bool find_places(const wf_pattern_op *op)
{
    int64_t(*const counters)[WF_RADIX] = op->work;
    const int64_t blocks = wf_pattern_blocks(op);
    int64_t places[WF_RADIX] = {0};
    for (int64_t block = 0; block < blocks; block++)
        for (int32_t digit = 0; digit < WF_RADIX; digit++)
            places[digit] += counters[block][digit];
    for (int64_t digit = 0, place = 0; digit < WF_RADIX; digit++) {
        const int64_t total = places[digit];
        if (total == op->count)
            return false;
        places[digit] = place;
        place += total;
    }
    for (int64_t block = 0; block < blocks; block++) {
        for (int32_t digit = 0; digit < WF_RADIX; digit++) {
            const int64_t own = counters[block][digit];
            counters[block][digit] = places[digit];
            places[digit] += own;
        }
    }
    return true;
}

bool wf_sort_end_round(wf_pattern_op *op)
{
    const bool has_counted = op->round % 2 == 0 && op->round < return_round(op);
    if (has_counted) {
        op->round += find_places(op) ? 1 : 2;
    } else {
        op->round++;
        op->side = !op->side;
    }
    return op->round < return_round(op) || op->side;
}
