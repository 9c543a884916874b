#include "trace/json.h"

/* The length of the well-formed UTF-8 sequence of several bytes at `at`, or 0. */
static size_t sequence_length(const unsigned char *at)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    if (*at < 0xc2 || *at > 0xf4)
        return 0;
    const size_t length = 2U + (*at >= 0xe0) + (*at >= 0xf0);
    uint32_t point = *at & (0x7fU >> length);
    for (size_t k = 1; k < length; k++) {
        if ((at[k] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (at[k] & 0x3fU);
    }
    const bool surrogate = point >= 0xd800 && point <= 0xdfff;
    return point < smallest[length] || point > 0x10ffff || surrogate ? 0 : length;
}

void wf_json_add_string(wf_text *text, const char *string)
{
    wf_text_add(text, "\"");
    while (*string) {
        const unsigned char byte = (unsigned char)*string;
        const size_t length = byte < 0x80 ? 1 : sequence_length((const unsigned char *)string);
        if (!length)
            wf_text_add(text, "\\ufffd");
        else if (byte == '"' || byte == '\\')
            wf_text_format(text, "\\%c", byte);
        else if (byte < 0x20)
            wf_text_format(text, "\\u%04x", byte);
        else
            wf_text_append(text, string, length);
        string += length ? length : 1;
    }
    wf_text_add(text, "\"");
}
