#include "util/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool reserve(wf_text *text, size_t more)
{
    if (text->failed || text->length + more < text->capacity)
        return !text->failed;
    const size_t capacity = 2 * (text->length + more) + 256;
    char *const data = realloc(text->data, capacity);
    if (!data) {
        text->failed = true;
        return false;
    }
    text->data = data;
    text->capacity = capacity;
    return true;
}

void wf_text_append(wf_text *text, const char *bytes, size_t count)
{
    if (!reserve(text, count))
        return;
    memcpy(text->data + text->length, bytes, count);
    text->length += count;
    text->data[text->length] = '\0';
}

void wf_text_add(wf_text *text, const char *string)
{
    wf_text_append(text, string, strlen(string));
}

void wf_text_format(wf_text *text, const char *format, ...)
{
    for (size_t wanted = 128; reserve(text, wanted);) {
        const size_t room = text->capacity - text->length;
        va_list arguments;
        va_start(arguments, format);
        const int length = vsnprintf(text->data + text->length, room, format, arguments);
        va_end(arguments);
        text->failed = length < 0;
        wanted = (size_t)length;
        if (wanted < room) {
            text->length += wanted;
            return;
        }
    }
}

void wf_text_free(wf_text *text)
{
    free(text->data);
    *text = (wf_text){0};
}
