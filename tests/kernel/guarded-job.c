/* A job whose kernels need generated code on the CPU. With the argument `right` it checks their
 * results, and with `stray` also that a guard stops a bad index. With `race`, two iterations write
 * one element, which is for ThreadSanitizer to report. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weft.h>

enum { COUNT = 1 << 16 };

WEFT_KERNEL(gather, (i),
            (WEFT_IN(int32_t, at, i), WEFT_IN(int32_t, x, WEFT_ALL), WEFT_OUT(int32_t, y, i),
             WEFT_INOUT(int32_t, count, 0)),
            {
                const __int128 wide = (__int128)x[at[i]] << 70;
                y[i] = (int32_t)(wide / ((__int128)(at[i] + 1) << 70)) + (count[0]++ < 0);
            })

WEFT_KERNEL(scatter, (i), (WEFT_IN(int32_t, at, i), WEFT_INOUT(int32_t, y, WEFT_ALL)),
            { y[at[i]] = (int32_t)i; })

static int32_t indices[COUNT], values[COUNT], results[COUNT], counted;

static weft_buffer wrap(weft_context *ctx, int32_t *memory, int64_t count)
{
    return weft_buffer_wrap(ctx, "wrapped", WEFT_TYPE(int32_t), weft_shape(count), memory);
}

static bool is_right(void)
{
    int32_t right = 0;
    for (int32_t i = 0; i < COUNT; i++)
        right += results[i] == (COUNT - 1 - i) % 100;
    return right == COUNT && counted == COUNT;
}

int main(int argc, char **argv)
{
    const char *const mode = argc > 1 ? argv[1] : "right";
    for (int32_t i = 0; i < COUNT; i++) {
        indices[i] = COUNT - 1 - i;
        values[i] = i % 100 * (i + 1);
    }
    weft_context *const ctx = weft_open(NULL);
    weft_queue *const q = weft_queue_create(ctx, NULL, 0);
    const weft_box all = weft_shape(COUNT);
    const weft_buffer at = wrap(ctx, indices, COUNT), x = wrap(ctx, values, COUNT);
    const weft_buffer y = wrap(ctx, results, COUNT), count = wrap(ctx, &counted, 1);
    gather(q, all, at, x, y, count);
    bool is_well = weft_wait(q) == WEFT_OK && is_right();
    for (int round = 0; round < 3 && strcmp(mode, "stray") == 0; round++) {
        weft_fill(q, at, &(int32_t){COUNT});
        gather(q, all, at, x, y, count);
        is_well &= weft_wait(q) == WEFT_ERR_ACCESS && strstr(weft_error(), "reads x[65536]");
        weft_fill(q, y, &(int32_t){0});
        weft_fill(q, count, &(int32_t){0});
    }
    for (int round = 0; round < 100 && strcmp(mode, "race") == 0; round++) {
        weft_fill(q, at, &(int32_t){0});
        scatter(weft_with(q, (weft_policy){.schedule = WEFT_SCHEDULE_STATIC}), all, at, y);
    }
    if (weft_close(ctx) == WEFT_OK && is_well)
        return EXIT_SUCCESS;
    fprintf(stderr, "the job went wrong; the last message is: %s\n", weft_error());
    return EXIT_FAILURE;
}
