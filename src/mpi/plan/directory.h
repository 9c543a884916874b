/* The coherence directory of a distributed buffer: which copies of its elements are current,
 * between this rank and each peer.
 *
 * Both ranks of a pair record what one has received from the other. They make the same updates
 * in the same order, so they agree on what is stale without exchanging a message. */
#ifndef WF_MPI_PLAN_DIRECTORY_H
#define WF_MPI_PLAN_DIRECTORY_H

#include "mpi/support.h"

typedef struct {
    int64_t key; /* twice the peer's rank, plus 1 if this rank owns the elements */
    wf_boxes current;
} wf_directory_entry;

/* The entries are sorted by key. A zeroed directory is empty. */
typedef WF_LIST(wf_directory_entry) wf_directory;

void wf_directory_free(wf_directory *directory);

/* Records that a copy of the box becomes current. If `is_mine`, that is the peer's copy of this
 * rank's elements, and otherwise this rank's copy of the peer's elements. `stale`, unless it is
 * NULL, gets the boxes that must be transferred. */
weft_status wf_directory_refresh(wf_directory *directory, int32_t peer, bool is_mine,
                                 const weft_box *box, wf_boxes *stale);

/* Marks all copies of the box as stale. Every rank must call this for every box that any rank
 * writes. */
weft_status wf_directory_invalidate(wf_directory *directory, const weft_box *written);

#endif
