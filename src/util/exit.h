/* Registers Weft's exit handler. It must run before the handlers of a GPU's driver, but the driver
 * is loaded long after the first context opens. Handlers run newest first, so wf_exit_handler_renew
 * registers Weft's again after a driver is loaded. */
#ifndef WF_UTIL_EXIT_H
#define WF_UTIL_EXIT_H

/* The handler runs on the thread that calls exit, and gets the exit status. It may be called
 * several times. */
typedef void wf_exit_handler(int status, void *unused);

void wf_exit_handler_set(wf_exit_handler *handler);
void wf_exit_handler_renew(void);

#endif
