/* The limit that control groups, of version 1 or 2, put on the process's CPU time. */
#ifndef WF_WORKERS_QUOTA_H
#define WF_WORKERS_QUOTA_H

#include "util/basics.h"

/* Returns the smallest quota of the process's group and its ancestors, in processors, rounded up,
 * or INT32_MAX if there is none. `root` is put before every path, and is "" except in tests. */
int64_t wf_cpu_quota(const char *root);

#endif
