/* A stable merge sort by the program's comparison. Each pass merges pairs of sorted runs. An
 * iteration produces one block of the output, and finds by a binary search how many of the elements
 * before that block come from the first run. So every pass has as many iterations as the first. */
#include "sequence/sequence.h"

enum { BLOCK = 32 };

/* Declares `name`, the index in the first run at which the merge stands when it has reached the
 * output's index `at`. */
static void add_search(wf_text *body, const wf_binary_function *order, const char *name,
                       const char *at)
{
    wf_text_format(
        body,
        "long %s = %s - (weft_hi_ - weft_middle_) > weft_lo_ ? %s - (weft_hi_ - weft_middle_) : "
        "weft_lo_;\n"
        "for (long weft_top_ = %s < weft_middle_ ? %s : weft_middle_; %s < weft_top_;) {\n"
        "const long weft_try_ = (%s + weft_top_) >> 1;\n"
        "%s weft_a_ = weft_from_[weft_middle_ + %s - 1 - weft_try_];\n"
        "%s weft_b_ = weft_from_[weft_try_];\n"
        "if (%s) weft_top_ = weft_try_; else %s = weft_try_ + 1;\n}\n",
        name, at, at, at, at, name, name, order->type.name, at, order->type.name, order->text,
        name);
}

/* Neighbouring iterations agree on their border only if the comparison is consistent. Otherwise
 * elements would be lost, so that is a failure. */
static void merge(wf_sequence *sequence, const wf_binary_function *order, weft_buffer to,
                  weft_buffer from, int64_t length, int64_t run)
{
    wf_text_launch launch = {sequence, order, .value = run};
    wf_text *const body = &launch.body;
    wf_text_launch_add(&launch, "weft_to_", WEFT_ROLE_OUT_, to, NULL);
    wf_text_launch_add(&launch, "weft_from_", WEFT_ROLE_IN_, from, NULL);
    wf_text_launch_add(&launch, "weft_run_", WEFT_ROLE_VALUE_, (weft_buffer){0}, &WEFT_TYPE(long));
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
    add_search(body, order, "weft_start_", "weft_at_");
    wf_text_format(
        body,
        "weft_i_ = weft_start_;\nweft_j_ = weft_middle_ + weft_at_ - weft_start_;\n}\n"
        "long weft_second_ = weft_i_ >= weft_middle_;\n"
        "if (!weft_second_ && weft_j_ < weft_hi_) {\n"
        "%s weft_a_ = weft_from_[weft_j_];\n%s weft_b_ = weft_from_[weft_i_];\n"
        "weft_second_ = (%s) ? 1 : 0;\n}\n"
        "weft_to_[%d * i0 + weft_k_] = weft_from_[weft_i_ + weft_second_ * (weft_j_ - weft_i_)];\n"
        "weft_j_ += weft_second_;\nweft_i_ += 1 - weft_second_;\n}\n"
        "const long weft_next_ = %d * (i0 + 1);\n"
        "if (weft_next_ < weft_hi_) {\n",
        order->type.name, order->type.name, order->text, BLOCK, BLOCK);
    add_search(body, order, "weft_border_", "weft_next_");
    wf_text_add(body,
                "if (weft_border_ != weft_i_)\n"
                "weft_fail_(\"the comparison is not a strict weak order on these keys\");\n}");
    wf_text_launch_submit(&launch, "merge", wf_divide_up(length, BLOCK));
}

void wf_sequence_sort(wf_sequence *sequence, const wf_binary_function *order, weft_buffer keys,
                      int64_t length)
{
    if (length < 2)
        return;
    const weft_buffer sides[] = {keys,
                                 wf_sequence_temporary(sequence, order->type, weft_shape(length))};
    int32_t side = 0;
    for (int64_t run = 1; run < length; run *= 2, side = 1 - side)
        merge(sequence, order, sides[1 - side], sides[side], length, run);
    if (side)
        wf_sequence_copy(sequence, keys, sides[1]);
}
