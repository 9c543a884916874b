/* Collects the keys of one event in a wf_event. */
#ifndef WF_TOOLS_TRACE_READ_FIELDS_H
#define WF_TOOLS_TRACE_READ_FIELDS_H

#include <json.h>

#include "tools/trace/read/event.h"

/* Call this first, with the text of the event. It returns the length of the text that is left for
 * json-c to parse.
 *
 * Weft ends an operation with its lists `uses` and `after`, written without spaces. They hold most
 * of the values of a trace, and json-c would allocate an object for each value. So lists of exactly
 * that form are read here and cut out of the text, which halves the time for a large trace. */
size_t wf_fields_take_lists(wf_run *run, wf_event *event, char *text, size_t length);

/* `object` is what json-c has made of the remaining text. */
void wf_fields_take(wf_run *run, wf_event *event, json_object *object);

/* Gives a number from 0 to 2^53, or 1 for true. Returns false for a value of another type. */
bool wf_fields_number(json_object *value, double *number);

/* Returns WF_NO_NAME for a value that is not a string. */
uint32_t wf_fields_text(wf_run *run, json_object *value);

#endif
