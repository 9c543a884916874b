/* Users' text in JSON. */
#ifndef WF_TRACE_JSON_H
#define WF_TRACE_JSON_H

#include "util/text.h"

/* Adds `string` in quotes. A byte that is not UTF-8 becomes U+FFFD. */
void wf_json_add_string(wf_text *text, const char *string);

#endif
