/* A private stand-in for an array. Only the box that the present iteration names holds its data.
 * Around that lies poison, and around the poison address space that nothing should touch. */
#ifndef WF_CHECK_SHADOW_H
#define WF_CHECK_SHADOW_H

#include "check/check.h"
#include "check/poison.h"

/* How one run fills a shadow. */
typedef struct {
    wf_surround surround; /* of the first `changed` elements; WF_PLAIN is that of the rest */
    int64_t changed;
    bool blanks, with_second; /* a box starts as wf_blank_poison, not as its old contents */
} wf_coat;

/* A place counts elements from `data`, and may lie in a margin. */
typedef struct {
    const wf_checked_array *array;
    size_t size;   /* of an element */
    weft_box hull; /* of all that the iterations name */
    weft_box box;  /* that `data` holds: the hull and more */
    int64_t count, stride[WEFT_MAX_RANK];
    char *data;
    size_t bytes, margin; /* of `data` and on each side of it, in whole pages */
    bool sees_margins;

    /* Of a written array: the hull as this run has left it, and as an earlier one did. */
    char *result, *expected;
    int64_t hull_stride[WEFT_MAX_RANK];

    wf_coat coat;
    uint64_t plain, other, blank;
    bool is_open; /* the changed part shows the real input */
    weft_box held;
    int64_t stray; /* the first place found written without right, or -1 */
} wf_shadow;

/* ---- layout.c */

/* `shadow` starts zeroed, and needs the close even after a failure. A roomy one costs more, and
 * tells elements apart at a greater distance. */
weft_status wf_shadow_open(wf_shadow *shadow, const wf_checked_array *array, const weft_box *hull,
                           bool is_roomy);
void wf_shadow_close(wf_shadow *shadow);

/* Points an array of the arguments, the shadow's own or its alias, at the shadow. */
void wf_shadow_bind(const wf_shadow *shadow, const wf_checked_array *array, char *args);

/* Whether a margin was ever touched. *place is exact if that was by writing more than zeros. */
bool wf_shadow_find_far(const wf_shadow *shadow, int64_t *place, bool *is_write);

/* The index of the element at a place of a dense box. */
void wf_index_at(const weft_box *box, int64_t place, int64_t *index);

/* ---- shadow.c. One run: the start, a move before each iteration, and the end. */

void wf_shadow_start(wf_shadow *shadow, wf_coat coat);

/* The box goes past the end of the array's shape where it wraps round. */
void wf_shadow_move(wf_shadow *shadow, const weft_box *box);
void wf_shadow_end(wf_shadow *shadow);

#endif
