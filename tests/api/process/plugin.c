#include "plugin.h"

WEFT_KERNEL(answer, (i), (WEFT_OUT(int32_t, x, i)), { x[i] = 42; })
WEFT_KERNEL(wrong_type, (i), (WEFT_OUT(double, x, i)), { x[i] = 0; })

static int32_t compute(weft_context *context, weft_buffer *left)
{
    int32_t result = 0;
    weft_queue *const queue = weft_queue_create(context, NULL, 0);
    *left = weft_buffer_create(context, "x", WEFT_TYPE(int32_t), weft_shape(1));
    answer(queue, weft_shape(1), *left);
    return weft_get(*left, &result) == WEFT_OK && weft_wait(queue) == WEFT_OK ? result : -1;
}

static void keep_busy(weft_context *context)
{
    const weft_buffer x = weft_buffer_create(context, "x", WEFT_TYPE(char), weft_shape(1 << 16));
    weft_queue *const queue = weft_queue_create(context, NULL, 0);
    for (int k = 0; k < 300; k++)
        weft_fill(queue, x, &(char){1});
}

static const char *misuse(weft_context *context, weft_buffer buffer)
{
    weft_queue *const queue = weft_queue_create(context, NULL, 0);
    wrong_type(queue, weft_shape(1), buffer);
    weft_queue_destroy(queue);
    return weft_error();
}

const plugin_calls plugin = {weft_open, weft_close, compute, keep_busy, misuse};
