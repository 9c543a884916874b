/* How the benchmarks stop at a wrong result, and print a figure beside its target. */
#ifndef BENCH_BENCH_H
#define BENCH_BENCH_H

#include <stdbool.h>
#include <stdio.h>
#include <weft.h>

#include "timing.h"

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

static inline void print_heading(const char *title, const char *peer)
{
    printf("\n%-38s %9s %9s %7s   %s\n", title, "Weft", peer, "ratio", "target");
}

/* A target of 0 is none. A miss is only printed. */
static inline void print_row(const char *title, double weft, double peer, double ratio,
                             double target, bool at_most)
{
    printf("%-38s %9.2f %9.2f %7.2f", title, weft, peer, ratio);
    if (target > 0)
        printf("   at %s %.2f: %s", at_most ? "most" : "least", target,
               (at_most ? ratio <= target : ratio >= target) ? "met" : "MISSED");
    printf("\n");
    (void)fflush(stdout);
}

#endif
