/* A stable merge sort by the program's comparison. Each pass merges pairs of sorted runs. An
 * iteration produces one block of the output, and finds by a binary search how many of the elements
 * before that block come from the first run. So every pass has as many iterations as the first.
 *
 * The adjoint of a merge would be a very large kernel. So a sort that may be differentiated merges
 * the indices of the keys, and then moves the keys in one plain gather. */
#include "sequence/sequence.h"

enum { BLOCK = 32 };

typedef struct {
    wf_sequence *sequence;
    const wf_binary_function *order;
    int64_t length;
    const weft_buffer *keys; /* NULL unless the elements that are merged are indices of these */
} sorter;

static const weft_type index_type = {WEFT_TYPE_FIELDS_(long)};

/* Declares the comparison's operands: the keys at these two places of the input. */
static void add_operands(wf_text *body, const sorter *s, const char *first, const char *second)
{
    const char *const type = s->order->type.name;
    const char *const open = s->keys ? "weft_keys_[" : "(";
    const char close = s->keys ? ']' : ')';
    wf_text_format(body, "%s weft_a_ = %sweft_from_[%s]%c;\n%s weft_b_ = %sweft_from_[%s]%c;\n",
                   type, open, first, close, type, open, second, close);
}

/* Sets weft_found_ to the index in the first run at which the merge stands when it has reached the
 * output's index weft_at_. */
static void add_search(wf_text *body, const sorter *s)
{
    wf_text_add(body, "long weft_found_ = weft_at_ - (weft_hi_ - weft_middle_);\n"
                      "if (weft_found_ < weft_lo_) weft_found_ = weft_lo_;\n"
                      "long weft_top_ = weft_at_ < weft_middle_ ? weft_at_ : weft_middle_;\n"
                      "while (weft_found_ < weft_top_) {\n"
                      "const long weft_try_ = (weft_found_ + weft_top_) >> 1;\n");
    add_operands(body, s, "weft_middle_ + weft_at_ - 1 - weft_try_", "weft_try_");
    wf_text_format(body, "if (%s) weft_top_ = weft_try_; else weft_found_ = weft_try_ + 1;\n}\n",
                   s->order->text);
}

/* Neighbouring iterations agree on their border only if the comparison is consistent. Otherwise
 * elements would be lost, so that is a failure. */
static void merge(const sorter *s, weft_buffer to, weft_buffer from, int64_t run)
{
    wf_text_launch launch = {s->sequence, s->order, .value = run};
    wf_text *const body = &launch.body;
    wf_text_launch_add(&launch, "weft_to_", WEFT_ROLE_OUT_, to, s->keys ? &index_type : NULL);
    wf_text_launch_add(&launch, "weft_from_", WEFT_ROLE_IN_, from, s->keys ? &index_type : NULL);
    if (s->keys)
        wf_text_launch_add(&launch, "weft_keys_", WEFT_ROLE_IN_, *s->keys, NULL);
    wf_text_launch_add(&launch, "weft_run_", WEFT_ROLE_VALUE_, (weft_buffer){0}, &index_type);
    wf_text_format(
        body,
        "const long weft_n_ = weft_extent_weft_to_[0];\n"
        "long weft_lo_ = 0, weft_middle_ = 0, weft_hi_ = 0, weft_i_ = 0, weft_j_ = 0;\n"
        "for (long weft_k_ = 0; weft_k_ < %d; weft_k_++)\n"
        "if (%d * i0 + weft_k_ < weft_n_) {\n"
        "const long weft_at_ = %d * i0 + weft_k_;\n"
        "if (weft_at_ >= weft_hi_) {\n"
        "weft_lo_ = weft_at_ & -(2 * weft_run_);\n"
        "weft_middle_ = weft_lo_ + weft_run_ < weft_n_ ? weft_lo_ + weft_run_ : weft_n_;\n"
        "weft_hi_ = weft_middle_ + weft_run_ < weft_n_ ? weft_middle_ + weft_run_ : weft_n_;\n",
        BLOCK, BLOCK, BLOCK);
    add_search(body, s);
    wf_text_add(body, "weft_i_ = weft_found_;\n"
                      "weft_j_ = weft_middle_ + weft_at_ - weft_found_;\n}\n"
                      "long weft_second_ = weft_i_ >= weft_middle_;\n"
                      "if (!weft_second_ && weft_j_ < weft_hi_) {\n");
    add_operands(body, s, "weft_j_", "weft_i_");
    wf_text_format(body,
                   "weft_second_ = (%s) ? 1 : 0;\n}\n"
                   "weft_to_[%d * i0 + weft_k_] =\n"
                   "weft_from_[weft_i_ + weft_second_ * (weft_j_ - weft_i_)];\n"
                   "weft_j_ += weft_second_;\nweft_i_ += 1 - weft_second_;\n}\n"
                   "const long weft_at_ = %d * (i0 + 1);\n"
                   "if (weft_at_ < weft_hi_) {\n",
                   s->order->text, BLOCK, BLOCK);
    add_search(body, s);
    wf_text_add(body,
                "if (weft_found_ != weft_i_)\n"
                "weft_fail_(\"the comparison is not a strict weak order on these keys\");\n}");
    wf_text_launch_submit(&launch, "merge", wf_divide_up(s->length, BLOCK));
}

/* Returns which of the two sides has the result. */
static int32_t merge_all(const sorter *s, const weft_buffer sides[2])
{
    int32_t side = 0;
    for (int64_t run = 1; run < s->length; run *= 2, side = 1 - side)
        merge(s, sides[1 - side], sides[side], run);
    return side;
}

/* Sorts from `s->keys` into `to`. */
static void sort_by_indices(const sorter *s, weft_buffer to)
{
    const weft_box shape = weft_shape(s->length);
    const weft_buffer sides[] = {wf_sequence_temporary(s->sequence, index_type, shape),
                                 wf_sequence_temporary(s->sequence, index_type, shape)};
    wf_text_launch launch = {s->sequence, s->order, .count = 0};
    wf_text_launch_add(&launch, "weft_to_", WEFT_ROLE_OUT_, sides[0], &index_type);
    wf_text_add(&launch.body, "weft_to_[i0] = i0;");
    wf_text_launch_submit(&launch, "number", s->length);
    launch = (wf_text_launch){s->sequence, s->order, .count = 0};
    wf_text_launch_add(&launch, "weft_to_", WEFT_ROLE_OUT_, to, NULL);
    wf_text_launch_add(&launch, "weft_keys_", WEFT_ROLE_IN_, *s->keys, NULL);
    wf_text_launch_add(&launch, "weft_from_", WEFT_ROLE_IN_, sides[merge_all(s, sides)],
                       &index_type);
    wf_text_add(&launch.body, "weft_to_[i0] = weft_keys_[weft_from_[i0]];");
    wf_text_launch_submit(&launch, "permute", s->length);
}

void wf_sequence_sort(wf_sequence *sequence, const wf_binary_function *order, weft_buffer keys,
                      int64_t length, bool is_recorded)
{
    if (length < 2)
        return;
    const bool are_integers =
        order->type.kind_ == WEFT_KIND_SIGNED_ || order->type.kind_ == WEFT_KIND_UNSIGNED_;
    const sorter s = {sequence, order, length, is_recorded && !are_integers ? &keys : NULL};
    const weft_buffer sides[] = {keys,
                                 wf_sequence_temporary(sequence, order->type, weft_shape(length))};
    if (s.keys)
        sort_by_indices(&s, sides[1]);
    if (s.keys || merge_all(&s, sides))
        wf_sequence_copy(sequence, keys, sides[1]);
}
