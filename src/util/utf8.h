/* Telling text from bytes that are not UTF-8. */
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

#endif
