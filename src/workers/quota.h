/* The limit that control groups, of version 1 or 2, put on the process's CPU time. */
#ifndef WF_WORKERS_QUOTA_H
#define WF_WORKERS_QUOTA_H

#include "util/basics.h"

/* The tightest quota of its group and of those above, in processors, rounded up. INT32_MAX for
 * none. `root` goes before every path: "" but in tests. */
int64_t wf_cpu_quota(const char *root);

#endif
