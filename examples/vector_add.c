/* The smallest Weft program: one kernel on wrapped arrays, on whatever device WEFT_DEVICE names. */
#include <stdio.h>
#include <stdlib.h>
#include <weft.h>

enum { COUNT = 1000000 };

/* clang-format off */
WEFT_KERNEL(add, (i), (WEFT_OUT(int32_t, c, i), WEFT_IN(int32_t, a, i), WEFT_IN(int32_t, b, i)),
{
    c[i] = a[i] + b[i];
})
/* clang-format on */

int main(void)
{
    static int32_t a[COUNT], b[COUNT], c[COUNT];
    for (int32_t i = 0; i < COUNT; i++) {
        a[i] = i;
        b[i] = 2 * i;
    }

    weft_context *const ctx = weft_open(NULL);
    weft_queue *const q = weft_queue_create(ctx, NULL, 0);
    const weft_box all = weft_shape(COUNT);
    add(q, all, weft_buffer_wrap(ctx, "c", WEFT_TYPE(int32_t), all, c),
        weft_buffer_wrap(ctx, "a", WEFT_TYPE(int32_t), all, a),
        weft_buffer_wrap(ctx, "b", WEFT_TYPE(int32_t), all, b));

    /* weft_close waits, writes c back, and returns the first failure of any call above. */
    if (weft_close(ctx) != WEFT_OK) {
        (void)fprintf(stderr, "vector_add: %s\n", weft_error());
        return EXIT_FAILURE;
    }
    int32_t right = 0;
    for (int32_t i = 0; i < COUNT; i++)
        right += c[i] == 3 * i;
    printf("%d of %d sums are right\n", right, COUNT);
    return right == COUNT ? EXIT_SUCCESS : EXIT_FAILURE;
}
