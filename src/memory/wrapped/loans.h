/* Tracks which boxes of wrapped memory a wait must give back to the program. All functions need the
 * graph's lock.
 *
 * A loan is a box of wrapped host memory that a submission has used. The loan is open until a wait
 * gives the box back. A loan set holds the loans of a submission and those of all the work that it
 * follows. The graph cannot supply this set, because it forgets a node as soon as the node has
 * finished.
 *
 * A set is named by the number of a record in a ring. A record is either one loan or the union of
 * two sets. So sets share their parts, and a submission costs a few records however much work it
 * follows.
 *
 * The ring bounds the memory of a program that never waits. An open loan that leaves the ring
 * becomes overdue, and its buffer remembers that. A set that has left the ring stands for all
 * overdue loans. So a set may come to hold more than it did, but it never loses a loan that is
 * still open.
 *
 * Nothing is recorded while wrapped memory cannot have a second replica, as in a program that uses
 * only the CPU. */
#ifndef WF_MEMORY_WRAPPED_LOANS_H
#define WF_MEMORY_WRAPPED_LOANS_H

#include "memory/buffer.h"

struct wf_use;
typedef struct wf_loan_ring wf_loan_ring;

/* A context's loans. It starts zeroed. */
typedef struct {
    bool is_recording;
    bool has_device_queue;
    uint32_t lender_count; /* buffers with `lends` set */
    /* How many of those are column-major; readable without the lock. */
    _Atomic uint32_t column_major_count;
    wf_buffer *overdue; /* the list of buffers that have overdue loans */
    wf_loan_ring *ring; /* NULL until it is needed */
} wf_loans;

/* A queue's loans. It starts zeroed. */
typedef struct {
    wf_loan_set all;      /* the loans of all its submissions so far */
    wf_loan_set followed; /* the loans of the work that each new submission follows */
    wf_loan_set newest;   /* the last set that was added to `all` */
} wf_queue_loans;

/* A set that stands for all overdue loans. */
enum { WF_OVERDUE_LOANS = 1 };

void wf_loans_free(wf_loans *loans);

/* ---- Buffers and queues */

/* Call this for each new buffer. It sets `lends` if the buffer wraps writable host memory. */
weft_status wf_loans_add_buffer(wf_loans *loans, wf_buffer *buffer);

/* From now on no wait gives the buffer back. This may be called for any kind of buffer. */
void wf_loans_remove_buffer(wf_loans *loans, wf_buffer *buffer);

/* Call this before the first use of a queue that has a device other than the host. */
weft_status wf_loans_expect_devices(wf_loans *loans);

/* Makes all of a buffer overdue, because work that was not recorded may have used it. */
void wf_loans_assume_lent(wf_loans *loans, wf_buffer *buffer);

/* ---- Recording a submission. Call these in this order, with no unlock in between, and only while
 * `is_recording` is set. None of them can fail. */

void wf_loans_begin(wf_loans *loans, const wf_queue_loans *queue);
void wf_loans_follow(wf_loans *loans, wf_ref event);
void wf_loans_note(wf_loans *loans, wf_queue_loans *queue, const struct wf_use *uses, size_t count);
void wf_loans_end(wf_loans *loans, wf_queue_loans *queue, wf_ref event, bool is_followed);

/* Sets the fragment's loan sets to zero if they hold no open loan. Call it between submissions. */
void wf_loans_forget_empty(const wf_loans *loans, wf_fragment *fragment);

/* Gives each fragment in the box the loans of all of them. Call it before a put or a map writes the
 * box, which coalesces the fragments, and only while `is_recording` is set. */
void wf_loans_share(wf_loans *loans, wf_buffer *buffer, const weft_box *box);

/* ---- Sets */

/* These two return zero if the set is known to be empty. */
wf_loan_set wf_loans_of_queue(const wf_loans *loans, wf_queue_loans *queue);
wf_loan_set wf_loans_of_event(const wf_loans *loans, wf_ref event);

wf_loan_set wf_loans_unite(wf_loans *loans, wf_loan_set a, wf_loan_set b);

/* Returns whether the loan has ended. It is called on the thread that calls wf_loans_visit, under
 * the graph's lock, and must not add records. */
typedef bool wf_loan_visitor(void *self, wf_buffer *buffer, const weft_box *box);

/* Visits each open loan of the set. It allocates nothing. */
void wf_loans_visit(wf_loans *loans, wf_loan_set set, wf_loan_visitor *visit, void *self);

#endif
