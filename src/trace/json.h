/* Formats pieces of JSON. Each function writes at `at`, which must have room, and returns the
 * new end. None uses printf, which is slow and depends on the locale. */
#ifndef WF_TRACE_JSON_H
#define WF_TRACE_JSON_H

#include <endian.h>
#include <string.h>

#include "util/basics.h"

/* The most bytes that each kind of piece needs. */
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

/* For each number below 1,000: its three digits, with the first in the lowest byte. The highest
 * byte has the count of leading zeros that may be left out. */
__attribute__((visibility("hidden"))) extern const uint32_t wf_json_triples[1000];

/* Both of these store four bytes, even where they advance by fewer. */
static inline char *wf_json_triple(char *at, uint64_t number)
{
    const uint32_t text = htole32(wf_json_triples[number]);
    memcpy(at, &text, sizeof text);
    return at + 3;
}

static inline char *wf_json_first_triple(char *at, uint64_t number)
{
    const uint32_t zeros = wf_json_triples[number] >> 24;
    const uint32_t text = htole32(wf_json_triples[number] >> 8 * zeros);
    memcpy(at, &text, sizeof text);
    return at + 3 - zeros;
}

char *wf_json_large_number(char *at, int64_t number);

/* Negative numbers become 0. */
WF_INLINE char *wf_json_number(char *at, int64_t number)
{
    if ((uint64_t)number < 1000)
        return wf_json_first_triple(at, (uint64_t)number);
    if (WF_UNLIKELY((uint64_t)number >= 1000000000))
        return wf_json_large_number(at, number);
    const uint32_t thousands = (uint32_t)number / 1000;
    at = thousands < 1000
             ? wf_json_first_triple(at, thousands)
             : wf_json_triple(wf_json_first_triple(at, thousands / 1000), thousands % 1000);
    return wf_json_triple(at, (uint32_t)number % 1000);
}

WF_INLINE char *wf_json_microseconds(char *at, int64_t nanoseconds)
{
    const uint64_t time = (uint64_t)wf_max(nanoseconds, 0);
    return wf_json_triple(wf_json_raw(wf_json_number(at, (int64_t)(time / 1000)), "."),
                          time % 1000);
}

/* [lo, hi, lo, hi ...] */
char *wf_json_box(char *at, const weft_box *box);

/* Writes the string in quotes. A byte that is not valid UTF-8 becomes U+FFFD. */
char *wf_json_string(char *at, const char *string, size_t length);

#endif
