/* Pieces of JSON. Each function writes at `at`, which has room, and returns the new end. None uses
 * printf, which is slow and follows the locale. */
#ifndef WF_TRACE_JSON_H
#define WF_TRACE_JSON_H

#include <string.h>

#include "util/basics.h"

/* The room that pieces need. */
enum { WF_JSON_NUMBER = 24, WF_JSON_BOX = 2 * WEFT_MAX_RANK * WF_JSON_NUMBER + 2 };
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

/* Negative numbers become 0. */
char *wf_json_number(char *at, int64_t number);
char *wf_json_microseconds(char *at, int64_t nanoseconds);

/* [lo, hi, lo, hi ...] */
char *wf_json_box(char *at, const weft_box *box);

/* In quotes. A byte that is not UTF-8 becomes U+FFFD. */
char *wf_json_string(char *at, const char *string, size_t length);

#endif
