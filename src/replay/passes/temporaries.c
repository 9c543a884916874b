/* The pass that lets temporaries share memory, if their lives do not overlap. Only batches use the
 * result. Steps that are submitted live name each temporary's own buffer, so a temporary shares
 * only if one batch holds its whole life. */
#include "replay/passes/passes.h"

/* Sharing orders steps that could run side by side, which a smaller temporary does not repay. */
enum { SMALLEST_SHARED = 64 * 1024 };

/* This bounds the search for a free buffer. */
enum { MAX_OWNERS = 64 };

/* The steps of one round during which a temporary needs its memory. Both ends are included. A
 * fusion runs its steps at once, so a life takes in whole groups. */
typedef struct {
    int64_t first, last;
    const wf_partition *first_partition; /* of its first step, in the round that was seen last */
    bool can_share;
} life;

static void note_use(life *one, const wf_ir_buffer *buffer, const wf_partition *partition,
                     const wf_step_range *group, uint32_t step)
{
    const uint32_t own = step % group->ir->step_count;
    const int64_t round_start = step - own;
    if (own == buffer->first_step)
        one->first_partition = partition;
    one->first = wf_min(one->first, group->first - round_start);
    one->last = wf_max(one->last, group->first + group->count - 1 - round_start);
    one->can_share &= partition->can_be_batched && partition == one->first_partition &&
                      one->first >= 0 && one->last < group->ir->step_count;
}

static void note_uses(life *lives, const wf_partition *partition, const wf_step_range *group)
{
    for (uint32_t k = 0; k < group->count; k++) {
        const wf_ir_step *const step = wf_step_at(group, k);
        for (const wf_ir_access *access = step->accesses;
             access < step->accesses + step->access_count; access++)
            if (access->buffer)
                note_use(&lives[access->buffer->id], access->buffer, partition, group,
                         group->first + k);
    }
}

static void find_lives(life *lives, const wf_exec_plan *plan, const wf_graph_ir *ir)
{
    for (uint32_t k = 0; k < ir->buffer_count; k++) {
        const wf_ir_buffer *const buffer = ir->buffers[k];
        const wf_buffer *const descriptor = &buffer->descriptor;
        lives[k] =
            (life){buffer->first_step, buffer->last_step, NULL,
                   buffer->is_temporary && !plan->storage.is_elided[k] && !buffer->needs_zeros &&
                       !buffer->has_layout && descriptor->origin == WF_CREATED &&
                       wf_buffer_bytes(descriptor, wf_buffer_shape(descriptor)) >= SMALLEST_SHARED};
    }
    for (const wf_partition *partition = plan->partitions;
         partition < plan->partitions + plan->partition_count; partition++) {
        for (uint32_t n = 0; n < partition->group_count; n++)
            note_uses(lives, partition, &partition->groups[n].steps);
        if (!partition->can_be_batched)
            note_uses(lives, partition, &partition->steps);
    }
}

static bool are_alike(const wf_buffer *a, const wf_buffer *b)
{
    return wf_types_match(&a->type, &b->type) &&
           wf_buffer_shape(a)->rank == wf_buffer_shape(b)->rank &&
           wf_box_equal(wf_buffer_shape(a), wf_buffer_shape(b));
}

/* The buffers are listed in the order of their first use. The life of an owner grows with each
 * temporary that moves into it. */
static void assign_owners(uint32_t *owner_of, life *lives, const wf_graph_ir *ir)
{
    uint32_t owners[MAX_OWNERS];
    uint32_t count = 0;
    for (uint32_t k = 0; k < ir->buffer_count; k++) {
        owner_of[k] = k;
        for (uint32_t n = 0; n < count && n < MAX_OWNERS && lives[k].can_share && owner_of[k] == k;
             n++) {
            if (lives[owners[n]].last < lives[k].first &&
                are_alike(&ir->buffers[owners[n]]->descriptor, &ir->buffers[k]->descriptor)) {
                owner_of[k] = owners[n];
                lives[owners[n]].last = lives[k].last;
            }
        }
        if (lives[k].can_share && owner_of[k] == k)
            owners[count++ % MAX_OWNERS] = k;
    }
}

weft_status wf_pass_share_temporaries(const wf_plan_builder *builder)
{
    wf_exec_plan *const plan = builder->plan;
    const wf_graph_ir *const ir = builder->steps.ir;
    WF_TRY(wf_check_allocated(plan->storage.owner_of =
                                  WF_TAKE(&plan->arena, uint32_t, ir->buffer_count)));
    wf_arena scratch_arena = {0};
    life *const lives = WF_TAKE(&scratch_arena, life, ir->buffer_count);
    if (lives) {
        find_lives(lives, plan, ir);
        assign_owners(plan->storage.owner_of, lives, ir);
    }
    const weft_status status = wf_check_allocated(lives);
    wf_arena_free(&scratch_arena);
    return status;
}
