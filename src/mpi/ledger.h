/* Which copies of a distributed buffer's elements are current, between this rank and each peer.
 *
 * Two ranks each keep the account of what one has from the other. They make the same entries in the
 * same order, so they agree on what is stale without a word. */
#ifndef WF_MPI_LEDGER_H
#define WF_MPI_LEDGER_H

#include "mpi/support.h"

typedef struct {
    int64_t key; /* the peer, and whose elements they are */
    wf_boxes current;
} wf_account;

/* By rising key. Zero is empty. */
typedef WF_LIST(wf_account) wf_ledger;

void wf_ledger_free(wf_ledger *ledger);

/* Makes the copy of a box current: the peer's of this rank's elements if `is_mine`, else the other
 * way round. Sets `stale`, unless it is NULL, to what must travel for that. */
weft_status wf_ledger_refresh(wf_ledger *ledger, int32_t peer, bool is_mine, const weft_box *box,
                              wf_boxes *stale);

/* On every rank, for every box that any rank writes. */
weft_status wf_ledger_outdate(wf_ledger *ledger, const weft_box *written);

#endif
