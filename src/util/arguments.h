/* Options on a program's command line: --weft-NAME=VALUE, up to an argument "--". */
#ifndef WF_UTIL_ARGUMENTS_H
#define WF_UTIL_ARGUMENTS_H

#include "util/options.h"

/* As main() gets them. Zero is none. */
struct wf_arguments {
    int32_t count;
    char **of;
};

/* A failure's message names the argument. */
weft_status wf_arguments_read(wf_arguments arguments, wf_options *options);

/* Takes Weft's out, and returns how many are left. */
int32_t wf_arguments_remove(wf_arguments arguments);

#endif
