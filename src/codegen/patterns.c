#include "codegen/patterns.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "codegen/source.h"

enum { WIDEST_ACCESS = 16 };

static const char *const lanes_text[] = {
#include "codegen/lanes.inc"
};

static const char *const look_back_text[] = {
#include "codegen/look_back.inc"
};

static const char *const compact_text[] = {
#include "codegen/compact.inc"
};

static const char *const scan_text[] = {
#include "codegen/scan.inc"
};

static const char *const sort_text[] = {
#include "codegen/sort.inc"
};

bool wf_patterns_equal(const wf_pattern *a, const wf_pattern *b)
{
    return a->kind == b->kind && a->how == b->how && a->number_kind == b->number_kind &&
           a->number_size == b->number_size && a->value_size == b->value_size &&
           a->value_alignment == b->value_alignment;
}

static uint64_t bits_of(double value, uint32_t size)
{
    const float narrow = (float)value;
    uint32_t narrow_bits = 0;
    uint64_t bits = 0;
    memcpy(&narrow_bits, &narrow, sizeof narrow);
    memcpy(&bits, &value, sizeof value);
    return size == sizeof narrow ? narrow_bits : bits;
}

uint64_t wf_scan_identity(const wf_pattern *pattern)
{
    /* The true identity of a sum is -0, since adding +0 would lose the sign of a leading -0. But an
     * exclusive scan outputs its identity as the first element, and that must be +0. */
    const double reals[] = {[WEFT_ADD] = pattern->kind == WF_EXCLUSIVE_SCAN ? 0.0 : -0.0,
                            [WEFT_MULTIPLY] = 1,
                            [WEFT_MINIMUM] = HUGE_VAL,
                            [WEFT_MAXIMUM] = -HUGE_VAL};
    if (pattern->number_kind == WEFT_KIND_FLOAT_)
        return bits_of(reals[pattern->how], pattern->number_size);
    const uint64_t ones = UINT64_MAX >> (64 - 8 * pattern->number_size);
    const uint64_t sign = pattern->number_kind == WEFT_KIND_SIGNED_ ? ones / 2 + 1 : 0;
    const uint64_t integers[] = {
        [WEFT_ADD] = 0, [WEFT_MULTIPLY] = 1, [WEFT_MINIMUM] = ones - sign, [WEFT_MAXIMUM] = sign};
    return integers[pattern->how];
}

/* Returns the largest power of two, up to WIDEST_ACCESS, that divides the values' size and
 * alignment. */
static uint64_t value_word_size(const wf_pattern *pattern)
{
    const uint64_t multiples = pattern->value_size | pattern->value_alignment | WIDEST_ACCESS;
    return multiples & -multiples;
}

/* Whether a value is one word, which can pass through shared memory as a key does. */
static bool stages_values(const wf_pattern *pattern)
{
    return pattern->value_size == value_word_size(pattern) &&
           pattern->value_size <= sizeof(uint64_t);
}

/* The shapes of scans and sorts were the fastest on an H200, among those that fit in 48 KiB of
 * shared memory. */
wf_pattern_tile wf_tile_of_pattern(const wf_pattern *pattern)
{
    if (wf_pattern_scans(pattern))
        return (wf_pattern_tile){256, 192 / (int32_t)pattern->number_size, 3};
    if (wf_pattern_compacts(pattern))
        return (wf_pattern_tile){256, 16, 3};
    if (pattern->number_size > sizeof(uint32_t) || pattern->value_size > sizeof(uint32_t))
        return (wf_pattern_tile){256, 16, 3};
    return pattern->value_size ? (wf_pattern_tile){384, 20, 2} : (wf_pattern_tile){256, 24, 3};
}

static void add_lines(wf_text *source, const char *const *lines, size_t count)
{
    for (size_t k = 0; k < count; k++)
        wf_text_add(source, lines[k]);
}

static void add_scan(wf_text *source, const wf_pattern *pattern)
{
    static const char *const operators[] = {[WEFT_ADD] = "a + b",
                                            [WEFT_MULTIPLY] = "a * b",
                                            [WEFT_MINIMUM] = "b < a || b != b ? b : a",
                                            [WEFT_MAXIMUM] = "b > a || b != b ? b : a"};
    static const char *const types[][2] = {[WEFT_KIND_SIGNED_] = {"int", "long long"},
                                           [WEFT_KIND_UNSIGNED_] = {"word4", "word8"},
                                           [WEFT_KIND_FLOAT_] = {"float", "double"}};
    wf_text_format(source,
                   "using number = %s;\n"
                   "constexpr number_bits IDENTITY_BITS = %" PRIu64 "u;\n"
                   "constexpr bool IS_EXCLUSIVE = %d;\n"
                   "WEFT_INLINE number combine(number a, number b) { return %s; }\n",
                   types[pattern->number_kind][pattern->number_size == sizeof(uint64_t)],
                   wf_scan_identity(pattern), pattern->kind == WF_EXCLUSIVE_SCAN,
                   operators[pattern->how]);
    add_lines(source, look_back_text, WF_COUNT(look_back_text));
    add_lines(source, scan_text, WF_COUNT(scan_text));
}

static void add_compaction(wf_text *source, const wf_pattern *pattern)
{
    const uint64_t word_size = value_word_size(pattern);
    wf_text_format(source,
                   "using number = word8;\n"
                   "constexpr number_bits IDENTITY_BITS = 0;\n"
                   "WEFT_INLINE number combine(number a, number b) { return a + b; }\n"
                   "constexpr bool KEEPS_OTHERS = %d;\n"
                   "using flag = word%u;\n"
                   "using value_word = word%" PRIu64 ";\n"
                   "constexpr long long VALUE_WORDS = %" PRIu64 ";\n",
                   pattern->kind == WF_PARTITION, pattern->number_size, word_size,
                   pattern->value_size / word_size);
    add_lines(source, look_back_text, WF_COUNT(look_back_text));
    add_lines(source, compact_text, WF_COUNT(compact_text));
}

static void add_sort(wf_text *source, const wf_pattern *pattern)
{
    const bool is_real = pattern->number_kind == WEFT_KIND_FLOAT_;
    const uint64_t word_size = value_word_size(pattern);
    wf_text_format(source,
                   "constexpr int RADIX = %d;\n"
                   "constexpr bool IS_SIGNED = %d, IS_REAL = %d;\n"
                   "#define STAGES_VALUES %d\n"
                   "constexpr number_bits INFINITY_BITS = %" PRIu64 "u;\n"
                   "using value_word = word%" PRIu64 ";\n"
                   "#define VALUE_WORDS %" PRIu64 "ll\n",
                   WF_RADIX, pattern->number_kind != WEFT_KIND_UNSIGNED_, is_real,
                   stages_values(pattern), is_real ? bits_of(HUGE_VAL, pattern->number_size) : 0,
                   word_size, pattern->value_size / word_size);
    add_lines(source, sort_text, WF_COUNT(sort_text));
}

const char *wf_pattern_family(const wf_pattern *pattern)
{
    return wf_pattern_scans(pattern)   ? "weft_scan"
           : wf_pattern_sorts(pattern) ? "weft_sort"
                                       : "weft_compact";
}

void wf_source_of_pattern(wf_text *source, const wf_pattern *pattern)
{
    const wf_pattern_tile tile = wf_tile_of_pattern(pattern);
    add_lines(source, lanes_text, WF_COUNT(lanes_text));
    wf_text_format(source,
                   "constexpr int THREADS = %d, ITEMS = %d;\n"
                   "using number_bits = word%u;\n",
                   tile.threads, tile.items,
                   wf_pattern_compacts(pattern) ? 8 : pattern->number_size);
    wf_source_add_residency(source, tile.threads, tile.resident);
    if (wf_pattern_compacts(pattern))
        add_compaction(source, pattern);
    else
        (wf_pattern_sorts(pattern) ? add_sort : add_scan)(source, pattern);
}
