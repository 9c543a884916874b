/* Helpers for cases that record on `q`. */
#ifndef TESTS_RECORDING_H
#define TESTS_RECORDING_H

#include "fixtures.h"

static inline weft_graph *end_recording(void)
{
    weft_graph *const graph = weft_record_end(q);
    CHECK(graph != NULL);
    return graph;
}

#endif
