/* Which GPUs each rank of a machine uses. Ranks may see the same GPUs, different ones or partly the
 * same, and one GPU may have a different ordinal in each. So GPUs are told apart by their UUIDs.
 * Nothing here calls MPI or a driver. */
#ifndef WF_MPI_ASSIGNMENT_H
#define WF_MPI_ASSIGNMENT_H

#include "mpi/support.h"

/* `lists` has the GPUs of one vendor that each rank sees. All ranks that are given the same lists
 * work out the same assignment, and this returns one rank's part of it.
 *
 * Each rank gets a first GPU, so that as few ranks as possible have the same one. Each GPU that is
 * then left over goes to one of the ranks that see it. */
weft_status wf_assign_gpus(const weft_gpu_list_ *lists, int32_t ranks, int32_t rank,
                           weft_gpu_share_ *share);

#endif
