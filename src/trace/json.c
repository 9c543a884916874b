#include "trace/json.h"

#include "util/utf8.h"

/* clang-format off */
#define TEN(before) before "0" before "1" before "2" before "3" before "4" \
                    before "5" before "6" before "7" before "8" before "9"
static const char pairs[] = TEN("0") TEN("1") TEN("2") TEN("3") TEN("4")
                            TEN("5") TEN("6") TEN("7") TEN("8") TEN("9");
/* clang-format on */

static char *put_pair(char *at, uint32_t pair)
{
    return wf_json_bytes(at, &pairs[2 * (size_t)pair], 2);
}

static char *put_up_to_four(char *at, uint32_t number)
{
    const uint32_t first = number < 100 ? number : number / 100;
    if (first < 10)
        *at++ = (char)('0' + first);
    else
        at = put_pair(at, first);
    return number < 100 ? at : put_pair(at, number % 100);
}

char *wf_json_number(char *at, int64_t number)
{
    if (number < 10000)
        return put_up_to_four(at, (uint32_t)wf_max(number, 0));
    uint32_t groups[4];
    size_t count = 0;
    uint64_t rest = (uint64_t)number;
    for (; rest >= 10000; rest /= 10000)
        groups[count++] = (uint32_t)(rest % 10000);
    at = put_up_to_four(at, (uint32_t)rest);
    while (count--)
        at = put_pair(put_pair(at, groups[count] / 100), groups[count] % 100);
    return at;
}

char *wf_json_microseconds(char *at, int64_t nanoseconds)
{
    const uint64_t time = (uint64_t)wf_max(nanoseconds, 0);
    const uint32_t fraction = (uint32_t)(time % 1000);
    at = wf_json_number(at, (int64_t)(time / 1000));
    *at++ = '.';
    *at++ = (char)('0' + fraction / 100);
    return put_pair(at, fraction % 100);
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
