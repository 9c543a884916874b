/* The message of the calling thread's last failure. A function that returns a status other than
 * WEFT_OK must have set this message. */
#ifndef WF_UTIL_ERROR_H
#define WF_UTIL_ERROR_H

#include "util/basics.h"

enum { WF_MESSAGE_SIZE = 4096 };

const char *wf_message(void);

/* Sets the message. The arguments may include wf_message() itself. Control characters and bytes
 * that are not UTF-8 are written as \xNN. Put a user's text in quotes, as '%s': only there are line
 * breaks and tabs escaped too. */
WF_PRINTF(1, 2) void wf_set_message(const char *format, ...);

/* Sets the message, and evaluates to the status. */
#define wf_fail(status, ...) (wf_set_message(__VA_ARGS__), (weft_status)(status))
#define wf_invalid(...) wf_fail(WEFT_ERR_INVALID, __VA_ARGS__)
#define wf_no_memory() wf_fail(WEFT_ERR_NO_MEMORY, "out of host memory")

/* wf_message_restore gives the thread the message that it had at wf_message_keep. Use the pair
 * around work whose failures must not replace that message, such as another thread's work. */
typedef struct wf_kept_message {
    struct wf_kept_message *outer;
    bool is_saved; /* the text is copied only when the message is about to change */
    char text[WF_MESSAGE_SIZE];
} wf_kept_message;

void wf_message_keep(wf_kept_message *kept);
void wf_message_restore(const wf_kept_message *kept);

/* A failed handle is a plain value that is never released, so it cannot own its message. It carries
 * a ticket instead. The first function saves the thread's message and returns a ticket, and the
 * second sets the message from a ticket. The process keeps only the messages of the latest
 * tickets. */
uint64_t wf_message_save(void);
void wf_message_recall(uint64_t ticket);

/* This lock is held across a fork, so that the child never inherits it from another thread. */
void wf_saved_messages_lock(void);
void wf_saved_messages_unlock(void);

#endif
