/* The ring of records that represents loan sets. loans.h explains the design. */
#ifndef WF_MEMORY_WRAPPED_LOAN_RING_H
#define WF_MEMORY_WRAPPED_LOAN_RING_H

#include "memory/memory.h"

enum { WF_LOAN_RECORDS = 1 << 16, WF_EVENT_BUCKETS = 1 << 12 };

typedef struct {
    union {
        struct {
            wf_loan_set parts[2];
            wf_ref event;            /* these two are used only in the set of a submission */
            wf_loan_set same_bucket; /* the set of the previous event in the same hash bucket */
        };
        weft_buffer slice; /* the box, if the record is a loan */
    };
    bool is_loan; /* a loan that has ended becomes an empty union */
    bool starts_submission;
    bool is_visited;
} wf_loan_record;

struct wf_loan_ring {
    wf_loan_set oldest, next;             /* the ring holds the records numbered [oldest, next) */
    wf_loan_set current;                  /* the set of the submission that is being planned */
    wf_loan_set events[WF_EVENT_BUCKETS]; /* the set of the newest event in each bucket */
    wf_loan_record records[WF_LOAN_RECORDS];
    wf_loan_set walk[WF_LOAN_RECORDS]; /* scratch space of wf_loans_visit */
};

/* Returns NULL for the empty set, and for a set that has left the ring. */
static inline wf_loan_record *wf_loan_record_of(const wf_loans *loans, wf_loan_set set)
{
    return set >= loans->ring->oldest ? &loans->ring->records[set % WF_LOAN_RECORDS] : NULL;
}

/* This may return false for a set whose loans have all ended, until a visit finds that out. */
static inline bool wf_loan_set_is_empty(const wf_loans *loans, wf_loan_set set)
{
    const wf_loan_record *const record = wf_loan_record_of(loans, set);
    if (!record)
        return !set || !loans->overdue;
    return !record->is_loan && !record->parts[0] && !record->parts[1];
}

/* Returns the loan's buffer and sets *box. Returns NULL if the buffer has been released, or if
 * waits no longer give it back. */
wf_buffer *wf_loan_resolve(const wf_loans *loans, const wf_loan_record *loan, weft_box *box);

void wf_loans_clear_overdue(wf_buffer *buffer);

#endif
