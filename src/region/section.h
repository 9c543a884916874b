/* Sections: the slices that are no box of their buffer, such as a row without its other dimension,
 * every second element, or a matrix taken as a vector.
 *
 * Number the buffer's elements in row-major order. The element (i0, i1, ...) of a section then has
 * the number offset + i0 * step[0] + i1 * step[1] + ..., and these numbers increase in the
 * section's own row-major order. A part is a box of the section's indices, and its hull is the
 * smallest box of the buffer that these functions find around it.
 *
 *     buffer of 3 x 4     . . . .       section: offset 5, extent 5, step 1
 *                         . 0 1 2       hull of the part [0, 2): [1, 2) x [1, 3)
 *                         3 4 . .       hull of the whole:       [1, 3) x [0, 4)
 *
 * Where a part runs over the end of a row, as the whole does here, it is said to carry out of that
 * dimension. Its hull then has all of the dimension, and its memory must have no padding there. */
#ifndef WF_REGION_SECTION_H
#define WF_REGION_SECTION_H

#include "region/box.h"

/* Both boxes start at 0. */
typedef struct {
    weft_box whole, shape;
    int64_t step[WEFT_MAX_RANK];
} wf_section_form;

/* Many sections, such as all rows of a matrix, share a form. It is NULL for an ordinary slice. */
typedef struct {
    const wf_section_form *form;
    int64_t offset;
} wf_section;

/* For forms of which each exists only once. */
static inline bool wf_sections_equal(wf_section a, wf_section b)
{
    return a.form == b.form && (!a.form || a.offset == b.offset);
}

/* Describes a box of `whole` as a section, whose form is stored in *room. */
wf_section wf_section_of_box(const weft_box *whole, const weft_box *box, wf_section_form *room);

/* Gives equal sections forms with equal bytes. */
void wf_section_form_tidy(wf_section_form *form);

/* The number of a part's first element. */
int64_t wf_section_start(wf_section section, const weft_box *part);

/* Returns a bit for each dimension of the buffer out of which the part may carry. */
uint32_t wf_section_hull(wf_section section, const weft_box *part, weft_box *hull);

/* Whether the part is all of its hull. */
bool wf_section_is_box(wf_section section, const weft_box *part);

/* For memory that holds the box `stored` of the buffer with these strides, and the part's hull.
 * Sets the section's strides there, and returns how many elements from the memory's start the
 * section's first element would be. */
int64_t wf_section_locate(wf_section section, const weft_box *part, const weft_box *stored,
                          const int64_t *stored_stride, int64_t *stride);

/* Whether the last stride may be other than 1. */
bool wf_section_skips(const wf_section_form *form);

/* Whether, in any memory, the last stride is 1 and each other stride is a multiple of the next. */
bool wf_section_has_pitches(const wf_section_form *form);

/* For parts of one buffer that are not empty. False is certain, and true is not. */
bool wf_sections_may_overlap(wf_section a, const weft_box *part_a, wf_section b,
                             const weft_box *part_b);

#endif
