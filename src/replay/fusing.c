#include "replay/fusing.h"

#include <stdlib.h>
#include <string.h>

#include "device/fused.h"

/* A larger element that only one member names is left to that member, which may want only part. */
enum { LARGEST_HELD = 128, LARGEST_ALWAYS_HELD = 8 };

typedef struct {
    wf_recipe recipe;
    const wf_step *steps[WF_MOST_MEMBERS];
    struct {
        const wf_argument *argument; /* the first that names it */
        uint32_t users;
        bool can_be_held, follows_indices;
    } arrays[WF_MAX_PARAMETERS];
    uint64_t held_bytes, reduced_bytes, args_size;
} group;

static bool has_atomics(const weft_kernel_ *kernel)
{
    for (const weft_common_ *common = *kernel->common; common; common = common->next)
        if (strstr(common->text, "weft_atomic_"))
            return true;
    return strstr(kernel->body, "weft_atomic_") != NULL;
}

wf_obstacle_kind wf_why_not_free(const wf_step *step)
{
    const weft_policy *const policy = wf_step_submission(step)->policy;
    if (!step->facts)
        return WF_NO_KERNELS;
    if (wf_step_submission(step)->kernel->scratch)
        return WF_HAS_TEAMS;
    bool is_told =
        policy && (policy->schedule || policy->threads || policy->columns || policy->min_blocks);
    for (int32_t d = 0; d < WEFT_MAX_RANK && policy; d++)
        is_told |= policy->tile[d] != 0;
    return is_told ? WF_HAS_POLICY : WF_FUSED;
}

/* Whether each iteration names one element, and no other iteration names that. */
static bool is_one_to_one(const wf_argument *argument, const weft_box *range)
{
    uint32_t told_apart = 0;
    for (int32_t e = 0; e < argument->hull.rank; e++) {
        if (!argument->motions || !argument->motions[e].is_exact)
            return false;
        uint32_t moving = 0;
        for (int32_t d = 0; d < range->rank; d++)
            moving |= (uint32_t)(argument->motions[e].slope[d] != 0) << d;
        told_apart |= moving & (moving - 1) ? 0 : moving;
    }
    for (int32_t d = 0; d < range->rank; d++)
        if (!(told_apart >> d & 1) && wf_box_extent(range, d) > 1)
            return false;
    return true;
}

static bool follows_indices(const wf_argument *argument, const weft_box *range)
{
    bool follows = argument->hull.rank == range->rank;
    for (int32_t d = 0; d < range->rank && follows; d++)
        follows = wf_motion_follows(&argument->motions[d], d);
    return follows;
}

static bool name_the_same(const wf_argument *a, const wf_argument *b)
{
    for (int32_t e = 0; e < a->hull.rank; e++)
        if (a->motions[e].lo != b->motions[e].lo ||
            memcmp(a->motions[e].slope, b->motions[e].slope, sizeof a->motions[e].slope) != 0)
            return false;
    return true;
}

/* Sets *is_related if the argument depends on an earlier member. */
static wf_obstacle add_argument(group *g, const wf_step *step, uint32_t k, bool *is_related)
{
    wf_recipe *const recipe = &g->recipe;
    const wf_argument *const argument = &step->arguments[k];
    const weft_parameter_ *const parameter = step->facts->buffers[k];
    const weft_box *const range = &step->entry->range;
    const bool can_be_held = parameter->type.size <= LARGEST_HELD &&
                             parameter->type.alignment <= WF_CACHE_LINE &&
                             is_one_to_one(argument, range);
    uint32_t own = recipe->array_count;
    for (uint32_t n = 0; n < recipe->array_count; n++) {
        const wf_argument *const other = g->arrays[n].argument;
        if (!wf_arguments_overlap(argument, other))
            continue;
        const bool conflicts = recipe->arrays[n].stores || argument->print.mode & WEFT_WRITE;
        if (can_be_held && g->arrays[n].can_be_held && name_the_same(argument, other))
            own = n;
        else if (conflicts)
            return (wf_obstacle){other->motions ? WF_NOT_ELEMENTWISE : WF_NEEDS_RESULT,
                                 argument->prop};
        *is_related |= conflicts && recipe->arrays[n].member != recipe->member_count;
    }
    if (own == WF_MAX_PARAMETERS)
        return (wf_obstacle){WF_TOO_LARGE, NULL};
    wf_fused_array *const array = &recipe->arrays[own];
    if (own == recipe->array_count) {
        recipe->array_count++;
        array->member = (uint8_t)recipe->member_count;
        array->parameter = (uint8_t)(parameter - wf_step_submission(step)->kernel->parameters);
        g->arrays[own].argument = argument;
        g->arrays[own].can_be_held = g->arrays[own].follows_indices = can_be_held;
        g->held_bytes += can_be_held ? parameter->type.size : 0;
        g->reduced_bytes += parameter->rank ? 0 : parameter->type.size;
    }
    g->arrays[own].users++;
    g->arrays[own].follows_indices &= can_be_held && follows_indices(argument, range);
    array->loads |= array->member == recipe->member_count && argument->print.mode & WEFT_READ;
    array->stores |= (argument->print.mode & WEFT_WRITE) != 0;
    recipe->members[recipe->member_count].arrays[k] = (uint8_t)own;
    return (wf_obstacle){WF_FUSED, NULL};
}

static wf_obstacle_kind why_not_beside(const group *g, const wf_step *step)
{
    const wf_submission *const submission = wf_step_submission(step);
    const wf_submission *const first =
        wf_step_submission(g->recipe.member_count ? g->steps[0] : step);
    if (wf_why_not_free(step))
        return wf_why_not_free(step);
    if (has_atomics(submission->kernel))
        return WF_HAS_ATOMICS;
    if (first->range->rank != submission->range->rank ||
        !wf_box_equal(first->range, submission->range))
        return WF_OTHER_RANGE;
    if (first->priority != submission->priority)
        return WF_HAS_POLICY;
    return g->recipe.member_count == WF_MOST_MEMBERS ? WF_TOO_LARGE : WF_FUSED;
}

/* After an obstacle the group is of no more use. Kernels that have loops and need nothing from each
 * other are better run side by side. */
static wf_obstacle add_member(group *g, const wf_step *step)
{
    const weft_kernel_ *const kernel = wf_step_submission(step)->kernel;
    wf_recipe *const recipe = &g->recipe;
    wf_obstacle obstacle = {why_not_beside(g, step), NULL};
    bool is_related = !recipe->member_count;
    for (uint32_t k = 0; !obstacle.kind && k < step->facts->buffer_count; k++)
        obstacle = add_argument(g, step, k, &is_related);
    if (obstacle.kind)
        return obstacle;
    if (!is_related &&
        !(step->facts->is_simple && g->steps[recipe->member_count - 1]->facts->is_simple))
        return (wf_obstacle){WF_UNRELATED, NULL};

    wf_member *const member = &recipe->members[recipe->member_count];
    member->kernel = kernel;
    member->identity = step->facts;
    member->args_at = wf_align(sizeof(wf_fused_head) + g->args_size, kernel->args_alignment);
    g->args_size = member->args_at + kernel->args_size - sizeof(wf_fused_head);
    g->steps[recipe->member_count++] = step;
    const bool fits = kernel->args_alignment <= WF_CACHE_LINE &&
                      member->args_at + kernel->args_size <= WF_MOST_FUSED_ARGUMENTS &&
                      g->held_bytes <= WF_MOST_HELD_BYTES &&
                      g->reduced_bytes <= WF_MOST_REDUCED_BYTES;
    return (wf_obstacle){fits ? WF_FUSED : WF_TOO_LARGE, NULL};
}

static uint32_t gather(group *g, const wf_stretch *stretch, wf_obstacle *obstacle)
{
    memset(g, 0, sizeof *g);
    uint32_t count = 0;
    while (count < stretch->count &&
           !(*obstacle = add_member(g, wf_stretch_step(stretch, count))).kind)
        count++;
    return count;
}

uint32_t wf_fusion_length(const wf_stretch *stretch, wf_obstacle *obstacle)
{
    group g;
    *obstacle = (wf_obstacle){WF_NO_KERNELS, NULL};
    return wf_stretch_step(stretch, 0)->facts ? (uint32_t)wf_max(gather(&g, stretch, obstacle), 1)
                                              : 1;
}

void wf_fusion_rule_out(const wf_stretch *stretch, bool *is_elided)
{
    const uint32_t length = stretch->script->step_count;
    for (uint32_t k = 0; k < stretch->count; k++) {
        const wf_step *const step = wf_stretch_step(stretch, k);
        const uint32_t own = (stretch->first + k) % length;
        for (uint32_t n = 0; n < (step->facts ? step->facts->buffer_count : step->touch_count);
             n++) {
            const wf_prop *const prop =
                step->facts ? step->arguments[n].prop : step->touches[n].prop;
            if (prop && (stretch->count == 1 || own - prop->first_step > k ||
                         prop->last_step - own >= stretch->count - k))
                is_elided[prop->id] = false;
        }
    }
    if (stretch->count == 1)
        return;
    group g;
    wf_obstacle none;
    gather(&g, stretch, &none);
    for (uint32_t n = 0; n < g.recipe.array_count; n++)
        is_elided[g.arrays[n].argument->prop->id] &= g.arrays[n].follows_indices;
}

static void settle_arrays(group *g, const bool *is_elided)
{
    for (uint32_t n = 0, places = 0; n < g->recipe.array_count; n++) {
        wf_fused_array *const array = &g->recipe.arrays[n];
        const wf_prop *const prop = g->arrays[n].argument->prop;
        array->is_temporary = is_elided[prop->id];
        array->is_held =
            g->arrays[n].can_be_held && (array->is_temporary || g->arrays[n].users > 1 ||
                                         prop->like.type.size <= LARGEST_ALWAYS_HELD);
        array->place = array->is_temporary ? 0 : (uint8_t)places++;
    }
}

weft_status wf_fusion_get(wf_fusions *fusions, const wf_stretch *stretch, const bool *is_elided,
                          const wf_fusion **fusion)
{
    group g;
    wf_obstacle none;
    gather(&g, stretch, &none);
    settle_arrays(&g, is_elided);
    uint64_t hash = g.recipe.array_count;
    for (uint32_t m = 0; m < g.recipe.member_count; m++)
        hash = wf_mix(hash ^ (uintptr_t)g.recipe.members[m].identity);

    wf_lock_take(&fusions->lock);
    wf_fusion **link = &fusions->buckets[hash % WF_COUNT(fusions->buckets)];
    while (*link && memcmp(&(*link)->recipe, &g.recipe, sizeof g.recipe) != 0)
        link = &(*link)->next;
    if (!*link && (*link = calloc(1, sizeof **link))) {
        (*link)->recipe = g.recipe;
        wf_fusion_complete(*link);
        for (int32_t isa = 0; isa < WEFT_ISA_COUNT_; isa++)
            (*link)->kernel.loop[isa] = wf_fused_loop;
    }
    *fusion = *link;
    wf_lock_drop(&fusions->lock);
    return *fusion ? WEFT_OK : wf_no_memory();
}

void wf_fusions_free(wf_fusions *fusions)
{
    for (size_t k = 0; k < WF_COUNT(fusions->buckets); k++) {
        for (wf_fusion *fusion = fusions->buckets[k], *next = NULL; fusion; fusion = next) {
            next = fusion->next;
            free(fusion);
        }
    }
}
