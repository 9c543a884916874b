#include "sequence/sequence.h"

#include <stdio.h>
#include <string.h>

#include "kernel/text.h"
#include "plan/launch.h"

/* Signed sums and products wrap around, so they are computed without a sign. */
wf_binary_function wf_builtin_operator(weft_operator how, const weft_type *type)
{
    static const char *const names[] = {"sum", "product", "minimum", "maximum"};
    static const char *const texts[] = {
        "weft_a_ + weft_b_", "weft_a_ * weft_b_",
        "weft_b_ < weft_a_ || weft_b_ != weft_b_ ? weft_b_ : weft_a_",
        "weft_b_ > weft_a_ || weft_b_ != weft_b_ ? weft_b_ : weft_a_"};
    static const char *const wrapping[] = {"(unsigned long)weft_a_ + (unsigned long)weft_b_",
                                           "(unsigned long)weft_a_ * (unsigned long)weft_b_"};
    static const char *const identities[][2][4] = {
        [WEFT_KIND_SIGNED_] = {{"0", "1", "2147483647", "-2147483647 - 1"},
                               {"0", "1", "9223372036854775807", "-9223372036854775807 - 1"}},
        [WEFT_KIND_UNSIGNED_] = {{"0", "1", "~0u", "0"}, {"0", "1", "~0ul", "0"}},
        [WEFT_KIND_FLOAT_] = {{"0", "1", "__builtin_inff()", "-__builtin_inff()"},
                              {"0", "1", "__builtin_inf()", "-__builtin_inf()"}}};
    const bool wraps = type->kind_ == WEFT_KIND_SIGNED_ && how <= WEFT_MULTIPLY;
    return (wf_binary_function){.name = names[how],
                                .file = names[how],
                                .common = "",
                                .identity =
                                    identities[type->kind_][type->size == sizeof(uint64_t)][how],
                                .text = wraps ? wrapping[how] : texts[how],
                                .type = wf_type_of_number(type)};
}

void wf_add_common_text(wf_text *text, const weft_common_ *list)
{
    wf_text_add(text, "\n");
    for (const weft_common_ *each = NULL; (each = wf_next_common(list, each));)
        wf_text_format(text, "%s\n", each->text);
}

weft_buffer wf_sequence_temporary(wf_sequence *sequence, weft_type type, weft_box shape)
{
    wf_substitutes *const list = &sequence->recording->temporaries;
    const wf_buffer_spec spec = {.name = "partial results", .type = type, .shape = &shape};
    weft_buffer made = {0};
    if (sequence->status != WEFT_OK)
        return made;
    wf_graph_lock(&sequence->planner->graph);
    sequence->status = wf_substitutes_add_new(list, sequence->planner, &spec, NULL, &made);
    wf_graph_unlock(&sequence->planner->graph);
    return made;
}

void wf_sequence_add(wf_sequence *sequence, wf_submission submission)
{
    submission.policy = sequence->policy;
    submission.priority = sequence->policy ? sequence->policy->priority : 0;
    if (sequence->status == WEFT_OK)
        sequence->status = wf_recording_add(sequence->recording, sequence->planner, &submission);
}

void wf_sequence_copy(wf_sequence *sequence, weft_buffer to, weft_buffer from)
{
    const weft_access accesses[] = {weft_write(to), weft_read(from)};
    wf_sequence_add(sequence,
                    (wf_submission){.kind = WF_SUBMIT_COPY, .accesses = accesses, .count = 2});
}

void wf_text_launch_add(wf_text_launch *launch, const char *name, uint32_t role, weft_buffer slice,
                        const weft_type *type)
{
    launch->slices[launch->count] = slice;
    launch->parameters[launch->count++] =
        (weft_parameter_){name, type ? wf_type_of_number(type) : launch->function->type, role,
                          role != WEFT_ROLE_VALUE_, .basic = type ? 0 : launch->function->basic};
}

static weft_status make_kernel(const wf_text_launch *launch, const char *verb,
                               const wf_kernel **kernel)
{
    const wf_binary_function *const function = launch->function;
    char name[256];
    (void)snprintf(name, sizeof name, "%s_%.200s", verb, function->name);
    const weft_kernel_ draft = {.name = name,
                                .body = launch->body.data,
                                .rank = 1,
                                .parameter_count = launch->count,
                                .parameters = launch->parameters,
                                .file = function->file,
                                .line = function->line,
                                .flags = function->flags & (WEFT_IS_CXX_ | WEFT_UNSIGNED_CHAR_ |
                                                            WEFT_LAST_ARGUMENT_FIRST_)};
    return launch->body.failed ? wf_no_memory()
                               : wf_kernel_from_text(&draft, function->common, kernel);
}

void wf_text_launch_submit(wf_text_launch *launch, const char *verb, int64_t iterations)
{
    wf_sequence *const sequence = launch->sequence;
    const wf_kernel *kernel = NULL;
    if (sequence->status == WEFT_OK)
        sequence->status = make_kernel(launch, verb, &kernel);
    wf_text_free(&launch->body);
    if (!kernel || sequence->status != WEFT_OK)
        return;
    const weft_box range = weft_shape(iterations);
    int64_t args[WF_MAX_STEP_PARAMETERS * (1 + 2 * WEFT_MAX_RANK)] = {0};
    weft_access accesses[WF_MAX_STEP_PARAMETERS];
    wf_submission submission = {WF_SUBMIT_KERNEL,  accesses, 0,      args,
                                kernel->args_size, NULL,     kernel, .range = &range};
    for (uint32_t k = 0; k < launch->count; k++) {
        const weft_parameter_ *const parameter = &kernel->parameters[k];
        if (parameter->role == WEFT_ROLE_VALUE_)
            args[parameter->offset / sizeof *args] = launch->value;
        else
            accesses[submission.count++] = (weft_access){
                parameter->role == WEFT_ROLE_IN_ ? WEFT_READ : WEFT_UPDATE, launch->slices[k]};
    }
    wf_sequence_add(sequence, submission);
}

weft_status wf_run_once(wf_recording *recording, wf_replays *replays, wf_queue *queue,
                        const weft_policy *policy, wf_ref *event)
{
    wf_replayable graph;
    wf_replayable_init(&graph, replays, queue->planner);
    graph.runs_once = true;
    graph.recording = *recording;
    *recording = (wf_recording){0};
    wf_substitutes_sort(&graph.recording.temporaries);
    wf_replayable_enter(&graph);
    const weft_status status = wf_replay(&graph, queue, policy, 1, event);
    (void)wf_replayable_leave(&graph);
    wf_replayable_free(&graph);
    return status;
}
