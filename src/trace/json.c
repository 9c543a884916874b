#include "trace/json.h"

#include "util/utf8.h"

char *wf_json_large_number(char *at, uint64_t number)
{
    at = wf_json_number(at, (int64_t)(number / WF_EIGHT_DIGITS));
    return wf_json_put_digits(at, wf_json_digits(number % WF_EIGHT_DIGITS), 8);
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
