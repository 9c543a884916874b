#include "check/trial.h"

#include <stdlib.h>

#include "check/reach.h"
#include "device/reduce.h"
#include "util/aligned.h"
#include "util/error.h"

enum { SCRUBBED_STACK = 8192 };

static weft_status open_shadows(wf_trial *trial, bool is_roomy)
{
    const wf_checked_launch *const launch = trial->launch;
    weft_box hulls[WF_MAX_PARAMETERS];
    wf_named_hulls(launch, &trial->range, hulls);
    for (uint32_t k = 0; k < launch->array_count; k++) {
        if (launch->arrays[k].owner != k)
            continue;
        wf_shadow *const shadow = &trial->shadows[trial->shadow_count++];
        WF_TRY(wf_shadow_open(shadow, &launch->arrays[k], &hulls[k], is_roomy));
        trial->place_count += shadow->count;
        for (uint32_t alias = 0; alias < launch->array_count; alias++)
            if (launch->arrays[alias].owner == k)
                wf_shadow_bind(shadow, &launch->arrays[alias], trial->args);
    }
    return WEFT_OK;
}

static weft_status open_lanes(wf_trial *trial)
{
    const weft_kernel_ *const kernel = trial->launch->kernel;
    for (uint32_t k = 0; k < kernel->parameter_count; k++) {
        const weft_parameter_ *const parameter = &kernel->parameters[k];
        if (!wf_is_reduction(parameter->role))
            continue;
        const size_t size = WEFT_LANES_ * parameter->type.size;
        void *const lanes =
            wf_aligned_alloc((size_t)wf_max(parameter->type.alignment, WF_CACHE_LINE), size);
        if (!lanes)
            return wf_no_memory();
        wf_reduce_start(parameter, memset(lanes, 0, size), WEFT_LANES_);
        trial->reductions[trial->reduction_count] = parameter;
        trial->lanes[trial->reduction_count++] = lanes;
    }
    return WEFT_OK;
}

weft_status wf_trial_open(wf_trial *trial, const wf_checked_launch *launch, const weft_box *range,
                          bool is_roomy)
{
    const weft_kernel_ *const kernel = launch->kernel;
    *trial = (wf_trial){.launch = launch, .range = *range, .iterations = wf_box_volume(range)};
    trial->args = wf_aligned_alloc((size_t)wf_max((int64_t)kernel->args_alignment, WF_CACHE_LINE),
                                   kernel->args_size);
    trial->shadows = calloc(launch->array_count + 1, sizeof *trial->shadows);
    if (!trial->args || !trial->shadows)
        return wf_no_memory();
    memcpy(trial->args, launch->args, kernel->args_size);
    WF_TRY(open_lanes(trial));
    return open_shadows(trial, is_roomy);
}

void wf_trial_close(wf_trial *trial)
{
    for (uint32_t k = 0; k < trial->shadow_count; k++)
        wf_shadow_close(&trial->shadows[k]);
    for (uint32_t k = 0; k < trial->reduction_count; k++)
        wf_aligned_free(trial->lanes[k]);
    free(trial->shadows);
    wf_aligned_free(trial->args);
}

/* A body that stores a local struct stores its padding too: whatever was left on the stack. */
static __attribute__((noinline)) void scrub_stack(void)
{
    char stack[SCRUBBED_STACK];
    explicit_bzero(stack, sizeof stack);
}

/* Each iteration starts from the identity, so that no other's partial hides its own. */
static void take_partials(wf_trial *trial)
{
    for (uint32_t k = 0; k < trial->reduction_count; k++) {
        const char *const partial = trial->lanes[k];
        for (size_t at = 0; at < trial->reductions[k]->type.size; at++)
            trial->partials = wf_mix(trial->partials + (uint8_t)partial[at] + 1);
        wf_reduce_start(trial->reductions[k], trial->lanes[k], 1);
    }
}

/* A subscript that overflows only inside the range can leave the hull. */
static void keep_in_hull(const wf_shadow *shadow, weft_box *box)
{
    for (int32_t d = 0; d < box->rank; d++) {
        if (wf_box_extent(&shadow->hull, d) == shadow->array->shape.dim[d].hi)
            continue;
        box->dim[d].lo = wf_max(box->dim[d].lo, shadow->hull.dim[d].lo);
        box->dim[d].hi = wf_min(box->dim[d].hi, shadow->hull.dim[d].hi);
    }
}

static void run_iteration(wf_trial *trial, const int64_t *at)
{
    const weft_kernel_ *const kernel = trial->launch->kernel;
    weft_reach_ reaches[WF_MOST_SUBSCRIPTS];
    weft_box box;
    kernel->reach(trial->args, at, reaches);
    for (wf_shadow *each = trial->shadows; each < trial->shadows + trial->shadow_count; each++) {
        wf_named_box(each->array, reaches, &box);
        keep_in_hull(each, &box);
        wf_shadow_move(each, &box);
    }
    box.rank = trial->range.rank;
    for (int32_t d = 0; d < box.rank; d++)
        box.dim[d] = (struct weft_interval){at[d], at[d] + 1};
    if (trial->is_careful)
        scrub_stack();
    kernel->loop[WEFT_ISA_BASE_](trial->args, &box, trial->lanes);
    take_partials(trial);
}

void wf_trial_run(wf_trial *trial, wf_variation variation)
{
    int64_t changed = variation.changed;
    for (uint32_t k = 0; k < trial->shadow_count; k++) {
        wf_shadow *const shadow = &trial->shadows[k];
        const wf_checked_array *const array = shadow->array;
        wf_shadow_start(
            shadow, (wf_coat){variation.surround, wf_clamp(changed, 0, shadow->count),
                              variation.blanks_promised ? array->is_promised : array->is_dropped,
                              variation.seconds >> k & 1});
        changed -= shadow->count;
    }
    const weft_box *const range = &trial->range;
    int64_t at[WEFT_MAX_RANK] = {0};
    wf_index_at(range, 0, at);
    trial->partials = 0;
    for (int64_t done = 0; done < trial->iterations; done++) {
        run_iteration(trial, at);
        for (int32_t d = range->rank - 1; d >= 0 && ++at[d] == range->dim[d].hi; d--)
            at[d] = range->dim[d].lo;
    }
    for (uint32_t k = 0; k < trial->shadow_count; k++)
        wf_shadow_end(&trial->shadows[k]);
}

void wf_trial_expect(wf_trial *trial, wf_variation variation)
{
    wf_trial_run(trial, variation);
    trial->expected_partials = trial->partials;
    for (wf_shadow *each = trial->shadows; each < trial->shadows + trial->shadow_count; each++)
        if (each->result)
            memcpy(each->expected, each->result, (size_t)wf_box_volume(&each->hull) * each->size);
}

/* Bits of a struct that the blanks came through may be padding. */
static bool result_differs(const wf_shadow *shadow)
{
    const size_t bytes = (size_t)wf_box_volume(&shadow->hull) * shadow->size;
    const weft_type *const type = &shadow->array->parameter->type;
    if (!shadow->coat.blanks || !shadow->coat.with_second || !wf_is_compound(type))
        return memcmp(shadow->result, shadow->expected, bytes) != 0;
    const uint8_t only_first = (uint8_t)(wf_blank_poison(type, false) & ~shadow->blank);
    for (size_t at = 0; at < bytes; at++) {
        const uint8_t first = (uint8_t)shadow->expected[at];
        if ((first ^ (uint8_t)shadow->result[at]) & ~(first & only_first))
            return true;
    }
    return false;
}

bool wf_trial_differs(const wf_trial *trial)
{
    for (uint32_t k = 0; k < trial->shadow_count; k++)
        if (trial->shadows[k].result && result_differs(&trial->shadows[k]))
            return true;
    return trial->partials != trial->expected_partials;
}

int64_t wf_find_unwritten(const wf_shadow *shadow)
{
    if (!shadow->coat.blanks || !shadow->coat.with_second)
        return -1;
    const uint64_t first = wf_blank_poison(&shadow->array->parameter->type, false);
    const size_t size = shadow->size;
    for (int64_t place = 0, count = wf_box_volume(&shadow->hull); place < count; place++)
        if (wf_poison_length(shadow->result + (size_t)place * size, size, shadow->blank) == size &&
            wf_poison_length(shadow->expected + (size_t)place * size, size, first) == size)
            return place;
    return -1;
}
