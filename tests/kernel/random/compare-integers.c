/* Runs each body as generated code on a device, and compares every result with that of the same
 * text as the host's compiler built it. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "../../compiler/parse/text.h"
#include "integers.h"

/* Most values are near a power of two, or near its negative, since conversions differ there. */
static void fill(int64_t (*in)[INPUTS])
{
    static const int powers[] = {0, 1, 7, 8, 15, 16, 24, 31, 32, 53, 63};
    uint64_t state = 1;
    for (int k = 0; k < ITERATIONS * INPUTS; k++) {
        state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
        const uint64_t power = UINT64_C(1)
                               << powers[(state >> 40) % (sizeof powers / sizeof *powers)];
        const uint64_t near = (state >> 63 ? power : 0 - power) + (state >> 50) % 3 - 1;
        in[k / INPUTS][k % INPUTS] = (int64_t)(state >> 60 & 3 ? near : state ^ state >> 29);
    }
}

static bool agrees(weft_context *context, const integer_body *body)
{
    static int64_t in[ITERATIONS][INPUTS];
    static int64_t got[ITERATIONS][OUTPUTS];
    static int64_t wanted[ITERATIONS][OUTPUTS];
    fill(in);
    memset(got, 0, sizeof got);
    const weft_buffer from =
        weft_buffer_wrap(context, "in", WEFT_TYPE(int64_t), weft_shape(ITERATIONS, INPUTS), in);
    const weft_buffer to =
        weft_buffer_wrap(context, "out", WEFT_TYPE(int64_t), weft_shape(ITERATIONS, OUTPUTS), got);
    const weft_kernel_ *const kernel =
        kernel_of_text(WEFT_QUOTE_(INTEGERS_COMMON), body->text, OWN_FLAGS);
    if (weft_event_wait(launch_text(weft_queue_create(context, NULL, 0), kernel, ITERATIONS, from,
                                    to)) != WEFT_OK ||
        weft_buffer_release(from) != WEFT_OK || weft_buffer_release(to) != WEFT_OK) {
        printf("%s\nin: %s\n", weft_error(), body->text);
        exit(EXIT_FAILURE);
    }
    for (int i = 0; i < ITERATIONS; i++) {
        body->iteration(i, in, wanted);
        for (int k = 0; k < OUTPUTS; k++) {
            if (got[i][k] == wanted[i][k])
                continue;
            printf("out[%d][%d] is %" PRId64 ", not %" PRId64 ", after: %s\n", i, k, got[i][k],
                   wanted[i][k], body->text);
            return false;
        }
    }
    return true;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        (void)fputs("Usage: compare-integers OPTIONS COUNT\n", stderr);
        return EXIT_FAILURE;
    }
    weft_context *const context = weft_open(argv[1]);
    const long count = strtol(argv[2], NULL, 10);
    bool all_agree = count > 0 && integer_bodies[0].text;
    for (long k = 0; k < count && integer_bodies[k].text; k++)
        all_agree &= agrees(context, &integer_bodies[k]);
    return weft_close(context) == WEFT_OK && all_agree ? EXIT_SUCCESS : EXIT_FAILURE;
}
