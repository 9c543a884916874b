/* Usage: abnormal-exit WAY
 * Ends with a context open and work in flight. Prints what it sees, and exits with status 42. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weft.h>

enum { COUNT = 10000, STEPS = 200, OWN_STATUS = 42 };

WEFT_KERNEL(step, (i), (WEFT_INOUT(int32_t, x, i)), { x[i] += 1; })

static weft_context *ctx;
static int32_t data[COUNT];
static const char *way = "";

static bool is(const char *name)
{
    return strcmp(way, name) == 0;
}

static void close_and_tell(void)
{
    const weft_status status = weft_close(ctx);
    printf("%s %d\n", weft_status_name(status), status == WEFT_OK ? data[COUNT - 1] : 0);
}

__attribute__((destructor)) static void close_last(void)
{
    if (is("destructor"))
        close_and_tell();
}

static int exit_now(const weft_frame *frame)
{
    (void)frame;
    exit(OWN_STATUS);
}

int main(int argc, char **argv)
{
    static const weft_task leave = {.name = "leave", .cpu = exit_now};
    setvbuf(stdout, NULL, _IONBF, 0); /* a sanitizer's malloc may be locked in the child */
    way = argc == 2 ? argv[1] : "";
    if (is("atexit-first"))
        atexit(close_and_tell);
    ctx = weft_open(NULL);
    weft_queue *const queue = weft_queue_create(ctx, NULL, 0);
    const weft_buffer x = weft_buffer_wrap(ctx, "x", WEFT_TYPE(int32_t), weft_shape(COUNT), data);
    for (int k = 0; k < STEPS; k++)
        if (step(queue, weft_shape(COUNT), x).status != WEFT_OK)
            return fprintf(stderr, "%s\n", weft_error()), EXIT_FAILURE;
    if (is("atexit") || is("in-a-task") || is("in-a-child"))
        atexit(close_and_tell);
    if (is("in-a-task"))
        for (weft_submit(queue, &leave, NULL, 0, weft_read(x));;)
            pause();
    int status = 0;
    if (is("in-a-child") && fork() != 0)
        return wait(&status) > 0 && WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE;
    return OWN_STATUS;
}
