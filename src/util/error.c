#include "util/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/thread.h"
#include "util/utf8.h"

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

/* How many bytes of the message come from the part of the format that ends at `end`. */
WF_PRINTF(1, 0) static size_t length_up_to(const char *format, const char *end, va_list arguments)
{
    char start[WF_MESSAGE_SIZE] = "";
    (void)snprintf(start, sizeof start, "%.*s", (int)(end - format), format);
    va_list copy;
    va_copy(copy, arguments);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral" /* the compiler has checked all of `format`   \
                                                      */
    const int length = vsnprintf(NULL, 0, start, copy);
#pragma GCC diagnostic pop
    va_end(copy);
    return length < 0 ? 0 : (size_t)length;
}

/* Formats a message and escapes what is not printable. Line breaks and tabs are kept, because a
 * compiler's log needs them, except inside a quoted name. */
WF_PRINTF(2, 0) static void format_escaped(char *text, const char *format, va_list arguments)
{
    char raw[WF_MESSAGE_SIZE] = "";
    bool is_in_name[WF_MESSAGE_SIZE] = {false};
    for (const char *quote = format; (quote = strstr(quote, "'%s'")); quote += strlen("'%s'")) {
        const size_t end = length_up_to(format, quote + strlen("'%s"), arguments);
        for (size_t k = length_up_to(format, quote, arguments); k < end && k < sizeof raw; k++)
            is_in_name[k] = true;
    }
    (void)vsnprintf(raw, sizeof raw, format, arguments);

    const size_t length = strlen(raw);
    const char *const last = text + WF_MESSAGE_SIZE - sizeof "\\x00";
    for (size_t k = 0; k < length && text <= last;) {
        const bool is_layout = (raw[k] == '\n' || raw[k] == '\t') && !is_in_name[k];
        const size_t printable = is_layout ? 1 : wf_utf8_printable_length(raw + k, length - k);
        if (printable)
            text = mempcpy(text, raw + k, printable);
        else
            text += snprintf(text, sizeof "\\x00", "\\x%02x", (unsigned char)raw[k]);
        k += printable ? printable : 1;
    }
    *text = '\0';
}

void wf_set_message(const char *format, ...)
{
    char text[WF_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    format_escaped(text, format, arguments);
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
    if (WF_UNLIKELY(kept->is_saved))
        memcpy(message, kept->text, strlen(kept->text) + 1);
}

void wf_saved_messages_lock(void)
{
    wf_lock_take(&tickets.lock);
}

void wf_saved_messages_unlock(void)
{
    wf_lock_drop(&tickets.lock);
}

uint64_t wf_message_save(void)
{
    char *const copy = strdup(message);
    wf_saved_messages_lock();
    const uint64_t ticket = ++tickets.last;
    char *const oldest = tickets.message[ticket % KEPT_TICKETS];
    tickets.message[ticket % KEPT_TICKETS] = copy;
    wf_saved_messages_unlock();
    free(oldest);
    return ticket;
}

void wf_message_recall(uint64_t ticket)
{
    wf_saved_messages_lock();
    const bool kept = ticket && ticket <= tickets.last && tickets.last - ticket < KEPT_TICKETS;
    const char *const text = kept ? tickets.message[ticket % KEPT_TICKETS] : NULL;
    wf_set_message("%s", text   ? text
                         : kept ? "out of host memory, even for the reason"
                                : "the reason is no longer kept");
    wf_saved_messages_unlock();
}
