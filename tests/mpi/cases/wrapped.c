/* After a wait, wrapped memory that a call on distributed buffers used belongs to the program
 * again. */
#include "ranks.h"

/* clang-format off */
WEFT_KERNEL(weighted_sum, (i),
            (WEFT_IN(int32_t, x, i), WEFT_IN(int32_t, weight, 0), WEFT_SUM(int32_t, sum)),
{
    *sum += weight[0] * x[i];
})
/* clang-format on */

TEST_RANKS(EVERYWHERE, on_few, an_event_wait_gives_back_the_wrapped_memory_of_all_pieces)
{
    int32_t *const weight = scratch(sizeof *weight), *const total = scratch(sizeof *total);
    const weft_buffer x = distributed_ramp(weft_shape(9), NULL);
    const weft_buffer weights = wrap(weight, weft_shape(1)), sum = wrap(total, weft_shape(1));
    for (*weight = 1; *weight <= 3; ++*weight) {
        CHECK_OK(weft_event_wait(weighted_sum(q, weft_shape(9), x, weights, sum)));
        CHECK_EQ(*total, 36 * *weight);
    }
}
