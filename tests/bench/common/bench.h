/* What the benchmarks share: the clock, checks, and the lines that run.py reads. */
#ifndef BENCH_BENCH_H
#define BENCH_BENCH_H

#include <stdbool.h>
#include <stdio.h>
#include <weft.h>

#include "timing.h"

enum { MOST_ROUNDS = 99 };

#define NO_TARGET 0.0
/* The target for taking at most `times` times as long as the peer. */
#define WITHIN(times) (1.0 / (times))

static inline void require(bool holds, const char *complaint)
{
    if (!holds) {
        (void)fprintf(stderr, "benchmark: %s\n", complaint);
        exit(EXIT_FAILURE);
    }
}

static inline void succeed(weft_status status)
{
    require(status == WEFT_OK, weft_error());
}

/* How many samples of each contender to take: BENCH_ROUNDS, if that is set. */
static inline int rounds_or(int usual)
{
    const char *const text = getenv("BENCH_ROUNDS");
    const long rounds = text ? strtol(text, NULL, 10) : usual;
    require(rounds >= 1 && rounds <= MOST_ROUNDS, "BENCH_ROUNDS is not from 1 to 99");
    return (int)rounds;
}

static inline void report_row(const char *kind, const char *work, const char *unit, double weft,
                              const char *peer, double theirs, double target)
{
    printf("%s\t%s\t%s\t%.6g\t%s\t%.6g\t%.9g\n", kind, work, unit, weft, peer, theirs, target);
    (void)fflush(stdout);
}

/* Reports a figure for which less is better. The lead is the peer's figure divided by Weft's, and
 * `target` is the smallest lead that is accepted. */
static inline void report_cost(const char *work, const char *unit, double weft, const char *peer,
                               double theirs, double target)
{
    report_row("cost", work, unit, weft, peer, theirs, target);
}

/* Reports a figure for which more is better. The lead is Weft's figure divided by the peer's. */
static inline void report_rate(const char *work, const char *unit, double weft, const char *peer,
                               double theirs, double target)
{
    report_row("rate", work, unit, weft, peer, theirs, target);
}

/* Reports a figure that has no peer, and that should stay under a limit. */
static inline void report_amount(const char *work, const char *unit, double weft, double limit)
{
    report_row("amount", work, unit, weft, "", 0, limit);
}

static inline void leave_out(const char *work, const char *reason)
{
    printf("left out\t%s\t%s\n", work, reason);
    (void)fflush(stdout);
}

#endif
