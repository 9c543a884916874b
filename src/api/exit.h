/* What a successful exit does with the contexts that are still open. */
#ifndef WF_API_EXIT_H
#define WF_API_EXIT_H

/* Each thread that opens a context calls this. */
void wf_exit_install_handlers(void);

/* For the child of a fork, which is not exiting even if its parent is. */
void wf_exit_reset_after_fork(void);

#endif
