/* Tiny kernels share a stream on a GPU, and may start before the one ahead of them has ended. */
#include "../support/fixtures.h"

enum { CELLS = 12, LENGTH = 300, LAUNCHES = 3000 };

/* clang-format off */
WEFT_KERNEL(blend, (i),
            (WEFT_INOUT(uint32_t, own, i), WEFT_IN(uint32_t, other, WEFT_ALL), WEFT_VALUE(uint32_t, step)),
{
    own[i] = own[i] * 3 + other[WEFT_EXTENT(other, 0) - 1 - i] + step;
})

WEFT_KERNEL(churn, (i), (WEFT_INOUT(uint32_t, own, i), WEFT_VALUE(int32_t, rounds)),
{
    for (int32_t k = 0; k < rounds; k++)
        own[i] = (own[i] ^ own[i] >> 15) * 2246822519U + 1;
})

WEFT_KERNEL(add_up, (i), (WEFT_IN(uint32_t, from, i), WEFT_SUM(uint32_t, sum)), { *sum += from[i]; })
/* clang-format on */

/* Submits mostly tiny kernels, of any length. One step in `rarity` is other work or a wait. */
static void run_program(weft_queue *queue, uint32_t rarity, uint32_t results[CELLS][LENGTH])
{
    weft_buffer cells[CELLS];
    for (int32_t k = 0; k < CELLS; k++)
        cells[k] = weft_buffer_create(ctx, "cell", WEFT_TYPE(uint32_t), weft_shape(LENGTH));
    uint64_t bits = rarity;
    for (uint32_t step = 0; step < LAUNCHES; step++) {
        bits = bits * 6364136223846793005U + 1442695040888963407U;
        const uint32_t own = (uint32_t)(bits >> 56) % CELLS;
        const weft_buffer other = cells[(own + 1 + (bits >> 48) % (CELLS - 1)) % CELLS];
        const weft_box range = weft_shape(1 + (int64_t)((bits >> 36) % LENGTH));
        const weft_event last = blend(queue, range, cells[own], other, step);
        switch ((bits >> 20) % rarity) {
        case 0:
            churn(queue, weft_shape(2), other, 2000);
            break;
        case 1:
            add_up(queue, range, cells[own], part(other, LENGTH - 1, LENGTH));
            break;
        case 2:
            weft_fill(queue, part(other, 0, 7), &step);
            break;
        case 3:
            CHECK_OK(weft_event_wait(last));
            break;
        default:
            break;
        }
    }
    for (int32_t k = 0; k < CELLS; k++)
        CHECK_OK(weft_get(cells[k], results[k]));
}

TEST_OFF_CPU(a_long_run_of_tiny_kernels_keeps_its_order)
{
    static uint32_t got[CELLS][LENGTH], wanted[CELLS][LENGTH];
    for (uint32_t rarity = 16; rarity <= 4096; rarity *= 16) {
        run_program(q, rarity, got);
        run_program(weft_queue_create(ctx, "serial", 0), rarity, wanted);
        CHECK(memcmp(got, wanted, sizeof got) == 0);
    }
}
