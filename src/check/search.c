/* Trying all of a launch's range, in parts whose shadows are small, and halving a suspect part
 * until one iteration is left. */
#include <math.h>

#include "check/reach.h"
#include "check/trial.h"
#include "util/error.h"

#define SMALL_BYTES 0x1p20
#define LARGE_BYTES 0x1p26
#define SPARSE_BYTES 4096.0 /* for each iteration */

enum { MOST_HALVINGS = 61 + WEFT_MAX_RANK }; /* a range has up to 2^61 iterations */

static void halve(const weft_box *range, int32_t d, weft_box halves[2])
{
    halves[0] = halves[1] = *range;
    halves[0].dim[d].hi = halves[1].dim[d].lo = range->dim[d].lo + wf_box_extent(range, d) / 2;
}

static double bytes_named(const wf_checked_launch *launch, const weft_box *range)
{
    weft_box hulls[WF_MAX_PARAMETERS];
    wf_named_hulls(launch, range, hulls);
    double bytes = 0;
    for (uint32_t k = 0; k < launch->array_count; k++)
        bytes += (double)wf_box_volume(&hulls[k]) * (double)launch->arrays[k].parameter->type.size;
    return bytes;
}

static bool halves_to_save_memory(const wf_checked_launch *launch, const weft_box *range,
                                  weft_box halves[2])
{
    const double bytes = bytes_named(launch, range);
    if (bytes < SMALL_BYTES ||
        bytes < fmin(LARGE_BYTES, SPARSE_BYTES * (double)wf_box_volume(range)))
        return false;
    for (int32_t d = 0; d < range->rank; d++) {
        if (wf_box_extent(range, d) < 2)
            continue;
        halve(range, d, halves);
        if (bytes_named(launch, &halves[0]) + bytes_named(launch, &halves[1]) < 1.7 * bytes)
            return true;
    }
    return false;
}

/* Tries the range's first iterations. */
static weft_status suspect(const wf_checked_launch *launch, const weft_box *range,
                           int64_t iterations, bool is_careful, bool *is_suspect)
{
    wf_trial trial;
    const weft_status status = wf_trial_open(&trial, launch, range, false);
    trial.iterations = iterations;
    trial.is_careful = is_careful;
    *is_suspect = status == WEFT_OK && wf_trial_is_suspect(&trial);
    wf_trial_close(&trial);
    return status;
}

/* Stops early if neither half is suspect alone, as when a shared counter overruns an array. */
static weft_status narrow_to_a_half(const wf_checked_launch *launch, weft_box *range)
{
    for (int32_t d = 0; d < range->rank; d++) {
        for (bool found = true; found && wf_box_extent(range, d) > 1;) {
            weft_box halves[2];
            halve(range, d, halves);
            found = false;
            for (size_t k = 0; k < WF_COUNT(halves) && !found; k++) {
                WF_TRY(suspect(launch, &halves[k], wf_box_volume(&halves[k]), true, &found));
                *range = found ? halves[k] : *range;
            }
        }
    }
    return WEFT_OK;
}

static weft_status count_until_suspect(const wf_checked_launch *launch, const weft_box *range,
                                       int64_t *iterations)
{
    *iterations = wf_box_volume(range);
    for (int64_t sound = 0; *iterations - sound > 1;) {
        const int64_t middle = sound + (*iterations - sound) / 2;
        bool is_suspect = false;
        WF_TRY(suspect(launch, range, middle, true, &is_suspect));
        *(is_suspect ? iterations : &sound) = middle;
    }
    return WEFT_OK;
}

static weft_status judge(const wf_checked_launch *launch, const weft_box *range, int64_t iterations,
                         bool is_roomy)
{
    wf_trial trial;
    weft_status status = wf_trial_open(&trial, launch, range, is_roomy);
    trial.iterations = iterations;
    trial.is_careful = true;
    const wf_verdict verdict =
        status == WEFT_OK ? wf_trial_judge(&trial) : (wf_verdict){.offence = WF_SOUND};
    if (verdict.offence != WF_SOUND)
        status = wf_trial_blame(&trial, &verdict);
    wf_trial_close(&trial);
    return status;
}

static weft_status check_part(const wf_checked_launch *launch, weft_box range)
{
    int64_t iterations = wf_box_volume(&range);
    bool is_suspect = false;
    WF_TRY(suspect(launch, &range, iterations, false, &is_suspect));
    if (is_suspect)
        WF_TRY(suspect(launch, &range, iterations, true, &is_suspect));
    if (!is_suspect)
        return WEFT_OK;
    WF_TRY(narrow_to_a_half(launch, &range));
    WF_TRY(count_until_suspect(launch, &range, &iterations));
    /* A read whose value is unused shows only in a margin, where a roomy shadow may have poison. */
    WF_TRY(judge(launch, &range, iterations, true));
    return judge(launch, &range, iterations, false);
}

weft_status wf_check_launch(const wf_check_op *op)
{
    const wf_checked_launch *const launch = (const wf_checked_launch *)(const void *)op;
    weft_box pending[MOST_HALVINGS + 1];
    size_t count = 0;
    weft_status status = WEFT_OK;
    pending[count++] = launch->range;
    while (count && status == WEFT_OK) {
        weft_box halves[2];
        if (halves_to_save_memory(launch, &pending[--count], halves)) {
            pending[count++] = halves[1];
            pending[count++] = halves[0];
        } else {
            status = check_part(launch, pending[count]);
        }
    }
    if (status == WEFT_ERR_NO_MEMORY)
        wf_say("kernel '%s' could not be checked: %s", launch->kernel->name, wf_message());
    return status;
}
