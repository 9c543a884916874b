#include "util/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/thread.h"

enum { KEPT_TICKETS = 4096 };

static _Thread_local char message[WF_MESSAGE_SIZE];
static _Thread_local wf_kept_message *innermost;

static struct {
    wf_lock lock;
    uint64_t last;
    char *message[KEPT_TICKETS];
} tickets;

const char *wf_message(void)
{
    return message;
}

void wf_say(const char *format, ...)
{
    char text[WF_MESSAGE_SIZE] = "";
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (wf_kept_message *kept = innermost; kept && !kept->is_saved; kept = kept->outer) {
        memcpy(kept->text, message, strlen(message) + 1);
        kept->is_saved = true;
    }
    memcpy(message, text, strlen(text) + 1);
}

void wf_message_keep(wf_kept_message *kept)
{
    kept->outer = innermost;
    kept->is_saved = false;
    innermost = kept;
}

void wf_message_restore(const wf_kept_message *kept)
{
    innermost = kept->outer;
    if (WF_RARELY(kept->is_saved))
        memcpy(message, kept->text, strlen(kept->text) + 1);
}

void wf_tickets_lock(void)
{
    wf_lock_take(&tickets.lock);
}

void wf_tickets_unlock(void)
{
    wf_lock_drop(&tickets.lock);
}

uint64_t wf_ticket_issue(void)
{
    char *const copy = strdup(message);
    wf_tickets_lock();
    const uint64_t ticket = ++tickets.last;
    char *const oldest = tickets.message[ticket % KEPT_TICKETS];
    tickets.message[ticket % KEPT_TICKETS] = copy;
    wf_tickets_unlock();
    free(oldest);
    return ticket;
}

void wf_ticket_recall(uint64_t ticket)
{
    wf_tickets_lock();
    const bool kept = ticket && ticket <= tickets.last && tickets.last - ticket < KEPT_TICKETS;
    const char *const text = kept ? tickets.message[ticket % KEPT_TICKETS] : NULL;
    wf_say("%s", text   ? text
                 : kept ? "out of host memory, even for the reason"
                        : "the reason is no longer kept");
    wf_tickets_unlock();
}
