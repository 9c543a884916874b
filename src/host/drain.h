/* The drain: finishes a context's pending work when the process exits, and names the work that is
 * lost. All of it runs on the exiting thread. */
#ifndef WF_HOST_DRAIN_H
#define WF_HOST_DRAIN_H

#include "plan/planner.h"

/* It stays zeroed until the process exits. */
typedef struct {
    bool has_begun;
    bool has_polled;       /* the devices have been asked what they have finished */
    bool has_stalled;      /* a wait has run out of the option `exit_wait`, and is not repeated */
    uint64_t last_awaited; /* the serial number of the newest node that the exit waits for */
    uint64_t failures;     /* the context's count of failures when the drain began */
} wf_drain;

/* Holds back the work that needs wrapped memory, since that memory may be gone. It takes no lock,
 * and may be called again. */
void wf_drain_begin(wf_planner *planner, wf_drain *drain);

/* Whether a CUDA or HIP device is open. */
bool wf_drain_needs_driver(const wf_planner *planner);

/* Under the lock. The first makes the exit wait for all nodes so far. The second extends the wait
 * to the nodes of a list, and returns whether that added any. */
void wf_drain_add_all(wf_planner *planner, wf_drain *drain);
bool wf_drain_add(wf_planner *planner, wf_drain *drain, wf_refs *nodes);

/* Waits for those nodes that can finish. Returns false once none has made progress for `patience`
 * nanoseconds. It increments *heartbeat at least every few milliseconds. */
bool wf_drain_wait(wf_planner *planner, wf_drain *drain, int64_t patience,
                   _Atomic uint64_t *heartbeat);

/* Prints the unfinished work on stderr, and returns whether there is any. */
bool wf_drain_report(wf_planner *planner, const wf_drain *drain);

/* Prints one line on stderr. It does not use the stream's lock, which a stuck task may hold. */
WF_PRINTF(2, 3) void wf_drain_print(const wf_planner *planner, const char *format, ...);

#endif
