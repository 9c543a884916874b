/* Pieces of JSON. Each function writes at `at`, which has room, and returns the new end. None uses
 * printf, which is slow and follows the locale. */
#ifndef WF_TRACE_JSON_H
#define WF_TRACE_JSON_H

#include <endian.h>
#include <string.h>

#include "util/basics.h"

/* The room that pieces need. */
enum { WF_JSON_NUMBER = 32, WF_JSON_BOX = 2 * WEFT_MAX_RANK * WF_JSON_NUMBER + 2 };
#define WF_JSON_STRING(length) (6 * (length) + 2)

static inline char *wf_json_bytes(char *at, const char *bytes, size_t count)
{
    memcpy(at, bytes, count);
    return at + count;
}

static inline char *wf_json_raw(char *at, const char *json)
{
    return wf_json_bytes(at, json, strlen(json));
}

enum { WF_EIGHT_DIGITS = 100000000 };

/* The eight digits of a number below 10^8, a byte each, with the first in the lowest. Each step
 * divides all the parts of the word at once, by multiplying. */
static inline uint64_t wf_json_digits(uint64_t number)
{
    const uint64_t fours = number / 10000 | number % 10000 << 32;
    const uint64_t hundreds = fours * 10486 >> 20 & UINT64_C(0x0000007f0000007f);
    const uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    const uint64_t tens = twos * 103 >> 10 & UINT64_C(0x000f000f000f000f);
    return tens | (twos - 10 * tens) << 8;
}

/* The last `count` of them. It writes eight bytes whatever that is. */
static inline char *wf_json_put_digits(char *at, uint64_t digits, uint32_t count)
{
    const uint64_t text = htole64((digits | UINT64_C(0x3030303030303030)) >> (64 - 8 * count));
    memcpy(at, &text, sizeof text);
    return at + count;
}

char *wf_json_large_number(char *at, uint64_t number);

/* Negative numbers become 0. */
static inline char *wf_json_number(char *at, int64_t number)
{
    if (number < 10) {
        *at = (char)('0' + wf_max(number, 0));
        return at + 1;
    }
    if (WF_RARELY(number >= WF_EIGHT_DIGITS))
        return wf_json_large_number(at, (uint64_t)number);
    const uint64_t digits = wf_json_digits((uint64_t)number);
    return wf_json_put_digits(at, digits, 8 - (uint32_t)__builtin_ctzll(digits) / 8);
}

static inline char *wf_json_microseconds(char *at, int64_t nanoseconds)
{
    const uint64_t time = (uint64_t)wf_max(nanoseconds, 0);
    at = wf_json_raw(wf_json_number(at, (int64_t)(time / 1000)), ".");
    const uint32_t fraction = (uint32_t)(time % 1000), hundreds = fraction / 100,
                   tens = fraction / 10;
    at[0] = (char)('0' + hundreds);
    at[1] = (char)('0' + tens - 10 * hundreds);
    at[2] = (char)('0' + fraction - 10 * tens);
    return at + 3;
}

/* [lo, hi, lo, hi ...] */
char *wf_json_box(char *at, const weft_box *box);

/* In quotes. A byte that is not UTF-8 becomes U+FFFD. */
char *wf_json_string(char *at, const char *string, size_t length);

#endif
