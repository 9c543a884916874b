/* Usage: overlapping-spans FILE
 *
 * Gives the trace's writer two difficult inputs. A GPU may report operations of one stream whose
 * times overlap. A program with many open maps has more holds at once than the usual rows can show.
 */
#include <stdlib.h>

#include "trace/trace.h"
#include "util/clock.h"

enum { HOLDS_AT_ONCE = 200, ROUNDS = 2 };

static int64_t next_tick(void)
{
    const int64_t start = wf_now();
    while (wf_now() == start)
        continue;
    return wf_now();
}

int main(int argc, char **argv)
{
    static const int64_t microseconds[][2] = {{0, 10}, {8, 15}, {11, 14}, {15, 20}, {30, 29}};
    wf_trace *trace = NULL;
    if (argc != 2 || wf_trace_open(argv[1], -1, &trace) != WEFT_OK)
        return EXIT_FAILURE;
    wf_trace_row *const row = wf_trace_add_row(trace, "cuda:0 compute 0");
    const int64_t origin = wf_now();
    for (size_t k = 0; row && k < WF_COUNT(microseconds); k++)
        wf_trace_record(row, &(wf_span){.name = "tiny",
                                        .category = "kernel",
                                        .start = origin + microseconds[k][0] * WF_MICROSECOND,
                                        .end = origin + microseconds[k][1] * WF_MICROSECOND});
    for (int32_t round = 0; round < ROUNDS; round++) {
        int64_t starts[HOLDS_AT_ONCE];
        for (int32_t k = 0; k < HOLDS_AT_ONCE; k++)
            starts[k] = next_tick();
        next_tick();
        for (int32_t k = 0; k < HOLDS_AT_ONCE; k++)
            wf_trace_held(trace, 0, starts[k], false);
    }
    return wf_trace_close(trace) == WEFT_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
