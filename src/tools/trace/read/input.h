/* The text of a trace file. A gzipped file is recognised by its contents.
 *
 * After a crash, a file system may fill the unwritten end of a file with zero bytes. Those are left
 * out, so that such a file reads like any other that was cut off. */
#ifndef WF_TOOLS_TRACE_READ_INPUT_H
#define WF_TOOLS_TRACE_READ_INPUT_H

#include "tools/trace/run/run.h"

typedef struct wf_input wf_input;

wf_input *wf_input_open(wf_run *run, FILE *file);
void wf_input_close(wf_input *input);

/* Returns the number of bytes. It is 0 at the end, and after a failure, which refuses the run. */
size_t wf_input_read(wf_input *input, char *to, size_t room);

#endif
