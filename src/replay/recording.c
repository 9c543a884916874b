/* Copying submissions into recordings. */
#include "replay/recording.h"

#include <stdlib.h>
#include <string.h>

#include "plan/launch.h"
#include "util/aligned.h"
#include "util/error.h"

/* Copies the bytes to *room, and advances *room past them. Returns NULL if there are no bytes. */
static void *copy_into(char **room, const void *bytes, size_t size)
{
    void *const kept = size ? memcpy(*room, bytes, size) : NULL;
    *room += size;
    return kept;
}

/* A task is kept with its rules, and with their rules for second derivatives. Rules may name each
 * other in a cycle, so they are followed only so far. */
enum { RULE_DEPTH = 2 };

static size_t task_size(const weft_task *task, int32_t depth)
{
    if (!task || depth > RULE_DEPTH)
        return 0;
    return sizeof *task + wf_align(task->name ? strlen(task->name) + 1 : 0, alignof(weft_task)) +
           task_size(task->tangent, depth + 1) + task_size(task->adjoint, depth + 1);
}

static const weft_task *copy_task(char **room, const weft_task *task, int32_t depth)
{
    if (!task || depth > RULE_DEPTH)
        return NULL;
    weft_task *const kept = copy_into(room, task, sizeof *task);
    const size_t name_size = task->name ? strlen(task->name) + 1 : 0;
    kept->name = copy_into(room, task->name, name_size);
    *room += wf_align(name_size, alignof(weft_task)) - name_size;
    kept->tangent = copy_task(room, task->tangent, depth + 1);
    kept->adjoint = copy_task(room, task->adjoint, depth + 1);
    return kept;
}

/* The copy is one block of memory. Returns NULL if there is not enough memory. */
static wf_recorded *copy_of(const wf_submission *submission)
{
    const size_t accesses_size = submission->count * sizeof(weft_access);
    const size_t alignment = (size_t)wf_max(
        submission->kernel ? (int64_t)submission->kernel->args_alignment : 0, alignof(max_align_t));
    const size_t args_at = wf_align(sizeof(wf_recorded) + task_size(submission->task, 0) +
                                        wf_policy_size(submission->policy) + accesses_size,
                                    alignment);
    const size_t args_size = submission->kernel && submission->kernel->specialisations
                                 ? wf_launch_room(submission->kernel)
                                 : submission->size;
    wf_recorded *const entry = wf_aligned_alloc(alignment, args_at + args_size);
    if (!entry)
        return NULL;

    *entry = (wf_recorded){.submission = *submission};
    entry->submission.is_recorded = true;
    char *room = (char *)(entry + 1);
    entry->submission.task = copy_task(&room, submission->task, 0);
    entry->submission.policy = wf_policy_keep(submission->policy, room);
    room += wf_policy_size(submission->policy);
    entry->submission.accesses = entry->accesses =
        copy_into(&room, submission->accesses, accesses_size);
    room = (char *)entry + args_at;
    entry->submission.args = entry->args = copy_into(&room, submission->args, submission->size);
    if (submission->range) {
        entry->range = *submission->range;
        entry->submission.range = &entry->range;
    }
    return entry;
}

weft_status wf_recorded_make(wf_planner *planner, const wf_submission *submission,
                             const wf_substitutes *substitutes, wf_recorded **made)
{
    if (submission->policy && submission->policy->after_count)
        return wf_invalid("a recorded submission cannot wait for events: give them to the replay");
    wf_recorded *const entry = copy_of(submission);
    if (!entry)
        return wf_no_memory();
    wf_substitutes_apply(substitutes, entry->accesses, submission->count);
    wf_submission sized = entry->submission;
    const weft_status status = wf_submission_check(planner, &entry->submission, &sized.size);
    *made = status == WEFT_OK ? entry : NULL;
    /* Only the check finds the size of a fill's element, and of a specialisation's arguments. */
    if (status == WEFT_OK &&
        (sized.size != submission->size || sized.kernel != entry->submission.kernel)) {
        sized.kernel = entry->submission.kernel;
        sized.args = sized.kernel ? entry->args : submission->args;
        *made = copy_of(&sized);
    }
    if (*made != entry)
        wf_recorded_free(entry);
    return *made || status != WEFT_OK ? status : wf_no_memory();
}

void wf_recorded_free(wf_recorded *entry)
{
    wf_aligned_free(entry);
}

static weft_status make_room(wf_recording *recording, uint32_t more)
{
    if (recording->count + more > WF_MAX_RECORDED)
        return wf_invalid("a recording holds at most %d submissions", WF_MAX_RECORDED);
    if (recording->count + more <= recording->capacity)
        return WEFT_OK;
    const uint32_t capacity = 2 * recording->count + more;
    wf_recorded **const entries =
        (wf_recorded **)realloc((void *)recording->entries, capacity * sizeof(wf_recorded *));
    if (!entries)
        return wf_no_memory();
    recording->entries = entries;
    recording->capacity = capacity;
    return WEFT_OK;
}

static weft_status add(wf_recording *recording, wf_planner *planner,
                       const wf_submission *submission, const wf_substitutes *substitutes)
{
    WF_TRY(make_room(recording, 1));
    WF_TRY(
        wf_recorded_make(planner, submission, substitutes, &recording->entries[recording->count]));
    recording->count++;
    return WEFT_OK;
}

weft_status wf_recording_add(wf_recording *recording, wf_planner *planner,
                             const wf_submission *submission)
{
    return add(recording, planner, submission, &(wf_substitutes){0});
}

weft_status wf_recording_copy(wf_recording *copy, wf_planner *planner, const wf_recording *original,
                              int32_t priority)
{
    const wf_substitutes *const old = &original->temporaries;
    wf_substitutes own = {0};
    weft_status status = WEFT_OK;
    wf_graph_lock(&planner->graph);
    for (size_t k = 0; k < old->count && status == WEFT_OK; k++)
        status = wf_substitutes_add(&own, planner,
                                    wf_memory_find(&planner->memory, &old->of[k].substitute));
    wf_graph_unlock(&planner->graph);
    wf_substitutes_sort(&own);
    for (uint32_t k = 0; k < original->count && status == WEFT_OK; k++) {
        wf_submission submission = original->entries[k]->submission;
        submission.priority =
            (int32_t)wf_clamp(submission.priority + priority, INT16_MIN, INT16_MAX);
        status = add(copy, planner, &submission, &own);
    }
    wf_graph_lock(&planner->graph);
    if (status == WEFT_OK)
        status = wf_substitutes_append(&copy->temporaries, &own);
    wf_substitutes_free(&own, planner);
    wf_graph_unlock(&planner->graph);
    return status;
}

weft_status wf_recording_clone(wf_recording *copy, wf_planner *planner,
                               const wf_recording *original)
{
    const wf_substitutes *const old = &original->temporaries;
    WF_TRY(wf_recording_copy(copy, planner, original, 0));
    for (uint32_t k = 0; k < original->count; k++)
        copy->entries[k]->id = original->entries[k]->id;
    /* The copy's substitutes stand for those of the original, but must answer to the old handles.
     */
    wf_substitute *const named = malloc((old->count + 1) * sizeof *named);
    if (!named)
        return wf_no_memory();
    wf_substitutes_sort(&copy->temporaries);
    for (size_t k = 0; k < old->count; k++) {
        weft_access renamed = weft_read(old->of[k].substitute);
        wf_substitutes_apply(&copy->temporaries, &renamed, 1);
        named[k] = (wf_substitute){old->of[k].released, renamed.buffer, false};
    }
    for (size_t k = 0; k < old->count; k++)
        copy->temporaries.of[k] = named[k];
    free(named);
    return WEFT_OK;
}

uint32_t wf_recording_find(const wf_recording *recording, uint64_t id)
{
    uint32_t lo = 0;
    for (uint32_t hi = recording->count; lo < hi;) {
        const uint32_t middle = lo + (hi - lo) / 2;
        if (recording->entries[middle]->id < id)
            lo = middle + 1;
        else
            hi = middle;
    }
    return lo < recording->count && recording->entries[lo]->id == id ? lo : recording->count;
}

void wf_recording_free(wf_recording *recording, wf_planner *planner)
{
    for (uint32_t k = 0; k < recording->count; k++)
        wf_recorded_free(recording->entries[k]);
    free((void *)recording->entries);
    if (recording->temporaries.of) {
        wf_graph_lock(&planner->graph);
        wf_substitutes_free(&recording->temporaries, planner);
        wf_graph_unlock(&planner->graph);
    }
    *recording = (wf_recording){0};
}

weft_status wf_recording_append(wf_recording *recording, wf_planner *planner,
                                wf_capture_state *capture, wf_recording *more)
{
    for (uint32_t k = 0; k < more->count; k++)
        for (size_t n = 0; n < more->entries[k]->submission.count; n++)
            WF_TRY(wf_capture_note_use(planner, capture, &more->entries[k]->accesses[n].buffer));
    WF_TRY(make_room(recording, more->count));
    WF_TRY(wf_substitutes_append(&recording->temporaries, &more->temporaries));
    for (uint32_t k = 0; k < more->count; k++) {
        more->entries[k]->id = ++planner->graph.serial;
        recording->entries[recording->count++] = more->entries[k];
    }
    more->count = 0;
    return WEFT_OK;
}

weft_status wf_recording_finish(wf_recording *recording, wf_planner *planner,
                                wf_capture_state *capture)
{
    wf_capture_end(planner, capture);
    const weft_status status =
        wf_substitutes_append(&recording->temporaries, &capture->substitutes);
    wf_substitutes_free(&capture->substitutes, planner);
    wf_substitutes_sort(&recording->temporaries);
    for (uint32_t k = 0; k < recording->count; k++)
        wf_substitutes_apply(&recording->temporaries, recording->entries[k]->accesses,
                             recording->entries[k]->submission.count);
    return status;
}
