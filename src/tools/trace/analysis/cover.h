/* A union of intervals of time. */
#ifndef WF_TOOLS_TRACE_ANALYSIS_COVER_H
#define WF_TOOLS_TRACE_ANALYSIS_COVER_H

#include "tools/trace/tables.h"

typedef struct {
    double start, end;
    double before; /* the total length of all earlier intervals */
} wf_interval;

/* A zeroed cover is empty, and the owner frees `at`. Add intervals in any order, close the
 * cover, and then query it. */
typedef WF_ARRAY(wf_interval) wf_cover;

void wf_cover_add(wf_cover *cover, double start, double end);

/* Sorts and merges the intervals, and returns their total length. */
double wf_cover_close(wf_cover *cover);
double wf_cover_within(const wf_cover *cover, double start, double end);

#endif
