#include "text.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct copy {
    struct copy *older;
    weft_kernel_ kernel;
    weft_common_ common, *commons;
    void *state;
    char text[];
} copy;

static copy *newest;
static const weft_kernel_ *chosen;

static void do_nothing(const void *args, const weft_box *box, void *const *lanes)
{
    (void)args, (void)box, (void)lanes;
}

const weft_kernel_ *kernel_with_text(const weft_kernel_ *like, const char *common, const char *body,
                                     uint32_t flags)
{
    static const char trap[] = "if (i < 0) __builtin_trap(); ";
    const size_t body_size = strlen(trap) + strlen(body) + 1;
    const size_t common_size = common ? strlen(common) + 1 : 0;
    copy *const made = calloc(1, sizeof *made + body_size + common_size);
    if (!made)
        return NULL;
    (void)snprintf(made->text, body_size, "%s%s", trap, body);
    made->older = newest;
    made->kernel = *like;
    made->kernel.body = made->text;
    made->kernel.state = &made->state;
    made->kernel.flags = flags;
    for (int isa = 0; isa < WEFT_ISA_COUNT_; isa++)
        made->kernel.loop[isa] = do_nothing;
    if (common) {
        made->common.text = memcpy(made->text + body_size, common, common_size);
        made->commons = &made->common;
        made->kernel.common = &made->commons;
    }
    newest = made;
    return &made->kernel;
}

/* Without a queue, it only notes the kernel. */
static weft_event launch_chosen(weft_queue *queue, const weft_kernel_ *own, const weft_box *range,
                                void *args, const weft_buffer *buffers)
{
    if (queue)
        return weft_launch_kernel(queue, chosen, range, args, buffers);
    chosen = own;
    return (weft_event){0};
}

#define weft_launch_kernel launch_chosen

WEFT_KERNEL(from_text, (i),
            (WEFT_VALUE(int, one), WEFT_IN(int64_t, in, WEFT_ALL, WEFT_ALL),
             WEFT_INOUT(int64_t, out, WEFT_ALL, WEFT_ALL)),
            {})

const weft_kernel_ *kernel_of_text(const char *common, const char *body, uint32_t flags)
{
    from_text(NULL, weft_shape(1), 1, (weft_buffer){0}, (weft_buffer){0});
    return kernel_with_text(chosen, common, body, flags);
}

weft_event launch_text(weft_queue *queue, const weft_kernel_ *kernel, int64_t iterations,
                       weft_buffer in, weft_buffer out)
{
    chosen = kernel;
    return from_text(queue, weft_shape(iterations), 1, in, out);
}
