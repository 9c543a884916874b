#include "trace/json.h"

#include "util/utf8.h"

#define TRIPLE(a, b, c)                                                                            \
    (('0' + (a)) | ('0' + (b)) << 8 | ('0' + (c)) << 16 | (!(a) + !((a) + (b))) << 24)
#define TEN(a, b)                                                                                  \
    TRIPLE(a, b, 0), TRIPLE(a, b, 1), TRIPLE(a, b, 2), TRIPLE(a, b, 3), TRIPLE(a, b, 4),           \
        TRIPLE(a, b, 5), TRIPLE(a, b, 6), TRIPLE(a, b, 7), TRIPLE(a, b, 8), TRIPLE(a, b, 9)
#define HUNDRED(a)                                                                                 \
    TEN(a, 0), TEN(a, 1), TEN(a, 2), TEN(a, 3), TEN(a, 4), TEN(a, 5), TEN(a, 6), TEN(a, 7),        \
        TEN(a, 8), TEN(a, 9)

const uint32_t wf_json_triples[1000] = {HUNDRED(0), HUNDRED(1), HUNDRED(2), HUNDRED(3), HUNDRED(4),
                                        HUNDRED(5), HUNDRED(6), HUNDRED(7), HUNDRED(8), HUNDRED(9)};

char *wf_json_large_number(char *at, int64_t number)
{
    if (number < 0)
        return wf_json_raw(at, "0");
    return wf_json_triple(wf_json_number(at, number / 1000), (uint64_t)number % 1000);
}

char *wf_json_box(char *at, const weft_box *box)
{
    for (int32_t d = 0; d < box->rank; d++) {
        *at++ = d ? ',' : '[';
        at = wf_json_number(at, box->dim[d].lo);
        *at++ = ',';
        at = wf_json_number(at, box->dim[d].hi);
    }
    *at++ = ']';
    return at;
}

char *wf_json_string(char *at, const char *string, size_t length)
{
    *at++ = '"';
    for (const char *const end = string + length; string < end;) {
        const unsigned char byte = (unsigned char)*string;
        if (byte > '"' && byte < 0x80 && byte != '\\') {
            *at++ = *string++;
            continue;
        }
        const size_t step = wf_utf8_length(string, (size_t)(end - string));
        if (byte < 0x20) {
            at = wf_json_raw(at, byte < 0x10 ? "\\u000" : "\\u001");
            *at++ = "0123456789abcdef"[byte & 0xf];
        } else if (step == 1) {
            if (byte == '"' || byte == '\\')
                *at++ = '\\';
            *at++ = *string;
        } else {
            at = step ? wf_json_bytes(at, string, step) : wf_json_raw(at, "\\ufffd");
        }
        string += step ? step : 1;
    }
    *at++ = '"';
    return at;
}
