/* What one rank does for a submission on distributed buffers: what it runs, and which boxes it
 * sends and receives. Nothing here communicates. Two ranks list the parcels from one to the other
 * in the same order. */
#ifndef WF_MPI_ITINERARY_H
#define WF_MPI_ITINERARY_H

#include "mpi/sharing.h"

typedef struct {
    uint32_t operand;
    int32_t peer;
    bool is_sent;
    weft_box box; /* in the buffer */
} wf_parcel;

typedef WF_LIST(wf_parcel) wf_parcels;

/* Zero, with `rank` and `ranks` set, is ready for use. Its memory serves one call after another. */
typedef struct {
    int32_t rank, ranks;

    bool is_shared; /* else each rank that `runs` runs all of it */
    bool runs;
    wf_boxes ranges;     /* of a kernel that `runs`: the interior first */
    wf_boxes footprints; /* of all that this rank runs, for each operand */
    wf_parcels before;   /* what is read, from its owners */
    wf_parcels after;    /* what was written, to its owners */

    /* Scratch. */
    wf_sharing sharing;
    wf_boxes everything, others, stale;
    WF_LIST(int32_t) near[WEFT_MAX_RANK];
} wf_itinerary;

void wf_itinerary_free(wf_itinerary *plan);

/* For an examined kernel or whole call. It brings the operands' ledgers up to date, so a failure
 * leaves the rank out of step with the others. */
weft_status wf_itinerary_make(wf_itinerary *plan, weft_call_ *call);

/* neighbours.c. Sets `near` so that every rank whose share touches a block of this rank's is at a
 * place made of their entries. Its cost depends on how many those are, and not on the grid. */
weft_status wf_find_neighbours(wf_itinerary *plan, weft_call_ *call);

#endif
