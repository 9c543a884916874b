/* Binomial checkpointing, after Griewank, with the memory that is left over used as tape.
 *
 * A stage is a step that adds to the tape, with the steps up to the next such one. Stages whose
 * tape fits in the budget are run once and reversed. Otherwise the state is saved, the first stages
 * are run with no tape, and the rest are reversed with what is left of the budget. The state is
 * then restored for the first stages.
 *
 * With the budget m, and no stage run more than t extra times, the tape that can be reversed is
 *
 *     capacity(m, 0) = m,   capacity(m, t) = capacity(m, t - 1) + capacity(m - state, t). */
#include <math.h>

#include "autodiff/tape.h"

typedef struct {
    wf_tape *tape;
    wf_reverse_step *reverse; /* NULL in a trial */
    uint32_t stage_count;
    uint32_t *starts; /* the first step of each stage, and the end of the last */
    int64_t *before;  /* the tape of the stages before each */
    int64_t largest_stage;
    double *capacities;
} schedule;

typedef struct {
    wf_ad_buffer *buffer;
    wf_storage_slot *slot;
} saved_buffer;

typedef struct {
    uint32_t count;
    saved_buffer *buffers;
} checkpoint;

static schedule make_schedule(wf_tape *tape, wf_reverse_step *reverse)
{
    wf_workspace *const workspace = &tape->job->workspace;
    const wf_ad_program *const program = &tape->job->program;
    const uint32_t most = program->step_count + 2;
    schedule s = {tape,
                  reverse,
                  1,
                  WF_NEW(workspace, uint32_t, most),
                  WF_NEW(workspace, int64_t, most),
                  0,
                  WF_NEW(workspace, double, most)};
    for (uint32_t k = 0; k < program->step_count; k++) {
        const int64_t bytes = program->steps[k].tape_bytes;
        if (bytes && s.before[s.stage_count]) {
            s.starts[s.stage_count++] = k;
            s.before[s.stage_count] = s.before[s.stage_count - 1];
        }
        s.before[s.stage_count] += bytes;
        s.largest_stage = wf_max(s.largest_stage, bytes);
    }
    s.starts[s.stage_count] = program->step_count;
    return s;
}

/* Also drops the buffers that have no slot from the list. */
static checkpoint save(wf_tape *tape)
{
    uint32_t kept = 0;
    for (uint32_t k = 0; k < tape->listed_count; k++) {
        wf_ad_buffer *const buffer = tape->listed[k];
        buffer->is_listed = buffer->value != NULL;
        if (buffer->is_listed)
            tape->listed[kept++] = buffer;
    }
    tape->listed_count = kept;
    checkpoint made = {0, WF_NEW(&tape->job->workspace, saved_buffer, kept)};
    for (uint32_t k = 0; k < kept; k++)
        if (tape->listed[k]->is_live)
            made.buffers[made.count++] =
                (saved_buffer){tape->listed[k], wf_slot_share(tape->listed[k]->value)};
    return made;
}

static void restore(wf_tape *tape, const checkpoint *saved)
{
    while (tape->listed_count) {
        wf_ad_buffer *const buffer = tape->listed[--tape->listed_count];
        wf_slot_release(&buffer->value);
        buffer->is_listed = false;
    }
    for (uint32_t k = 0; k < saved->count; k++) {
        wf_ad_buffer *const buffer = tape->listed[tape->listed_count++] = saved->buffers[k].buffer;
        buffer->value = wf_slot_share(saved->buffers[k].slot);
        buffer->is_listed = buffer->is_live = true;
    }
}

/* Returns the first stage of the part that is reversed first. */
static uint32_t split(const schedule *s, uint32_t lo, uint32_t hi, int64_t budget)
{
    const int64_t state = s->tape->state_bytes;
    const int64_t levels = wf_clamp((budget - s->largest_stage) / state, 1, hi - lo);
    const double whole = (double)(s->before[hi] - s->before[lo]);
    double *const capacity = s->capacities;
    for (int64_t level = 0; level <= levels; level++)
        capacity[level] = (double)wf_max(budget - level * state, 1);
    double first = 0;
    do {
        first = fmin(capacity[0], whole - capacity[1]);
        for (int64_t level = levels; level--;)
            capacity[level] += capacity[level + 1];
    } while (capacity[0] < whole && levels > 1);
    uint32_t middle = hi - 1;
    first = levels > 1 ? first : whole - (double)(budget - state);
    for (uint32_t least = lo + 1; least < middle;) {
        const uint32_t tried = least + (middle - least) / 2;
        if ((double)(s->before[tried + (levels > 1)] - s->before[lo]) >= first + (levels > 1))
            middle = tried;
        else
            least = tried + 1;
    }
    return middle;
}

static void reverse_with_tape(const schedule *s, uint32_t lo, uint32_t hi)
{
    wf_ad_job *const job = s->tape->job;
    wf_tape_run(s->tape, s->starts[lo], s->starts[hi], true);
    for (uint32_t nth = s->starts[hi]; nth-- > s->starts[lo];) {
        wf_ad_step *const step = &job->program.steps[nth];
        if (s->reverse)
            s->reverse(job, step);
        wf_slot_release(&step->log);
        for (uint32_t k = 0; k < step->count; k++)
            wf_slot_release(&step->operands[k].tape);
    }
}

static bool fits(const schedule *s, uint32_t lo, uint32_t hi, int64_t budget)
{
    return hi - lo == 1 || s->before[hi] - s->before[lo] <= budget;
}

static void reverse_stages(const schedule *s, uint32_t lo, uint32_t hi, int64_t budget)
{
    const checkpoint saved = fits(s, lo, hi, budget) ? (checkpoint){0} : save(s->tape);
    while (!fits(s, lo, hi, budget)) {
        const uint32_t middle = split(s, lo, hi, budget);
        wf_tape_run(s->tape, s->starts[lo], s->starts[middle], false);
        reverse_stages(s, middle, hi, budget - s->tape->state_bytes);
        restore(s->tape, &saved);
        hi = middle;
    }
    for (uint32_t k = 0; k < saved.count; k++)
        wf_slot_release(&saved.buffers[k].slot);
    reverse_with_tape(s, lo, hi);
}

void wf_run_with_checkpoints(wf_tape *tape, int64_t budget, wf_reverse_step *reverse)
{
    const schedule s = make_schedule(tape, reverse);
    reverse_stages(&s, 0, s.stage_count, budget);
}

static int64_t try_budget(const schedule *s, int64_t budget)
{
    wf_tape_start(s->tape);
    reverse_stages(s, 0, s->stage_count, budget);
    return s->tape->job->values.bytes - s->tape->temporary_bytes;
}

/* The budget leaves out the state that is being worked on, and slots of one shape cannot serve for
 * another. So trials find what a budget really takes. */
int64_t wf_choose_tape_budget(wf_tape *tape)
{
    wf_ad_job *const job = tape->job;
    wf_recording *const recording = job->recording;
    const schedule s = make_schedule(tape, NULL);
    const int64_t limit = job->wanted->tape_memory;
    const int64_t least = tape->state_bytes + s.largest_stage;
    job->recording = NULL;
    wf_tape_start(tape);
    tape->leaves_out_logs = true;
    wf_tape_run(tape, 0, job->program.step_count, false);
    tape->leaves_out_logs = false;
    tape->temporary_bytes = job->values.bytes;
    int64_t budget = INT64_MAX;
    int64_t taken = tape->whole_bytes = try_budget(&s, budget);
    for (int64_t step = 1; taken > limit; step *= 2) {
        if (budget == least)
            wf_ad_try(job, wf_fail(WEFT_ERR_NO_MEMORY,
                                   "the option tape_memory is %" PRId64 " bytes, but this adjoint "
                                   "needs at least %" PRId64,
                                   limit, wf_min(taken, tape->whole_bytes)));
        budget = wf_max(budget == INT64_MAX ? limit : budget - wf_max(taken - limit, step), least);
        taken = try_budget(&s, budget);
    }
    job->recording = recording;
    return budget;
}
