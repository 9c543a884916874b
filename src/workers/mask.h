/* Finds the process's CPU affinity mask. */
#ifndef WF_WORKERS_MASK_H
#define WF_WORKERS_MASK_H

#include "util/cpus.h"

/* The result may be larger than the calling thread's mask, which an OpenMP runtime may have
 * narrowed or moved. */
wf_cpus wf_find_process_cpus(void);

#endif
