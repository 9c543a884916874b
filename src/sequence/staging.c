/* Dense copies of the slices that skip elements, for work that needs a last stride of 1. */
#include <stdlib.h>

#include "sequence/sequence.h"

/* Under the lock. A handle that is not valid is left for the submission to refuse. */
static bool skips(wf_planner *planner, const weft_access *access, wf_slice *slice)
{
    return access->mode != WEFT_SCRATCH_ && wf_is_section(&access->buffer) &&
           wf_planner_resolve(planner, &access->buffer, slice) == WEFT_OK &&
           !wf_box_empty(slice->box) && wf_section_skips(slice->section.form);
}

bool wf_has_skipping_slice(wf_planner *planner, const wf_submission *submission)
{
    bool any = false;
    for (size_t k = 0; k < submission->count && !any; k++) {
        if (!wf_is_section(&submission->accesses[k].buffer))
            continue;
        wf_slice slice;
        wf_graph_lock(&planner->graph);
        any = skips(planner, &submission->accesses[k], &slice);
        wf_graph_unlock(&planner->graph);
    }
    return any;
}

/* Under the lock. Sets *first to the first access that has the same slice as access k. A copy would
 * hide the writes to any other slice that overlaps it. */
static weft_status find_first(wf_planner *planner, const wf_submission *submission, size_t k,
                              const wf_slice *slice, size_t *first)
{
    for (size_t n = submission->count; n--;) {
        const weft_access *const access = &submission->accesses[n];
        wf_slice other;
        if (access->mode == WEFT_SCRATCH_)
            continue;
        WF_TRY(wf_planner_resolve(planner, &access->buffer, &other));
        if (wf_slices_are_same(slice, &other))
            *first = n;
        else if ((access->mode | submission->accesses[k].mode) & WEFT_WRITE &&
                 wf_slices_overlap(slice, &other))
            return wf_invalid("a slice of buffer '%s' that skips elements overlaps another access, "
                              "and one of the two is written",
                              slice->buffer->name);
    }
    return WEFT_OK;
}

/* Under the lock. Replaces accesses[k] if it needs a copy. */
static weft_status replace(wf_sequence *sequence, const wf_submission *submission, size_t k,
                           weft_access *accesses)
{
    wf_substitutes *const list = &sequence->recording->temporaries;
    wf_slice slice;
    size_t first = k;
    accesses[k] = submission->accesses[k];
    if (!skips(sequence->planner, &accesses[k], &slice))
        return WEFT_OK;
    WF_TRY(find_first(sequence->planner, submission, k, &slice, &first));
    accesses[k] = (weft_access){accesses[k].mode & WEFT_UPDATE, accesses[first].buffer};
    if (first != k)
        return WEFT_OK;
    const wf_buffer_spec spec = {.name = slice.buffer->name,
                                 .type = slice.buffer->type,
                                 .shape = &slice.section.form->shape};
    return wf_substitutes_add_new(list, sequence->planner, &spec, NULL, &accesses[k].buffer);
}

static void copy_all(wf_sequence *sequence, const wf_submission *submission,
                     const weft_access *accesses, weft_mode mode)
{
    for (size_t k = 0; k < submission->count && sequence->status == WEFT_OK; k++) {
        const weft_buffer own = submission->accesses[k].buffer;
        const weft_buffer copy = accesses[k].buffer;
        if (copy.index_ != own.index_ && accesses[k].mode & mode)
            wf_sequence_copy(sequence, mode == WEFT_READ ? copy : own,
                             mode == WEFT_READ ? own : copy);
    }
}

void wf_sequence_stage(wf_sequence *sequence, const wf_submission *submission)
{
    wf_submission staged = *submission;
    weft_access *const accesses = calloc(submission->count, sizeof *accesses);
    if (!accesses) {
        sequence->status = wf_no_memory();
        return;
    }
    sequence->status = wf_submission_check(sequence->planner, submission, &staged.size);
    wf_graph_lock(&sequence->planner->graph);
    for (size_t k = 0; k < submission->count && sequence->status == WEFT_OK; k++)
        sequence->status = replace(sequence, submission, k, accesses);
    wf_graph_unlock(&sequence->planner->graph);
    staged.accesses = accesses;
    copy_all(sequence, submission, accesses, WEFT_READ);
    wf_sequence_add(sequence, staged);
    copy_all(sequence, submission, accesses, WEFT_WRITE);
    free(accesses);
}
