/* A small known program for known-programs.sh. The argument is the options of weft_open. */
#include <stdio.h>
#include <time.h>
#include <weft.h>

enum { COUNT = 1 << 18, LINKS = 5, MANY = 5000, NAP_NANOSECONDS = 20000000 };

WEFT_KERNEL(increment, (i), (WEFT_INOUT(int32_t, x, i)), { x[i] += 1; })

static int succeed(const weft_frame *frame)
{
    (void)frame;
    return 0;
}

static int fail(const weft_frame *frame)
{
    (void)frame;
    return 1;
}

static int nap(const weft_frame *frame)
{
    (void)frame;
    return nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
}

static void submit(weft_queue *queue, const char *name, weft_body *body, weft_access access)
{
    const weft_task task = {.name = name, .cpu = body};
    weft_submit(queue, &task, NULL, 0, access);
}

static void submit_odd_names(weft_queue *queue, weft_buffer token)
{
    static const char *const names[] = {
        "a \"quoted\" back\\slash",
        "two\nlines\tand \x01 control",
        "caf\xc3\xa9 \xf0\x9f\xa7\xb5",
        "broken \xff\xfe \xc0\x80 \xed\xa0\x80 \xf4\x90\x80\x80 \xe2\x82",
        "100%s",
    };
    for (size_t k = 0; k < sizeof names / sizeof *names; k++) {
        char short_lived[64];
        snprintf(short_lived, sizeof short_lived, "%s", names[k]);
        submit(queue, short_lived, succeed, weft_read(token));
    }
}

int main(int argc, char **argv)
{
    static int32_t data[COUNT];
    weft_context *const ctx = weft_open(argc > 1 ? argv[1] : NULL);
    weft_queue *const q = weft_queue_create(ctx, NULL, 0);
    weft_queue *const host = weft_queue_create(ctx, "cpu", 0);
    const weft_type type = WEFT_TYPE(int32_t);
    const weft_buffer x = weft_buffer_wrap(ctx, "x \"\xff\n", type, weft_shape(COUNT), data);
    const weft_buffer y = weft_buffer_create(ctx, "y", type, weft_shape(COUNT));
    const weft_buffer token = weft_token_create(ctx, "token");

    submit(host, "before", nap, weft_update(x));
    for (int k = 0; k < LINKS; k++)
        increment(q, weft_shape(COUNT), x);
    submit(host, "after", succeed, weft_read(x));
    weft_fill(q, y, &(int32_t){1});
    weft_copy(q, y, x);
    weft_buffer_release(y);
    const weft_status worked = weft_wait(q);

    submit_odd_names(host, token);
    for (int k = 0; k < MANY; k++)
        submit(host, "many", succeed, weft_read(token));
    submit(host, "failed", fail, weft_write(token));
    const weft_status failed = weft_wait(host);

    if (worked != WEFT_OK || failed != WEFT_ERR_TASK || weft_close(ctx) != WEFT_OK ||
        data[COUNT - 1] != LINKS) {
        fprintf(stderr, "traced: a wrong result; the last error was: %s\n", weft_error());
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
