/* What a rank finds out about its machine when a context opens. */
#ifndef WF_MPI_MACHINE_H
#define WF_MPI_MACHINE_H

#include "mpi/world.h"

/* Collective. Sets the extension's share of the processors, and its position on the machine and
 * in the job. *machine becomes a communicator of this machine's ranks. The caller frees it
 * unless it is still MPI_COMM_NULL. */
weft_status wf_find_place(MPI_Comm comm, weft_extension_ *extension, MPI_Comm *machine);

/* Collective over a machine's ranks. Tells the context which of its GPUs are this rank's. */
weft_status wf_divide_gpus(MPI_Comm machine, weft_context *context);

#endif
