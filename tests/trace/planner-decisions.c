/* A pipeline, evictions and placements on sim, for known-programs.sh. The argument is the trace's
 * path. */
#include <stdio.h>
#include <weft.h>

enum { COUNT = 1 << 20, ODD_BUFFERS = 6 };

#define ODD_NAME "odd \"}},\n\\ %s \x01"

WEFT_KERNEL(first, (i), (WEFT_OUT(int32_t, y, i), WEFT_IN(int32_t, x, i)), { y[i] = x[i] + 1; })
WEFT_KERNEL(second, (i), (WEFT_OUT(int32_t, y, i), WEFT_IN(int32_t, x, i)), { y[i] = x[i] + 2; })

static int succeed(const weft_frame *frame)
{
    (void)frame;
    return 0;
}

static weft_buffer create(weft_context *ctx, const char *name, int64_t count)
{
    return weft_buffer_create(ctx, name, WEFT_TYPE(int32_t), weft_shape(count));
}

static void run_pipeline(weft_context *ctx, weft_queue *q, int32_t *in, int32_t *out)
{
    const weft_box all = weft_shape(COUNT);
    const weft_buffer x = weft_buffer_wrap(ctx, "in", WEFT_TYPE(int32_t), all, in);
    const weft_buffer z = weft_buffer_wrap(ctx, "out", WEFT_TYPE(int32_t), all, out);
    const weft_buffer y = create(ctx, "between", COUNT);
    first(q, all, y, x);
    second(q, all, z, y);
    weft_event_wait(weft_flush(q, z));
}

int main(int argc, char **argv)
{
    char options[4096];
    snprintf(options, sizeof options, "threads=2,sim=3,sim_bandwidth=8M,device_memory=13M,trace=%s",
             argc > 1 ? argv[1] : "off");
    weft_context *const ctx = weft_open(options);
    weft_queue *const q = weft_queue_create(ctx, "sim:0", 0);
    int32_t *const host = weft_host_alloc(ctx, sizeof *host * 2 * COUNT);
    for (int32_t k = 0; k < COUNT && host; k++)
        host[k] = k;
    run_pipeline(ctx, q, host, host ? host + COUNT : NULL);

    /* Only a small part of each buffer is written, so that writing it back is quick. */
    const weft_task task = {.name = ODD_NAME, .cpu = succeed};
    weft_queue *const other = weft_queue_create(ctx, "sim:1", 0);
    for (int k = 0; k < ODD_BUFFERS; k++) {
        const weft_buffer odd = create(ctx, ODD_NAME, COUNT);
        weft_submit(other, &task, NULL, 0, weft_read(odd));
        weft_fill(other, weft_slice(odd, weft_shape(1)), &(int32_t){1});
        weft_wait(other);
    }

    /* The device has no memory yet, so planning this submission takes a second try. */
    weft_submit(weft_queue_create(ctx, "sim:2+sim:0", 0), &task, NULL, 0,
                weft_read(create(ctx, "small", 1)));

    const bool worked = weft_close(ctx) == WEFT_OK && host && host[2 * COUNT - 1] == COUNT + 2;
    if (!worked)
        fprintf(stderr, "decided: a wrong result; the last error was: %s\n", weft_error());
    weft_host_free(host);
    return worked ? EXIT_SUCCESS : EXIT_FAILURE;
}
