/* A program for drivers.sh. It does this twice: opens a context, replays two kernels and a fill on
 * the default device, and prints that device's name. */
#include <stdio.h>
#include <stdlib.h>
#include <weft.h>

enum { COUNT = 64 };

/* NVIDIA's assembler may lose this negation unless its optimisation is off. */
WEFT_KERNEL(raise_to_negated, (i), (WEFT_IN(int32_t, x, i), WEFT_INOUT(int32_t, y, i)),
            { y[i] = -x[i] > y[i] ? -x[i] : y[i]; })

WEFT_KERNEL(shift, (i), (WEFT_IN(int32_t, y, i + 1), WEFT_OUT(int32_t, x, i)), { x[i] = y[i + 1]; })

static weft_status run(void)
{
    weft_context *const ctx = weft_open(NULL);
    weft_queue *const q = weft_queue_create(ctx, NULL, 0);
    const weft_buffer x = weft_buffer_create(ctx, "x", WEFT_TYPE(int32_t), weft_shape(COUNT));
    const weft_buffer y = weft_buffer_create(ctx, "y", WEFT_TYPE(int32_t), weft_shape(COUNT));
    weft_record_begin(q);
    weft_fill(q, x, &(int32_t){0});
    raise_to_negated(q, weft_shape(COUNT), x, y);
    shift(q, weft_shape(COUNT - 1), y, x);
    weft_graph *const graph = weft_record_end(q);
    for (int32_t k = 0; k < 3; k++)
        weft_replay(q, graph);
    if (q)
        puts(weft_queue_device(q));
    return q ? weft_close(ctx) : (weft_close(ctx), WEFT_ERR_NO_DEVICE);
}

int main(void)
{
    for (int32_t round = 0; round < 2; round++) {
        if (run() != WEFT_OK) {
            fprintf(stderr, "%s\n", weft_error());
            return EXIT_FAILURE;
        }
    }
    return EXIT_SUCCESS;
}
