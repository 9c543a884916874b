/* Gives boxes of wrapped memory back to the program. All functions need the graph's lock.
 *
 * A box belongs to the program when the wrapped memory holds its only replica. There must be no
 * other replica, because the program may write the box without telling Weft. Giving a box back
 * takes two passes. The first starts the copies, and the caller waits for them without the lock.
 * The second drops the other replicas. They are not dropped sooner because a copy may fail. */
#ifndef WF_MEMORY_WRAPPED_GIVE_BACK_H
#define WF_MEMORY_WRAPPED_GIVE_BACK_H

#include "memory/memory.h"

/* The state of both passes. The caller sets the first four fields, sets `is_second_pass` between
 * the passes, and frees `awaited`. */
typedef struct {
    wf_memory *memory;
    /* Whether the hold is a map. It is called on the waiting thread, under the graph's lock, and
     * must not be NULL. */
    bool (*is_map)(const void *self, wf_ref hold);
    const void *self;
    bool spares_loans; /* skip what a submission has used since it was last given back */

    bool is_second_pass;
    wf_refs awaited;         /* the nodes that must finish before the second pass */
    weft_status status;      /* fails only for lack of memory, and sets the thread's message */
    const wf_cause *failure; /* the cause of the first copy that failed */
    wf_buffer *to_expand;    /* a list whose last buffer points to itself */
} wf_give_back;

/* Makes one pass over a box, which must not be empty. It skips the parts that an unfinished
 * submission or a map uses. Returns whether nothing is left to do. */
bool wf_give_back_box(wf_give_back *pass, wf_buffer *buffer, const weft_box *box);

/* Makes one such pass over the box of each open loan in the set. */
void wf_give_back_set(wf_give_back *pass, wf_loan_set set);

#endif
