/* Scans and reductions with any operator. Each iteration goes through one block of elements in
 * order, and the totals of the blocks are treated in the same way. So the order of the operations,
 * and with it the rounding, depends only on the length. */
#include "sequence/sequence.h"

enum { BLOCK = 16 };

/* A segment is combined from single elements, and from the totals of the aligned blocks that lie
 * within it. The blocks of each level are this many times as long as those of the level below. */
enum { LEVEL_FACTOR = 32, LEVELS = 3 };

/* Starts a loop over the iteration's block, in which weft_at_ is the element's index. */
static void open_block(wf_text *body, const char *array, int32_t block, int32_t first)
{
    wf_text_format(body,
                   "for (long weft_k_ = %d; weft_k_ < %d; weft_k_++)\n"
                   "if (%d * i0 + weft_k_ < weft_extent_%s[0]) {\n"
                   "const long weft_at_ = %d * i0 + weft_k_;\n",
                   first, block, block, array, block);
}

typedef struct {
    weft_buffer to, from;
    int64_t length;
    int32_t block;
    uint32_t rank; /* of `to` */
    /* With heads, a block's total starts at its last head, and `marks` says whether it has one. */
    const wf_integer_slice *heads, *marks;
} fold_operands;

static void fold_blocks(wf_sequence *sequence, const wf_binary_function *how, fold_operands fold)
{
    const char *const type = how->type.name;
    wf_text_launch launch = {sequence, how, .count = 0};
    wf_text *const body = &launch.body;
    wf_text_launch_add(&launch, "weft_to_", WEFT_ROLE_OUT_, fold.to, NULL);
    launch.parameters[0].rank = fold.rank;
    wf_text_launch_add(&launch, "weft_from_", WEFT_ROLE_IN_, fold.from, NULL);
    wf_text_format(body, "%s weft_a_ = weft_from_[%d * i0];\n", type, fold.block);
    if (fold.heads) {
        wf_text_launch_add(&launch, "weft_heads_", WEFT_ROLE_IN_, fold.heads->slice,
                           &fold.heads->type);
        wf_text_launch_add(&launch, "weft_marks_", WEFT_ROLE_OUT_, fold.marks->slice,
                           &fold.marks->type);
        wf_text_format(body, "int weft_mark_ = weft_heads_[%d * i0] != 0;\n", fold.block);
    }
    open_block(body, "weft_from_", fold.block, 1);
    wf_text_format(body, "%s weft_b_ = weft_from_[weft_at_];\n", type);
    if (fold.heads)
        wf_text_add(body,
                    "if (weft_heads_[weft_at_]) { weft_a_ = weft_b_; weft_mark_ = 1; } else\n");
    wf_text_format(body, "weft_a_ = %s;\n}\nweft_to_%.*s[i0] = weft_a_;\n%s", how->text,
                   3 * ((int)fold.rank - 1), "[0][0][0][0][0]",
                   fold.heads ? "weft_marks_[i0] = weft_mark_;" : "");
    wf_text_launch_submit(&launch, "fold", wf_divide_up(fold.length, fold.block));
}

static weft_buffer new_totals(wf_sequence *sequence, weft_type type, int64_t length, int32_t block)
{
    return wf_sequence_temporary(sequence, type, weft_shape(wf_divide_up(length, block)));
}

void wf_sequence_fold(wf_sequence *sequence, const wf_binary_function *how, weft_buffer to,
                      uint32_t rank, weft_buffer from, int64_t length)
{
    for (; length > BLOCK; length = wf_divide_up(length, BLOCK)) {
        const weft_buffer totals = new_totals(sequence, how->type, length, BLOCK);
        fold_blocks(sequence, how, (fold_operands){totals, from, length, BLOCK, 1, NULL, NULL});
        from = totals;
    }
    fold_blocks(sequence, how, (fold_operands){to, from, length, BLOCK, rank, NULL, NULL});
}

/* Returns, for each block, the inclusive scan's result at the block's last element. */
static weft_buffer scan_totals(wf_sequence *sequence, const wf_binary_function *how,
                               const wf_scan_operands *scan)
{
    wf_integer_slice marks = {.type = WEFT_TYPE(unsigned char)};
    if (scan->heads)
        marks.slice = new_totals(sequence, marks.type, scan->length, BLOCK);
    const weft_buffer totals = new_totals(sequence, how->type, scan->length, BLOCK);
    const weft_buffer scanned = new_totals(sequence, how->type, scan->length, BLOCK);
    fold_blocks(sequence, how,
                (fold_operands){totals, scan->from, scan->length, BLOCK, 1, scan->heads, &marks});
    wf_sequence_scan(sequence, how,
                     (wf_scan_operands){scanned, totals, wf_divide_up(scan->length, BLOCK), true,
                                        false, scan->heads ? &marks : NULL});
    return scanned;
}

void wf_sequence_scan(wf_sequence *sequence, const wf_binary_function *how, wf_scan_operands scan)
{
    const char *const type = how->type.name;
    const char *const from = scan.is_in_place ? "weft_to_" : "weft_from_";
    wf_text_launch launch = {sequence, how, .count = 0};
    wf_text *const body = &launch.body;
    wf_text_launch_add(&launch, "weft_to_", scan.is_in_place ? WEFT_ROLE_INOUT_ : WEFT_ROLE_OUT_,
                       scan.to, NULL);
    if (!scan.is_in_place)
        wf_text_launch_add(&launch, from, WEFT_ROLE_IN_, scan.from, NULL);
    wf_text_format(body, "const %s weft_identity_ = %s;\n%s weft_a_ = weft_identity_;\n", type,
                   how->identity, type);
    if (scan.length > BLOCK) {
        wf_text_launch_add(&launch, "weft_ends_", WEFT_ROLE_IN_, scan_totals(sequence, how, &scan),
                           NULL);
        wf_text_add(body, "if (i0 > 0) weft_a_ = weft_ends_[i0 - 1];\n");
    }
    open_block(body, "weft_to_", BLOCK, 0);
    if (scan.heads) {
        wf_text_launch_add(&launch, "weft_heads_", WEFT_ROLE_IN_, scan.heads->slice,
                           &scan.heads->type);
        wf_text_add(body, "if (weft_heads_[weft_at_]) weft_a_ = weft_identity_;\n");
    }
    const char *const store = "weft_to_[weft_at_] = weft_a_;\n";
    wf_text_format(body, "%s weft_b_ = %s[weft_at_];\n%sweft_a_ = %s;\n%s}", type, from,
                   scan.is_inclusive ? "" : store, how->text, scan.is_inclusive ? store : "");
    wf_text_launch_submit(&launch, "scan", wf_divide_up(scan.length, BLOCK));
}

void wf_sequence_reduce_segments(wf_sequence *sequence, const wf_binary_function *how,
                                 weft_buffer to, int64_t segments, weft_buffer from, int64_t length,
                                 const wf_integer_slice *offsets)
{
    static const char *const levels[LEVELS + 1] = {"weft_from_", "weft_totals_1_", "weft_totals_2_",
                                                   "weft_totals_3_"};
    wf_text_launch launch = {sequence, how, .count = 0};
    wf_text *const body = &launch.body;
    wf_text_launch_add(&launch, "weft_to_", WEFT_ROLE_OUT_, to, NULL);
    wf_text_launch_add(&launch, "weft_offsets_", WEFT_ROLE_IN_, offsets->slice, &offsets->type);
    wf_text_launch_add(&launch, levels[0], WEFT_ROLE_IN_, from, NULL);
    int32_t level = 0;
    int32_t span = 1;
    for (; level < LEVELS && length > LEVEL_FACTOR; length = wf_divide_up(length, LEVEL_FACTOR)) {
        const weft_buffer totals = new_totals(sequence, how->type, length, LEVEL_FACTOR);
        fold_blocks(sequence, how,
                    (fold_operands){totals, from, length, LEVEL_FACTOR, 1, NULL, NULL});
        wf_text_launch_add(&launch, levels[++level], WEFT_ROLE_IN_, totals, NULL);
        from = totals;
        span *= LEVEL_FACTOR;
    }
    wf_text_format(
        body,
        "long weft_at_ = weft_offsets_[i0];\n"
        "const long weft_end_ = weft_offsets_[i0 + 1];\n"
        "if (weft_at_ < 0 || weft_at_ > weft_end_ || weft_end_ > weft_extent_weft_from_[0])\n"
        "weft_fail_(\"the offsets decrease, or lie outside the elements\");\n"
        "%s weft_a_ = %s;\n"
        "while (weft_at_ < weft_end_) {\n%s weft_b_;\n",
        how->type.name, how->identity, how->type.name);
    for (; level > 0; level--, span /= LEVEL_FACTOR)
        wf_text_format(body,
                       "if ((weft_at_ & %d) == 0 && weft_end_ - weft_at_ >= %d) {\n"
                       "weft_b_ = %s[weft_at_ / %d]; weft_at_ += %d;\n} else ",
                       span - 1, span, levels[level], span, span);
    wf_text_format(body,
                   "{ weft_b_ = weft_from_[weft_at_]; weft_at_++; }\n"
                   "weft_a_ = %s;\n}\nweft_to_[i0] = weft_a_;",
                   how->text);
    wf_text_launch_submit(&launch, "segments", segments);
}
