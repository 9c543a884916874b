/* Which processors the process was given. */
#ifndef WF_WORKERS_MASK_H
#define WF_WORKERS_MASK_H

#include "util/cpus.h"

/* Not just the calling thread's mask, which an OpenMP runtime may have narrowed or moved. */
wf_cpus wf_find_process_cpus(void);

#endif
