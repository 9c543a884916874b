/* Two contexts that wrap the same memory. */
#include "../support/fixtures.h"

static int32_t memory[4][4];

static weft_buffer wrap_columns(weft_context *context, bool is_constant, int first, int count)
{
    const weft_box shape = weft_shape(4, count);
    const int64_t stride[] = {4, 1};
    const weft_type type = WEFT_TYPE(int32_t);
    return is_constant
               ? weft_buffer_wrap_const(context, "columns", type, shape, &memory[0][first], stride)
               : weft_buffer_wrap_pitched(context, "columns", type, shape, &memory[0][first],
                                          stride);
}

TEST(the_second_wrap_is_refused_unless_both_are_constant)
{
    weft_context *const other = weft_open(NULL);
    for (int k = 0; k < 8; k++) {
        const bool first_is_constant = k & 1, second_is_constant = k & 2;
        const weft_buffer first = wrap_columns(ctx, first_is_constant, 0, k & 4 ? 4 : 2);
        const weft_buffer second = wrap_columns(other, second_is_constant, 1, 2);
        if (first_is_constant && second_is_constant) {
            CHECK_OK(weft_buffer_release(second));
        } else {
            CHECK_INVALID(second.status);
            CHECK_ERROR_SAYS("already wrapped, by buffer 'columns' of another context");
        }
        CHECK_OK(weft_buffer_release(first));
    }
    CHECK_OK(weft_close(other));
}

TEST(a_constant_wrap_does_not_hide_a_writable_one_beside_it)
{
    weft_context *const other = weft_open(NULL);
    CHECK_OK(wrap_columns(ctx, true, 0, 2).status);
    CHECK_OK(wrap_columns(ctx, false, 3, 1).status);
    CHECK_INVALID(wrap_columns(other, true, 0, 4).status);
    CHECK_OK(wrap_columns(other, false, 2, 1).status);
    CHECK_OK(weft_close(other));
}

TEST(memory_can_be_wrapped_again_after_the_close)
{
    weft_context *const other = weft_open(NULL);
    CHECK_OK(wrap_columns(other, false, 0, 4).status);
    CHECK_OK(weft_close(other));
    CHECK_OK(wrap_columns(ctx, false, 0, 4).status);
}

static int wrap_in_a_new_context(void)
{
    weft_context *const own = weft_open("device=cpu");
    CHECK_OK(wrap_columns(own, false, 0, 4).status);
    return weft_close(own);
}

TEST(a_forked_child_may_wrap_what_its_parent_has)
{
    CHECK_OK(wrap_columns(ctx, false, 0, 4).status);
    CHECK_EQ(run_in_child(wrap_in_a_new_context), 0);
}
