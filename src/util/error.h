/* The calling thread's last failure. Whoever returns a status other than WEFT_OK has set it. */
#ifndef WF_UTIL_ERROR_H
#define WF_UTIL_ERROR_H

#include "util/basics.h"

enum { WF_MESSAGE_SIZE = 4096 };

const char *wf_message(void);

/* The arguments may include wf_message() itself. */
WF_PRINTF(1, 2) void wf_say(const char *format, ...);

/* Sets the message, and gives the status. */
#define wf_fail(status, ...) (wf_say(__VA_ARGS__), (weft_status)(status))
#define wf_invalid(...) wf_fail(WEFT_ERR_INVALID, __VA_ARGS__)
#define wf_no_memory() wf_fail(WEFT_ERR_NO_MEMORY, "out of host memory")

/* Between these two the thread runs others' work, whose failures must not replace its message. */
typedef struct wf_kept_message {
    struct wf_kept_message *outer;
    bool is_saved; /* only when the message is about to change */
    char text[WF_MESSAGE_SIZE];
} wf_kept_message;

void wf_message_keep(wf_kept_message *kept);
void wf_message_restore(const wf_kept_message *kept);

/* A failed handle is a plain value with no release, so it carries a ticket for its message. The
 * process keeps the messages of the latest tickets. */
uint64_t wf_ticket_issue(void);
void wf_ticket_recall(uint64_t ticket);

/* Held across a fork, so that the child finds the tickets unlocked. */
void wf_tickets_lock(void);
void wf_tickets_unlock(void);

#endif
