#include "replay/recording.h"

#include <stdlib.h>
#include <string.h>

#include "util/aligned.h"
#include "util/error.h"

static void *keep(char **room, const void *bytes, size_t size)
{
    void *const kept = size ? memcpy(*room, bytes, size) : NULL;
    *room += size;
    return kept;
}

weft_status wf_recording_add(wf_recording *recording, wf_planner *planner,
                             const wf_submission *submission)
{
    size_t size = 0;
    WF_TRY(wf_submission_check(planner, submission, &size));
    if (submission->policy && submission->policy->after_count)
        return wf_invalid("a recorded submission cannot wait for events: give them to the replay");
    const char *const name = submission->task ? submission->task->name : NULL;
    const size_t name_size = name ? strlen(name) + 1 : 0;
    const size_t accesses_size = submission->count * sizeof(weft_access);
    wf_recorded *const entry = malloc(sizeof *entry + wf_policy_size(submission->policy) +
                                      accesses_size + size + name_size);
    if (!entry)
        return wf_no_memory();

    *entry = (wf_recorded){.submission = *submission};
    entry->submission.policy = wf_policy_keep(submission->policy, entry + 1);
    char *room = (char *)(entry + 1) + wf_policy_size(submission->policy);
    entry->submission.accesses = keep(&room, submission->accesses, accesses_size);
    entry->submission.args = keep(&room, submission->args, size);
    if (submission->task) {
        entry->task = *submission->task;
        entry->task.name = keep(&room, name, name_size);
        entry->submission.task = &entry->task;
    }
    if (submission->range) {
        entry->range = *submission->range;
        entry->submission.range = &entry->range;
    }
    wf_recording_append(recording, &(wf_recording){entry, entry});
    return WEFT_OK;
}

void wf_recording_append(wf_recording *recording, wf_recording *more)
{
    if (!more->first)
        return;
    *(recording->first ? &recording->last->next : &recording->first) = more->first;
    recording->last = more->last;
    *more = (wf_recording){0};
}

void wf_recording_free(wf_recording *recording)
{
    while (recording->first) {
        wf_recorded *const entry = recording->first;
        recording->first = entry->next;
        free(entry);
    }
}

/* Planning a kernel writes to its arguments, and replays may run at once, so each has a copy. */
static weft_status borrow(const wf_recorded *entry, int32_t priority, wf_submission *submission,
                          void **scratch)
{
    *submission = entry->submission;
    submission->priority = (int32_t)wf_clamp(submission->priority + priority, INT16_MIN, INT16_MAX);
    if (!submission->kernel)
        return WEFT_OK;
    *scratch = wf_aligned_alloc(
        (size_t)wf_max((int64_t)submission->kernel->args_alignment, sizeof(void *)),
        submission->size);
    if (!*scratch)
        return wf_no_memory();
    submission->args = memcpy(*scratch, submission->args, submission->size);
    return WEFT_OK;
}

weft_status wf_recording_copy(wf_recording *copy, wf_planner *planner, const wf_recording *original,
                              int32_t priority)
{
    for (const wf_recorded *entry = original->first; entry; entry = entry->next) {
        wf_submission submission;
        void *scratch = NULL;
        WF_TRY(borrow(entry, priority, &submission, &scratch));
        const weft_status status = wf_recording_add(copy, planner, &submission);
        wf_aligned_free(scratch);
        WF_TRY(status);
    }
    return WEFT_OK;
}

static weft_status submit(wf_lane *lane, const wf_recorded *entry, const weft_policy *policy,
                          wf_ref *event)
{
    wf_submission submission;
    void *scratch = NULL;
    WF_TRY(borrow(entry, policy->priority, &submission, &scratch));
    weft_policy own;
    if (policy->after_count) {
        own = submission.policy ? *submission.policy : (weft_policy){0};
        own.after = policy->after;
        own.after_count = policy->after_count;
        submission.policy = &own;
    }
    const weft_status status = wf_submit(lane, &submission, event);
    wf_aligned_free(scratch);
    if (status != WEFT_OK)
        wf_submission_blame(&submission);
    return status;
}

weft_status wf_replay(wf_lane *lane, const wf_recording *recording, const weft_policy *policy,
                      wf_ref *event)
{
    size_t count = 0;
    for (const wf_recorded *entry = recording->first; entry; entry = entry->next, count++)
        WF_TRY(submit(lane, entry, policy, NULL));

    wf_refs events = {0};
    weft_status status = wf_refs_reserve(&events, count);
    for (const wf_recorded *entry = recording->first; entry && status == WEFT_OK;
         entry = entry->next) {
        wf_ref one = 0;
        status = submit(lane, entry, policy, &one);
        wf_refs_put(&events, one);
    }
    if (status == WEFT_OK)
        status = wf_submit_join(lane, &events, event);
    wf_refs_free(&events);
    return status;
}
