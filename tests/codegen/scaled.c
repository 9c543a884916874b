/* This program is built twice, with two values of FACTOR. It succeeds if its kernel uses its own
 * value. */
#include <stdio.h>
#include <weft.h>

#ifndef FACTOR
#define FACTOR 2
#endif

WEFT_KERNEL(scale, (i), (WEFT_INOUT(int32_t, x, i)), { x[i] *= FACTOR; })

int main(void)
{
    int32_t x = 7;
    weft_context *const ctx = weft_open(NULL);
    scale(weft_queue_create(ctx, NULL, 0), weft_shape(1),
          weft_buffer_wrap(ctx, "x", WEFT_TYPE(int32_t), weft_shape(1), &x));
    if (weft_close(ctx) != WEFT_OK)
        fprintf(stderr, "%s\n", weft_error());
    return x != 7 * FACTOR;
}
