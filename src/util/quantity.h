/* Reads counts, sizes and times as people write them. Each function returns false if the text is
 * anything else, or if the value does not fit. */
#ifndef WF_UTIL_QUANTITY_H
#define WF_UTIL_QUANTITY_H

#include "util/basics.h"

/* Only digits are allowed. */
bool wf_count_parse(const char *text, int64_t *count);

/* Such as 4096, 64M or "1.5 GiB". The units are powers of 1024. */
bool wf_size_parse(const char *text, int64_t *bytes);

/* Such as 0.5, 10s, 250ms or "2 min". A number without a unit is in seconds. */
bool wf_time_parse(const char *text, int64_t *nanoseconds);

#endif
