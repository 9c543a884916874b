/* Named ranges for Nsight and rocprof, through NVTX or ROCTx. These need no trace. */
#ifndef WF_TRACE_PROFILER_H
#define WF_TRACE_PROFILER_H

#include <stdbool.h>

/* The first call loads the library of a profiler that has started this process. */
bool wf_profiler_is_attached(void);

/* Ranges nest on each thread. Without a profiler these do nothing. */
void wf_profiler_push(const char *name);
void wf_profiler_pop(void);

#endif
