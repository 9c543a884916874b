/* What the examples share: reading the command line, the clock, and closing the context. */
#ifndef EXAMPLES_COMMON_H
#define EXAMPLES_COMMON_H

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <weft.h>

enum { EXIT_USAGE = 2 };

/* Opens a context, which consumes the --weft-NAME=VALUE arguments. Prints the usage and exits for
 * --help, or if more than `most` other arguments remain. */
static inline weft_context *start(int *argc, char **argv, int most, const char *usage)
{
    weft_context *const ctx = weft_open_with_arguments(NULL, argc, argv);
    const bool wants_help = *argc > 1 && strcmp(argv[1], "--help") == 0;
    if (ctx && !wants_help && *argc <= most + 1)
        return ctx;
    if (ctx)
        (void)fprintf(wants_help ? stdout : stderr,
                      "%sWeft's options can be given too, as in --weft-device=cpu.\n", usage);
    else
        (void)fprintf(stderr, "%s\n", weft_error());
    exit(ctx && wants_help ? EXIT_SUCCESS : EXIT_USAGE);
}

/* Returns the nth argument as a number, or `otherwise` if there are fewer arguments. Exits unless
 * the argument is a number from `least` to `most`. */
static inline int64_t number(int argc, char **argv, int nth, int64_t otherwise, int64_t least,
                             int64_t most)
{
    char *end = NULL;
    const int64_t value = nth < argc ? strtoll(argv[nth], &end, 10) : otherwise;
    if (!end || (!*end && end != argv[nth] && value >= least && value <= most))
        return value;
    (void)fprintf(stderr,
                  "'%s' is not a whole number from %" PRId64 " to %" PRId64 "; see --help\n",
                  argv[nth], least, most);
    exit(EXIT_USAGE);
}

static inline double seconds_now(void)
{
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Returns the value of a buffer of one double. After a failure it returns NaN, and weft_close
 * reports the cause. */
static inline double value_of(weft_buffer scalar)
{
    double value = NAN;
    return weft_get(scalar, &value) == WEFT_OK ? value : NAN;
}

/* Closes the context, and returns the program's exit status. */
static inline int finish(weft_context *ctx, bool is_right)
{
    const bool worked = weft_close(ctx) == WEFT_OK;
    if (!worked || !is_right)
        (void)fprintf(stderr, "%s\n", worked ? "The result is wrong." : weft_error());
    return worked && is_right ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* Ends a program whose last call was refused. An earlier failure may be the cause, so `finish` gets
 * to report too. */
static inline int give_up(weft_context *ctx)
{
    (void)fprintf(stderr, "%s\n", weft_error());
    (void)finish(ctx, true);
    return EXIT_FAILURE;
}

#endif
