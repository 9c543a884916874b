#include "autodiff/storage.h"
#include "util/thread.h"

static void differentiate(void *self)
{
    wf_ad_job *const job = self;
    wf_ad_read_program(job, job->original);
    job->recording = &job->without_sections;
    if (wf_ad_remove_sections(job))
        wf_ad_read_program(job, &job->without_sections);
    job->recording = &job->rewritten;
    if (wf_ad_rewrite(job))
        wf_ad_read_program(job, &job->rewritten);
    job->recording = &job->derived;
    if (job->wanted->is_adjoint)
        wf_ad_add_adjoint(job);
    else
        wf_ad_add_tangent(job);
}

static weft_status run(void *job)
{
    return wf_workspace_run(&((wf_ad_job *)job)->workspace, differentiate, job);
}

static void free_job(wf_ad_job *job)
{
    wf_graph_ir_free(&job->ir);
    wf_recording_free(&job->without_sections, job->planner);
    wf_recording_free(&job->rewritten, job->planner);
    wf_recording_free(&job->derived, job->planner);
    wf_text_free(&job->text);
}

weft_status wf_differentiate(wf_planner *planner, const wf_recording *original,
                             const wf_differentiation *wanted, wf_recording *derived)
{
    wf_arena arena = {0};
    wf_ad_job job = {
        .workspace = {.arena = &arena}, .planner = planner, .wanted = wanted, .original = original};
    const weft_status status = wf_run_on_large_stack(run, &job);
    if (status == WEFT_OK) {
        wf_substitutes_sort(&job.derived.temporaries);
        *derived = job.derived;
        job.derived = (wf_recording){0};
    }
    free_job(&job);
    wf_arena_free(&arena);
    return status;
}

typedef struct {
    wf_ad_job job;
    wf_graph_state *state;
} state_finder;

static void list_state(void *self)
{
    wf_ad_job *const job = &((state_finder *)self)->job;
    wf_graph_state *const state = ((state_finder *)self)->state;
    const wf_ad_program *const program = &job->program;
    const size_t inputs = job->wanted->input_count;
    const size_t duals = inputs + job->wanted->output_count;
    wf_ad_read_program(job, job->original);
    *state = (wf_graph_state){
        2 * duals, WF_NEW(&job->workspace, wf_saved_slice, 2 * duals + program->buffer_count)};
    for (size_t k = 0; k < duals; k++) {
        const wf_ad_dual *const dual =
            k < inputs ? &program->inputs[k] : &program->outputs[k - inputs];
        const int64_t size = wf_box_volume(&dual->box) * (int64_t)dual->buffer->form.type.size;
        state->slices[k] = (wf_saved_slice){wf_ad_slice(job, dual->buffer->own.handle, &dual->box),
                                            size, wf_ad_element(job, dual->buffer), NULL};
        state->slices[duals + k] = (wf_saved_slice){dual->derivative, size, NULL, NULL};
    }
    for (uint32_t k = 0; k < program->buffer_count; k++) {
        const wf_ad_buffer *const buffer = program->buffers[k];
        if (buffer->end_of_writes && !buffer->is_temporary)
            state->slices[state->count++] = (wf_saved_slice){
                wf_ad_slice(job, buffer->own.handle, &buffer->written),
                wf_box_volume(&buffer->written) * (int64_t)buffer->form.type.size, NULL, NULL};
    }
}

weft_status wf_find_graph_state(wf_planner *planner, const wf_recording *recording,
                                const wf_differentiation *wanted, wf_arena *arena,
                                wf_graph_state *state)
{
    state_finder finder = {{.workspace = {.arena = arena},
                            .planner = planner,
                            .wanted = wanted,
                            .original = recording},
                           state};
    finder.job.recording = &finder.job.derived;
    const weft_status status = wf_workspace_run(&finder.job.workspace, list_state, &finder);
    free_job(&finder.job);
    return status;
}
