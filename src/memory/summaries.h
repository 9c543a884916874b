/* Makes reads of many fragments cheap, with the summaries of region/summary.h. Here a summary's
 * places are allocations, and its joins are nodes on the host.
 *
 * A fragment's own list of readers lacks those that summaries hold for it. So code that needs all
 * of a fragment's readers, or that changes its writer or a producer, must first call
 * wf_fragments_expand. */
#ifndef WF_MEMORY_SUMMARIES_H
#define WF_MEMORY_SUMMARIES_H

#include "memory/memory.h"
#include "region/summary.h"

/* A summary keeps loans for its fragments, just as it keeps readers for them. See
 * wrapped/loans.h. */
typedef struct {
    wf_summary base;
    bool knows_writer_loans;
    wf_loan_set writer_loans; /* the loans of the last writers of all its fragments */
    wf_loan_set reader_loans; /* the loans of its own readers */
    wf_loan_set loan;         /* the latest loan of its own box */
} wf_fragment_summary;

static inline wf_fragment_summary *wf_fragment_summary_of(const wf_cell *branch)
{
    return (wf_fragment_summary *)(void *)branch->summary;
}

weft_status wf_fragments_expand_summaries(wf_buffer *buffer, const weft_box *box);

/* Expands all summaries above the fragments that overlap the box. */
static inline weft_status wf_fragments_expand(wf_buffer *buffer, const weft_box *box)
{
    return WF_UNLIKELY(buffer->fragments.summary_count) ? wf_fragments_expand_summaries(buffer, box)
                                                        : WEFT_OK;
}

/* Replaces the fragment's readers by one node that follows them all. */
weft_status wf_fragment_join_readers(wf_graph *graph, wf_fragment *fragment);

/* Builds the summaries that would make a read cheaper. Call it before fragments are cut for any of
 * the node's uses. */
weft_status wf_summarise(const wf_use *use);

static inline bool wf_reads_summaries(const wf_use *use)
{
    return use->mode == WEFT_READ && !use->buffer->whole && use->buffer->fragments.summary_count;
}

/* The three steps of coherence.c, for a use for which wf_reads_summaries is true. */
weft_status wf_summarised_fetch(wf_memory *memory, const wf_use *use);
weft_status wf_summarised_add_edges(wf_memory *memory, const wf_use *use, wf_edges *edges);
void wf_summarised_commit(const wf_use *use, wf_ref node);

#endif
