/* What iterations name of an array. */
#ifndef WF_CHECK_REACH_H
#define WF_CHECK_REACH_H

#include "check/check.h"

enum { WF_MOST_SUBSCRIPTS = WF_MAX_PARAMETERS * WEFT_MAX_RANK };

/* One iteration's box, from the values of all the kernel's subscripts. It goes past the end of the
 * array's shape where it wraps round. */
void wf_named_box(const wf_checked_array *array, const weft_reach_ *reaches, weft_box *box);

/* For each array, a box inside its shape that holds what these iterations name. */
void wf_named_hulls(const wf_checked_launch *launch, const weft_box *range, weft_box *hulls);

#endif
