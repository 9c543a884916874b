/* A union of intervals of time. */
#ifndef WF_TOOLS_TRACE_COVER_H
#define WF_TOOLS_TRACE_COVER_H

#include "tools/trace/tables.h"

typedef struct {
    double start, end;
    double before; /* the length of all earlier ones */
} wf_interval;

/* Zero is empty; free `at`. Add in any order, close, and then ask. */
typedef WF_ARRAY(wf_interval) wf_cover;

void wf_cover_add(wf_cover *cover, double start, double end);

/* Returns its length. */
double wf_cover_close(wf_cover *cover);
double wf_cover_within(const wf_cover *cover, double start, double end);

#endif
