/* Reads options from a program's command line. They have the form --weft-NAME=VALUE, and an
 * argument "--" ends them. */
#ifndef WF_UTIL_ARGUMENTS_H
#define WF_UTIL_ARGUMENTS_H

#include "util/options.h"

/* The arguments as main() gets them. A zeroed struct has none. */
struct wf_arguments {
    int32_t count;
    char **of;
};

/* On failure, the message names the argument. */
weft_status wf_arguments_read(wf_arguments arguments, wf_options *options);

/* Removes Weft's options from the arguments, and returns how many arguments are left. */
int32_t wf_arguments_remove(wf_arguments arguments);

#endif
