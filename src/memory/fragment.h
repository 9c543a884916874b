/* Cutting a buffer's fragments to a box, and joining them again. */
#ifndef WF_MEMORY_FRAGMENT_H
#define WF_MEMORY_FRAGMENT_H

#include "memory/buffer.h"

wf_fragment *wf_fragment_new(void);
void wf_fragment_delete(wf_fragment *fragment);

/* The fragments that overlap a box which is not empty. */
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

static inline wf_replica *wf_replica_in(const wf_fragment *fragment, const wf_window *window)
{
    for (uint32_t k = 0; k < fragment->replica_count; k++)
        if (fragment->replicas[k].window == window)
            return &fragment->replicas[k];
    return NULL;
}

weft_status wf_replica_make_room(wf_fragment *fragment);

static inline void wf_replica_drop(wf_fragment *fragment, wf_replica *replica)
{
    *replica = fragment->replicas[--fragment->replica_count];
}

/* Adds what a node must follow to come after every use of the fragment so far. */
static inline weft_status wf_fragment_add_users(wf_fragment *fragment, wf_refs *refs)
{
    return fragment->readers.count ? wf_refs_add_all(refs, &fragment->readers)
                                   : wf_refs_add(refs, fragment->writer);
}

/* Splits fragments until none crosses the box's border. */
weft_status wf_fragments_cut(wf_buffer *buffer, const weft_box *box);

/* Deletes `gone`; the caller goes on until `kept` overlaps no other. */
void wf_fragment_absorb(wf_buffer *buffer, wf_fragment *kept, wf_fragment *gone);

/* Joins neighbours with one state, once there are many or they have been walked often. */
void wf_fragments_tidy(wf_graph *graph, wf_buffer *buffer);

#endif
