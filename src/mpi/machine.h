/* What a rank finds out about its machine when a context opens. */
#ifndef WF_MPI_MACHINE_H
#define WF_MPI_MACHINE_H

#include "mpi/world.h"

/* Collective. Sets the extension's share of the processors, and its place on the machine and in
 * the job. */
weft_status wf_find_place(MPI_Comm comm, weft_extension_ *extension);

/* Sets `takes_memory_of`. */
weft_status wf_find_gpu_support(wf_world *world);

#endif
