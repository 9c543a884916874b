/* Walks a buffer's fragments, cuts them along the border of a box, and coalesces them again. */
#ifndef WF_MEMORY_FRAGMENT_H
#define WF_MEMORY_FRAGMENT_H

#include "memory/wrapped/loans.h"
#include "region/summary.h"

wf_fragment *wf_fragment_new(void);
void wf_fragment_delete(wf_fragment *fragment);

/* These walk the fragments that overlap a box. The box must not be empty. */
static inline wf_fragment *wf_fragment_first(wf_buffer *buffer, const weft_box *box)
{
    return buffer->whole ? buffer->whole : wf_fragment_of(wf_map_first(&buffer->fragments, box));
}

static inline wf_fragment *wf_fragment_next(const wf_fragment *fragment, const weft_box *box)
{
    return fragment->cell.parent ? wf_fragment_of(wf_map_next(&fragment->cell, box)) : NULL;
}

#define WF_FOR_FRAGMENTS(fragment, buffer, box)                                                    \
    for (wf_fragment *fragment = wf_fragment_first(buffer, box); fragment;                         \
         fragment = wf_fragment_next(fragment, box))

static inline wf_replica *wf_replica_in(const wf_fragment *fragment,
                                        const wf_allocation *allocation)
{
    for (uint32_t k = 0; k < fragment->replica_count; k++)
        if (fragment->replicas[k].allocation == allocation)
            return &fragment->replicas[k];
    return NULL;
}

weft_status wf_replica_make_room(wf_fragment *fragment);

static inline void wf_replica_drop(wf_fragment *fragment, wf_replica *replica)
{
    wf_summaries_forget_writers(&fragment->cell);
    *replica = fragment->replicas[--fragment->replica_count];
}

/* Adds to `refs` the nodes that a new node must follow to come after every use of the fragment so
 * far. The summaries above the fragment must have been expanded: see summaries.h. */
static inline weft_status wf_fragment_add_users(wf_fragment *fragment, wf_refs *refs)
{
    return fragment->readers.count ? wf_refs_add_all(refs, &fragment->readers)
                                   : wf_refs_add(refs, fragment->writer);
}

/* Both functions split fragments until none crosses the border of the box. The first also expands
 * all summaries above the fragments in the box. */
weft_status wf_fragments_cut(wf_buffer *buffer, const weft_box *box);
weft_status wf_fragments_cut_to_read(wf_buffer *buffer, const weft_box *box);

/* Whether the last coalescing left so many fragments that summaries may be worth their cost. */
static inline bool wf_fragments_stay_many(const wf_buffer *buffer)
{
    return buffer->coalesce_at >= 2 * (size_t)WF_FEWEST_SUMMARISED;
}

/* Grows `kept` to enclose `gone`, and deletes `gone`. The caller must repeat this until `kept`
 * overlaps no other fragment. */
void wf_fragment_absorb(wf_buffer *buffer, wf_fragment *kept, wf_fragment *gone);

/* Coalesces neighbouring fragments that have the same state. It does nothing until the buffer has
 * many fragments, or they have been walked often. */
void wf_fragments_coalesce(wf_graph *graph, wf_loans *loans, wf_buffer *buffer);

#endif
