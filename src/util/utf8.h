/* Validates UTF-8. The C library's mbrlen would not do, because it depends on the program's
 * locale. */
#ifndef WF_UTIL_UTF8_H
#define WF_UTIL_UTF8_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The length of the well-formed sequence that starts `text`, of which `left` bytes can be read; or
 * 0 if there is none. */
static inline size_t wf_utf8_length(const char *text, size_t left)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *const at = (const unsigned char *)text;
    if (*at < 0x80)
        return 1;
    const size_t length = 2U + (*at >= 0xe0) + (*at >= 0xf0);
    if (*at < 0xc2 || *at > 0xf4 || length > left)
        return 0;
    uint32_t point = *at & (0x7fU >> length);
    for (size_t k = 1; k < length; k++) {
        if ((at[k] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (at[k] & 0x3fU);
    }
    const bool surrogate = point >= 0xd800 && point <= 0xdfff;
    return point < smallest[length] || point > 0x10ffff || surrogate ? 0 : length;
}

/* As wf_utf8_length, but also 0 for a control character, which could steer a terminal. */
static inline size_t wf_utf8_printable_length(const char *text, size_t left)
{
    const unsigned char *const at = (const unsigned char *)text;
    const size_t length = wf_utf8_length(text, left);
    const bool is_control =
        *at < ' ' || *at == 0x7f || (length == 2 && *at == 0xc2 && at[1] < 0xa0);
    return is_control ? 0 : length;
}

#endif
