/* A job for the tests of weft-compile. It insists on a GPU, and needs each kind of generated
 * source. Its argument is the number of rows. */
#include <stdio.h>
#include <stdlib.h>
#include <weft.h>

enum { COLUMNS = 4, REPLAYS = 4 };

WEFT_KERNEL(number, (i, j), (WEFT_INOUT(int32_t, a, i, j)), { a[i][j] += (int32_t)(j - i); })

WEFT_KERNEL(take_last, (i), (WEFT_IN(int32_t, a, i, 3), WEFT_OUT(int32_t, x, i)),
            { x[i] = a[i][3]; })

WEFT_KERNEL(raise_by_one, (i), (WEFT_INOUT(int32_t, x, i)), { x[i] += 1; })

WEFT_KERNEL(find_most, (i), (WEFT_IN(int32_t, x, i), WEFT_MAX(int32_t, most)),
            { *most = x[i] > *most ? x[i] : *most; })

int main(int argc, char **argv)
{
    const int64_t rows = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    weft_context *const ctx = weft_open(NULL);
    weft_queue *const q = weft_queue_create(ctx, "gpu", 0);
    const weft_buffer a =
        weft_buffer_create(ctx, "a", WEFT_TYPE(int32_t), weft_shape(rows, COLUMNS));
    const weft_buffer x = weft_buffer_create(ctx, "x", WEFT_TYPE(int32_t), weft_shape(rows));
    const weft_buffer most = weft_buffer_create(ctx, "most", WEFT_TYPE(int32_t), weft_shape(1));
    weft_buffer_set_layout(a, NULL, (const int32_t[]){1, 0});
    weft_fill(q, a, &(int32_t){100});
    number(q, weft_shape(rows, COLUMNS), a);
    take_last(weft_with(q, (weft_policy){.threads = 128, .min_blocks = 6}), weft_shape(rows), a, x);
    weft_inclusive_scan(q, x, x, WEFT_MINIMUM);

    weft_record_begin(q);
    raise_by_one(q, weft_shape(rows), x);
    raise_by_one(q, weft_shape(rows), x);
    find_most(q, weft_shape(rows), x, most);
    weft_graph *const graph = weft_record_end(q);
    for (int k = 0; k < REPLAYS; k++)
        weft_replay(q, graph);

    int32_t got = 0;
    weft_get(most, &got);
    if (weft_close(ctx) != WEFT_OK)
        fprintf(stderr, "%s\n", weft_error());
    return got == 103 + 2 * REPLAYS ? EXIT_SUCCESS : EXIT_FAILURE;
}
