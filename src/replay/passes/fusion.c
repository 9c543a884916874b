/* The passes that fuse neighbouring kernels, elide the temporaries between them, and drop
 * their dead stores.
 *
 * The kernels of a fusion are its members. An array is held if each iteration uses one element of
 * it, which can then stay in a register from one member to the next. */
#include "replay/passes/fusion.h"

#include <stdlib.h>
#include <string.h>

#include "replay/passes/passes.h"

/* Sizes of elements, in bytes. An element above the second size is not held if only one member
 * names it, because that member may need only a part of it. */
enum { LARGEST_HELD = 128, LARGEST_ALWAYS_HELD = 8 };

/* A fusion that is being put together, member by member. */
typedef struct {
    wf_recipe recipe;
    const wf_ir_step *steps[WF_MAX_FUSED_KERNELS];
    struct {
        const wf_ir_argument *argument; /* the first argument that names the array */
        uint32_t users;
        bool can_be_held, follows_indices;
    } arrays[WF_MAX_PARAMETERS];
    uint64_t held_bytes, reduced_bytes, args_size;
} fusion_builder;

const char *wf_obstacle_words(wf_obstacle_kind kind)
{
    static const char *const reasons[] = {
        [WF_NO_KERNELS] = "only kernels fuse",
        [WF_FUSION_IS_OFF] = WF_WHY_FUSE_IS_OFF,
        [WF_IS_LIVE] = "one of the two is submitted anew by each replay",
        [WF_HAS_TEAMS] = "one of the two is a team kernel",
        [WF_HAS_SECTIONS] = "one of the two has a reshaped, selected or strided slice",
        [WF_HAS_ATOMICS] = "one of the two has atomics, or iterations that add to one element",
        [WF_HAS_POLICY] = "their policies differ, or say how to cut the range",
        [WF_OTHER_RANGE] = "the ranges differ",
        [WF_UNRELATED] = "they are independent, and one has a loop or is long",
        [WF_NOT_ELEMENTWISE] = "they do not go element for element through ",
        [WF_NEEDS_RESULT] = "it needs the whole reduction into ",
        [WF_NEXT_ROUND] = "a fusion that goes on into the next round must take all of that round",
        [WF_OTHER_PHASE] = "a trace times the phases of a gradient apart",
        [WF_TOO_LARGE] = "the fused kernel would be too large"};
    return reasons[kind];
}

wf_obstacle_kind wf_why_not_transformable(const wf_ir_step *step)
{
    if (!step->kernel)
        return WF_NO_KERNELS;
    if (wf_step_submission(step)->kernel->is_team)
        return WF_HAS_TEAMS;
    if (step->has_sections)
        return WF_HAS_SECTIONS;
    if (step->kernel->sums.copied || step->kernel->sums.in_registers ||
        step->kernel->sums.in_tables)
        return WF_HAS_ATOMICS;
    return wf_has_cut_policy(wf_step_submission(step)->policy) ? WF_HAS_POLICY : WF_FUSED;
}

/* Whether each iteration names one element, and no other iteration names that. */
static bool is_one_to_one(const wf_ir_argument *argument, const weft_box *range)
{
    uint32_t distinguished = 0;
    for (int32_t e = 0; e < argument->hull.rank; e++) {
        if (!argument->maps || !argument->maps[e].is_exact)
            return false;
        uint32_t moving = 0;
        for (int32_t d = 0; d < range->rank; d++)
            moving |= (uint32_t)(argument->maps[e].slope[d] != 0) << d;
        distinguished |= moving & (moving - 1) ? 0 : moving;
    }
    for (int32_t d = 0; d < range->rank; d++)
        if (!(distinguished >> d & 1) && wf_box_extent(range, d) > 1)
            return false;
    return true;
}

/* Whether each subscript is the index of the same dimension plus a constant. */
static bool follows_indices(const wf_ir_argument *argument, const weft_box *range)
{
    bool follows = argument->hull.rank == range->rank;
    for (int32_t d = 0; d < range->rank && follows; d++)
        follows = wf_affine_map_is_shift(&argument->maps[d], d);
    return follows;
}

static bool name_same_element(const wf_ir_argument *a, const wf_ir_argument *b)
{
    for (int32_t e = 0; e < a->hull.rank; e++)
        if (a->maps[e].lo != b->maps[e].lo ||
            memcmp(a->maps[e].slope, b->maps[e].slope, sizeof a->maps[e].slope) != 0)
            return false;
    return true;
}

/* Adds argument `k` of the step, as a new array or as another use of a held one. Sets *is_related
 * if the argument depends on an earlier member. */
static wf_obstacle add_argument(fusion_builder *g, const wf_ir_step *step, uint32_t k,
                                bool *is_related)
{
    wf_recipe *const recipe = &g->recipe;
    const wf_ir_argument *const argument = &step->arguments[k];
    const weft_parameter_ *const parameter = step->kernel->buffers[k];
    const weft_box *const range = &step->recorded->range;
    const bool can_be_held =
        parameter->type.size <= LARGEST_HELD && parameter->type.alignment <= WF_CACHE_LINE &&
        !(step->kernel->needs_memory >> k & 1) && is_one_to_one(argument, range);
    uint32_t own = recipe->array_count;
    for (uint32_t n = 0; n < recipe->array_count; n++) {
        const wf_ir_argument *const other = g->arrays[n].argument;
        if (!wf_arguments_overlap(argument, other))
            continue;
        const bool conflicts = recipe->arrays[n].stores || argument->footprint.mode & WEFT_WRITE;
        if (can_be_held && g->arrays[n].can_be_held && name_same_element(argument, other))
            own = n;
        else if (conflicts)
            return (wf_obstacle){other->maps ? WF_NOT_ELEMENTWISE : WF_NEEDS_RESULT,
                                 argument->buffer};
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
    array->loads |= array->member == recipe->member_count && argument->footprint.mode & WEFT_READ;
    array->stores |= (argument->footprint.mode & WEFT_WRITE) != 0;
    recipe->members[recipe->member_count].arrays[k] = (uint8_t)own;
    return (wf_obstacle){WF_FUSED, NULL};
}

static wf_obstacle_kind why_incompatible(const fusion_builder *g, const wf_ir_step *step)
{
    const wf_submission *const submission = wf_step_submission(step);
    const wf_submission *const first =
        wf_step_submission(g->recipe.member_count ? g->steps[0] : step);
    if (wf_why_not_transformable(step))
        return wf_why_not_transformable(step);
    if (step->kernel->uses_atomics)
        return WF_HAS_ATOMICS;
    if (first->range->rank != submission->range->rank ||
        !wf_box_equal(first->range, submission->range))
        return WF_OTHER_RANGE;
    if (first->priority != submission->priority)
        return WF_HAS_POLICY;
    return g->recipe.member_count == WF_MAX_FUSED_KERNELS ? WF_TOO_LARGE : WF_FUSED;
}

/* Tries to add the step. After an obstacle the builder is left half updated, and must not be
 * used. */
static wf_obstacle add_member(fusion_builder *g, const wf_ir_step *step)
{
    const wf_kernel *const kernel = wf_step_submission(step)->kernel;
    wf_recipe *const recipe = &g->recipe;
    if (!step->kernel)
        return (wf_obstacle){WF_NO_KERNELS, NULL};
    wf_obstacle obstacle = {why_incompatible(g, step), NULL};
    bool is_related = !recipe->member_count;
    for (uint32_t k = 0; !obstacle.kind && k < step->kernel->buffer_count; k++)
        obstacle = add_argument(g, step, k, &is_related);
    if (obstacle.kind)
        return obstacle;
    /* Independent kernels with loops or long bodies are better run side by side. */
    if (!is_related &&
        !(step->kernel->is_simple && g->steps[recipe->member_count - 1]->kernel->is_simple))
        return (wf_obstacle){WF_UNRELATED, NULL};

    wf_member *const member = &recipe->members[recipe->member_count];
    member->kernel = kernel;
    member->args_at = wf_align(sizeof(wf_fused_head) + g->args_size, kernel->args_alignment);
    g->args_size = member->args_at + kernel->args_size - sizeof(wf_fused_head);
    g->steps[recipe->member_count++] = step;
    const bool fits = kernel->args_alignment <= WF_CACHE_LINE &&
                      member->args_at + kernel->args_size <= WF_MAX_FUSED_ARGUMENT_BYTES &&
                      g->held_bytes <= WF_MAX_HELD_BYTES &&
                      g->reduced_bytes <= WF_MAX_REDUCED_BYTES;
    return (wf_obstacle){fits ? WF_FUSED : WF_TOO_LARGE, NULL};
}

/* Starts a new fusion, and adds steps until one meets an obstacle. Returns how many were added. */
static uint32_t add_members(fusion_builder *g, const wf_step_range *steps, wf_obstacle *obstacle)
{
    memset(g, 0, sizeof *g);
    uint32_t count = 0;
    while (count < steps->count && !(*obstacle = add_member(g, wf_step_at(steps, count))).kind)
        count++;
    return count;
}

/* Returns how many of the first steps fuse, at least one. *obstacle says why the next does not. */
static uint32_t fusible_length(const wf_step_range *steps, wf_obstacle *obstacle)
{
    fusion_builder g;
    *obstacle = (wf_obstacle){WF_NO_KERNELS, NULL};
    return wf_step_at(steps, 0)->kernel ? (uint32_t)wf_max(add_members(&g, steps, obstacle), 1) : 1;
}

/* A group that continues into another round must take all of that round. Otherwise it could cut the
 * life of a temporary in two. */
static uint32_t group_length(const wf_exec_plan *plan, const wf_planner *planner,
                             const wf_step_range *rest)
{
    wf_obstacle obstacle = {WF_FUSION_IS_OFF, NULL};
    uint32_t count = planner->options.fuse ? fusible_length(rest, &obstacle) : 1;
    const uint32_t length = rest->ir->step_count;
    const uint32_t left_in_round = length - rest->first % length;
    if (count > left_in_round && (left_in_round < length || count % length)) {
        count = left_in_round < length ? left_in_round : count - count % length;
        obstacle = (wf_obstacle){WF_NEXT_ROUND, NULL};
    }
    if (count < rest->count)
        plan->obstacles[rest->first + count] = obstacle;
    return count;
}

weft_status wf_pass_group_steps(const wf_plan_builder *builder)
{
    wf_exec_plan *const plan = builder->plan;
    const uint32_t step_count = builder->steps.count;
    WF_TRY(wf_check_allocated(plan->obstacles = WF_TAKE(&plan->arena, wf_obstacle, step_count)));
    wf_step_group *groups = WF_TAKE(&plan->arena, wf_step_group, step_count);
    WF_TRY(wf_check_allocated(groups));
    for (uint32_t k = 0; k < plan->partition_count; k++) {
        wf_partition *const partition = &plan->partitions[k];
        wf_step_range rest = partition->steps;
        /* The first step of a batched partition follows a live step. */
        for (uint32_t n = 0; n < (partition->can_be_batched ? 1 : rest.count); n++)
            plan->obstacles[rest.first + n].kind = WF_IS_LIVE;
        if (!partition->can_be_batched)
            continue;
        if (k && partition[-1].can_be_batched)
            plan->obstacles[rest.first].kind = WF_OTHER_PHASE;
        partition->groups = groups;
        while (rest.count) {
            const uint32_t count = group_length(plan, builder->planner, &rest);
            groups[partition->group_count++].steps = (wf_step_range){rest.ir, rest.first, count};
            rest.first += count;
            rest.count -= count;
        }
        groups += partition->group_count;
    }
    return WEFT_OK;
}

/* Clears is_elided[] for each temporary that this group needs in memory. A temporary stays elided
 * only if a fusion contains its whole life, and its subscripts are the indices plus constants. */
static void keep_needed_temporaries(const wf_step_range *steps, bool *is_elided)
{
    const uint32_t length = steps->ir->step_count;
    for (uint32_t k = 0; k < steps->count; k++) {
        const wf_ir_step *const step = wf_step_at(steps, k);
        const uint32_t own = (steps->first + k) % length;
        for (uint32_t n = 0; n < (step->kernel ? step->kernel->buffer_count : step->access_count);
             n++) {
            const wf_ir_buffer *const buffer =
                step->kernel ? step->arguments[n].buffer : step->accesses[n].buffer;
            if (buffer && (steps->count == 1 || own - buffer->first_step > k ||
                           buffer->last_step - own >= steps->count - k))
                is_elided[buffer->id] = false;
        }
    }
    if (steps->count == 1)
        return;
    fusion_builder g;
    wf_obstacle none;
    add_members(&g, steps, &none);
    for (uint32_t n = 0; n < g.recipe.array_count; n++)
        is_elided[g.arrays[n].argument->buffer->id] &= g.arrays[n].follows_indices;
}

weft_status wf_pass_elide_temporaries(const wf_plan_builder *builder)
{
    wf_exec_plan *const plan = builder->plan;
    const wf_graph_ir *const ir = builder->steps.ir;
    WF_TRY(wf_check_allocated(plan->storage.is_elided =
                                  WF_TAKE(&plan->arena, bool, ir->buffer_count)));
    for (uint32_t k = 0; k < ir->buffer_count; k++)
        plan->storage.is_elided[k] = ir->buffers[k]->is_temporary;
    for (uint32_t k = 0; k < plan->partition_count; k++) {
        const wf_partition *const partition = &plan->partitions[k];
        for (uint32_t n = 0; n < partition->group_count; n++)
            keep_needed_temporaries(&partition->groups[n].steps, plan->storage.is_elided);
        for (uint32_t n = 0; n < partition->steps.count && !partition->can_be_batched; n++)
            keep_needed_temporaries(&(wf_step_range){ir, partition->steps.first + n, 1},
                                    plan->storage.is_elided);
    }
    return WEFT_OK;
}

/* Whether one of the `later` steps overwrites all of the argument before any step reads a part of
 * it. If that step is skipped or fails, the data is spoiled, so nothing can see the old contents.
 */
static bool is_overwritten(const wf_ir_argument *argument, const wf_step_range *later)
{
    enum { LOOK_AHEAD = 64 };
    for (uint32_t k = 0; k < later->count && k < LOOK_AHEAD; k++) {
        const wf_ir_step *const step = wf_step_at(later, k);
        bool is_covered = false;
        for (const wf_ir_access *access = step->accesses;
             access < step->accesses + step->access_count; access++) {
            if (access->buffer != argument->buffer ||
                !wf_box_overlaps(access->box, &argument->hull))
                continue;
            if (access->mode & WEFT_READ)
                return false;
            is_covered |= wf_box_contains(access->box, &argument->hull);
        }
        if (is_covered)
            return true;
    }
    return false;
}

/* An array whose stores are dead is treated like an elided temporary, in this fusion alone. */
static void choose_array_storage(fusion_builder *g, const bool *is_elided,
                                 const wf_step_range *later)
{
    for (uint32_t n = 0, places = 0; n < g->recipe.array_count; n++) {
        wf_fused_array *const array = &g->recipe.arrays[n];
        const wf_ir_buffer *const buffer = g->arrays[n].argument->buffer;
        array->is_temporary = is_elided[buffer->id] ||
                              (array->stores && !array->loads && g->arrays[n].follows_indices &&
                               is_overwritten(g->arrays[n].argument, later));
        array->is_held =
            g->arrays[n].can_be_held && (array->is_temporary || g->arrays[n].users > 1 ||
                                         buffer->descriptor.type.size <= LARGEST_ALWAYS_HELD);
        array->place = array->is_temporary ? 0 : (uint8_t)places++;
    }
}

/* Finds the fusion of these steps in the context's table, or adds it. */
static weft_status get_fusion(wf_fusions *fusions, const wf_step_range *steps,
                              const wf_step_range *later, const bool *is_elided,
                              const wf_fusion **fusion)
{
    fusion_builder g;
    wf_obstacle none;
    add_members(&g, steps, &none);
    choose_array_storage(&g, is_elided, later);
    uint64_t hash = g.recipe.array_count;
    for (uint32_t m = 0; m < g.recipe.member_count; m++)
        hash = wf_mix(hash ^ (uintptr_t)g.recipe.members[m].kernel);

    wf_lock_take(&fusions->lock);
    wf_fusion **link = &fusions->buckets[hash % WF_COUNT(fusions->buckets)];
    while (*link && memcmp(&(*link)->recipe, &g.recipe, sizeof g.recipe) != 0)
        link = &(*link)->next;
    if (!*link && (*link = calloc(1, sizeof **link))) {
        (*link)->recipe = g.recipe;
        wf_fusion_complete(*link);
    }
    *fusion = *link;
    wf_lock_drop(&fusions->lock);
    return *fusion ? WEFT_OK : wf_no_memory();
}

weft_status wf_pass_fuse_kernels(const wf_plan_builder *builder)
{
    const wf_exec_plan *const plan = builder->plan;
    for (uint32_t k = 0; k < plan->partition_count; k++) {
        for (uint32_t n = 0; n < plan->partitions[k].group_count; n++) {
            wf_step_group *const group = &plan->partitions[k].groups[n];
            const wf_step_range *const all = &plan->partitions[k].steps;
            const uint32_t end = group->steps.first + group->steps.count;
            const wf_step_range later = {all->ir, end, all->first + all->count - end};
            if (group->steps.count > 1)
                WF_TRY(get_fusion(builder->fusions, &group->steps, &later, plan->storage.is_elided,
                                  &group->fusion));
        }
    }
    return WEFT_OK;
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
