/* Which runs a trial is put through, and what they prove. */
#include "check/trial.h"

enum { CONFIRMATIONS = 3 };

static const wf_variation unvaried = {0};

static bool convict(wf_verdict *verdict, wf_offence offence, const wf_shadow *shadow, int64_t place)
{
    verdict->offence = offence;
    verdict->shadow = shadow;
    wf_index_at(offence == WF_UNWRITTEN ? &shadow->hull : &shadow->box, place, verdict->element);
    return true;
}

static bool finds_stray_write(const wf_trial *trial, wf_verdict *verdict)
{
    for (uint32_t k = 0; k < trial->shadow_count; k++)
        if (trial->shadows[k].stray >= 0)
            return convict(verdict, WF_STRAY_WRITE, &trial->shadows[k], trial->shadows[k].stray);
    return false;
}

static bool finds_far_access(const wf_trial *trial, wf_verdict *verdict)
{
    for (uint32_t k = 0; k < trial->shadow_count; k++) {
        int64_t place = 0;
        bool is_write = false;
        if (wf_shadow_find_far(&trial->shadows[k], &place, &is_write))
            return convict(verdict, is_write ? WF_STRAY_WRITE : WF_FAR_ACCESS, &trial->shadows[k],
                           place);
    }
    return false;
}

static bool finds_unwritten(const wf_trial *trial, wf_verdict *verdict)
{
    for (uint32_t k = 0; k < trial->shadow_count; k++) {
        const int64_t place = wf_find_unwritten(&trial->shadows[k]);
        if (place >= 0)
            return convict(verdict, WF_UNWRITTEN, &trial->shadows[k], place);
    }
    return false;
}

/* An output that keeps its old contents may read them, so these runs show nothing else. */
static bool finds_unwritten_among_kept(wf_trial *trial, wf_verdict *verdict)
{
    bool any = false;
    for (uint32_t k = 0; k < trial->shadow_count; k++)
        any |= trial->shadows[k].array->is_promised && !trial->shadows[k].array->is_dropped;
    if (!any)
        return false;
    wf_trial_expect(trial, (wf_variation){.blanks_promised = true});
    wf_trial_run(trial, (wf_variation){.seconds = UINT32_MAX, .blanks_promised = true});
    return finds_unwritten(trial, verdict);
}

static wf_variation surrounded(wf_surround surround, int64_t changed)
{
    return (wf_variation){.surround = surround, .changed = changed};
}

static bool changes_results(wf_trial *trial, wf_variation variation)
{
    wf_trial_run(trial, variation);
    return wf_trial_differs(trial);
}

bool wf_trial_is_suspect(wf_trial *trial)
{
    wf_verdict unused;
    wf_trial_expect(trial, unvaried);
    return finds_stray_write(trial, &unused) ||
           changes_results(trial, (wf_variation){WF_HIGH, trial->place_count, UINT32_MAX, false}) ||
           finds_stray_write(trial, &unused) || finds_unwritten(trial, &unused) ||
           changes_results(trial, surrounded(WF_REAL, trial->place_count)) ||
           finds_stray_write(trial, &unused) || finds_far_access(trial, &unused) ||
           finds_unwritten_among_kept(trial, &unused);
}

/* Whether the step from one variation to the other changes the results, time after time. */
static bool is_the_cause(wf_trial *trial, wf_variation before, wf_variation after)
{
    for (int32_t k = 0; k < CONFIRMATIONS; k++)
        if (!changes_results(trial, after) || changes_results(trial, before) ||
            changes_results(trial, before))
            return false;
    return true;
}

/* Changes the poison of ever more places, to find the one that tips the results. */
static bool finds_stray_read(wf_trial *trial, wf_surround surround, wf_verdict *verdict)
{
    int64_t harmless = 0;
    int64_t harmful = trial->place_count;
    if (!harmful || !changes_results(trial, surrounded(surround, harmful)))
        return finds_stray_write(trial, verdict);
    while (harmful - harmless > 1) {
        const int64_t middle = harmless + (harmful - harmless) / 2;
        *(changes_results(trial, surrounded(surround, middle)) ? &harmful : &harmless) = middle;
    }
    if (!is_the_cause(trial, surrounded(surround, harmless), surrounded(surround, harmful)))
        return false;
    const wf_shadow *shadow = trial->shadows;
    for (; harmless >= shadow->count; shadow++)
        harmless -= shadow->count;
    return convict(verdict, WF_STRAY_READ, shadow, harmless);
}

static bool finds_use_of_blanks(wf_trial *trial, wf_verdict *verdict)
{
    for (uint32_t k = 0; k < trial->shadow_count; k++) {
        const wf_variation second = {.seconds = 1U << k};
        if (!trial->shadows[k].array->is_dropped)
            continue;
        const bool differs = changes_results(trial, second);
        if (finds_unwritten(trial, verdict))
            return true;
        if (differs && is_the_cause(trial, unvaried, second))
            return convict(verdict, WF_READS_OLD, &trial->shadows[k], 0);
    }
    return false;
}

/* A stray read comes before the other offences, since it may have led to them. */
wf_verdict wf_trial_judge(wf_trial *trial)
{
    wf_verdict stray_write = {.offence = WF_SOUND};
    wf_verdict verdict = {.offence = WF_SOUND};
    wf_trial_expect(trial, unvaried);
    (void)finds_stray_write(trial, &stray_write);
    if (finds_stray_read(trial, WF_HIGH, &verdict))
        return verdict;
    if (stray_write.offence != WF_SOUND)
        return stray_write;
    (void)(finds_stray_read(trial, WF_REAL, &verdict) || finds_far_access(trial, &verdict) ||
           finds_use_of_blanks(trial, &verdict) || finds_unwritten_among_kept(trial, &verdict));
    return verdict;
}
