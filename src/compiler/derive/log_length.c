/* Finds how long a launch's log must be, by running the integer arithmetic of a few iterations.
 *
 * A count that is affine in the indices is greatest at a corner of the range. Anything else that
 * depends on an index is treated like data: a branch takes its longer side, and a loop gets a
 * guess. */
#include <stdlib.h>

#include "compiler/derive/log.h"
#include "compiler/fold.h"

/* After MOST_STEPS instructions, the count so far is used. A longer log would not fit in memory for
 * all the iterations of a real launch. */
enum { FEWEST_GUESSED_ROUNDS = 256, SPARE_SHARES = 4, MOST_STEPS = 1 << 28 };

typedef enum { UNKNOWN, COMPARED, AFFINE, UNIFORM } knowledge;

typedef struct {
    knowledge kind; /* COMPARED is the truth of a comparison of affine numbers */
    wf_wide value;
} number;

typedef struct {
    const wf_code *code;
    const char *args;
    const weft_box *range;
    int64_t at[WEFT_MAX_RANK];
    number *values; /* by object */
    int64_t guessed_rounds, steps;
    bool varies; /* the count of some loop differs between iterations */
} evaluator;

int64_t wf_launch_size(const weft_kernel_ *written, const void *args, const weft_box *range,
                       wf_argument_source size)
{
    if (size.kind != WF_SOURCE_EXTENT)
        return size.kind == WF_SOURCE_RANGE_START ? range->dim[size.d].lo : range->dim[size.d].hi;
    const char *const array = (const char *)args + written->parameters[size.parameter].offset;
    return ((const int64_t *)(const void *)(array + sizeof(void *)))[size.d];
}

static number read_value(const evaluator *e, const wf_object *object, int64_t offset,
                         const wf_type *type)
{
    if (object->rank || object->role != WEFT_ROLE_VALUE_ || offset < 0 || !wf_is_integer(type))
        return (number){UNKNOWN, 0};
    const size_t at = e->code->written->parameters[object->source.parameter].offset;
    return (number){UNIFORM, wf_read_integer(e->args + at + offset, type)};
}

static number value_of(const evaluator *e, wf_atom atom)
{
    const wf_object *const object = atom.object;
    if (!atom.type || !object)
        return (number){!atom.type || wf_is_integer(atom.type) ? UNIFORM : UNKNOWN, atom.integer};
    number found = e->values[object->id];
    if (object->kind == WF_INDEX_OBJECT)
        found = (number){AFFINE, e->at[object->source.d]};
    else if (object->kind == WF_SIZE_OBJECT)
        found =
            (number){UNIFORM, wf_launch_size(e->code->written, e->args, e->range, object->source)};
    else if (object->kind == WF_ARGUMENT_OBJECT)
        found = read_value(e, object, 0, object->type);
    if (found.kind == UNKNOWN || (found.kind == COMPARED && atom.integer))
        return (number){UNKNOWN, 0};
    return (number){found.kind, wf_wrap_to(atom.type, found.value + atom.integer)};
}

static knowledge kind_of_result(const wf_instruction *instruction, knowledge a, knowledge b)
{
    const wf_operator op = instruction->op;
    const knowledge least = a < b ? a : b;
    if (least != AFFINE)
        return least == UNIFORM ? UNIFORM : UNKNOWN;
    if (wf_is_comparison(op))
        return COMPARED;
    const bool is_linear = op <= WF_SUBTRACT || op == WF_NEGATE || (op == WF_MULTIPLY && a != b);
    return is_linear && instruction->result->type->kind >= WF_INT ? AFFINE : UNKNOWN;
}

static number result_of(const evaluator *e, const wf_instruction *instruction)
{
    const wf_object *const object = instruction->object;
    const wf_type *const type = instruction->result->type;
    if (instruction->kind == WF_DO_LOAD && object->kind == WF_ARGUMENT_OBJECT)
        return read_value(e, object, wf_path_offset(instruction->path), type);
    if (instruction->kind == WF_DO_LOAD && !instruction->path)
        return e->values[object->id];
    const number a = value_of(e, instruction->operand[0]);
    const number b = value_of(e, instruction->operand[1]);
    const knowledge kind = kind_of_result(instruction, a.kind, b.kind);
    wf_wide result = 0;
    if (!instruction->is_operator || kind == UNKNOWN || wf_size_of(type) > 8 ||
        !wf_fold_operator(instruction->op, a.value, b.value, &result))
        return (number){UNKNOWN, 0};
    return (number){kind, wf_wrap_to(type, result)};
}

static void forget_stores(evaluator *e, const wf_block *blocks, uint32_t count)
{
    for (uint32_t b = 0; b < count; b++) {
        for (const wf_instruction *each = blocks[b].first; each; each = each->next) {
            if (each->kind == WF_DO_STORE)
                e->values[each->object->id].kind = UNKNOWN;
            forget_stores(e, each->blocks, WF_MAX_BLOCKS);
        }
    }
}

static int64_t run_block(evaluator *e, const wf_block *block);

/* A loop that may be left early still ends when its test certainly fails. */
static int64_t run_loop(evaluator *e, const wf_instruction *loop)
{
    int64_t positions = 0;
    bool is_fixed = true;
    for (int64_t guessed = 0; guessed <= e->guessed_rounds && e->steps++ < MOST_STEPS;) {
        positions += run_block(e, &loop->blocks[WF_LOOP_HEAD]);
        const number goes_on = value_of(e, loop->operand[0]);
        is_fixed &= goes_on.kind == UNIFORM;
        e->varies |= goes_on.kind == COMPARED || goes_on.kind == AFFINE;
        if (goes_on.kind != UNKNOWN && !goes_on.value)
            break;
        positions += run_block(e, &loop->blocks[WF_LOOP_BODY]);
        const number leaves = value_of(e, loop->operand[1]);
        is_fixed &= leaves.kind == UNIFORM;
        if (leaves.kind == UNIFORM && leaves.value)
            break;
        positions += run_block(e, &loop->blocks[WF_LOOP_STEP]);
        guessed += goes_on.kind == UNKNOWN ||
                   (leaves.kind != UNIFORM && loop->blocks[WF_LOOP_HEAD].first == NULL);
    }
    if (!is_fixed)
        forget_stores(e, loop->blocks, WF_MAX_BLOCKS);
    return positions;
}

static int64_t run_branch(evaluator *e, const wf_instruction *branch)
{
    const number holds = value_of(e, branch->operand[0]);
    if (holds.kind == UNIFORM)
        return run_block(e, &branch->blocks[holds.value ? WF_THEN : WF_ELSE]);
    int64_t most = 0;
    for (uint32_t side = WF_THEN; side <= WF_ELSE; side++) {
        most = wf_max(most, run_block(e, &branch->blocks[side]));
        forget_stores(e, &branch->blocks[side], 1);
    }
    return most;
}

static int64_t run_block(evaluator *e, const wf_block *block)
{
    int64_t positions = 0;
    for (const wf_instruction *each = block->first; each; each = each->next, e->steps++) {
        if (each->kind == WF_DO_IF)
            positions += run_branch(e, each);
        else if (each->kind == WF_DO_LOOP)
            positions += run_loop(e, each);
        else if (each->kind == WF_DO_STORE && !each->path)
            e->values[each->object->id] = value_of(e, each->operand[0]);
        else if (each->result)
            e->values[each->result->id] = result_of(e, each);
        positions += each->is_logged && each->result ? wf_log_positions(each->result->type) : 0;
    }
    return positions;
}

/* Nested counts may multiply to something that is greatest between the corners and the middle. */
int64_t wf_log_length(const wf_derivation *derivation, const void *args, const weft_box *range)
{
    const wf_code *const code = derivation->code;
    evaluator e = {code, args, range, .values = calloc(code->object_count, sizeof(number)),
                   .guessed_rounds = FEWEST_GUESSED_ROUNDS};
    if (!e.values)
        return -1;
    for (uint32_t k = 0; k < code->written->parameter_count; k++) {
        int64_t elements = 1;
        int64_t widest = 0;
        for (uint32_t d = 0; d < code->written->parameters[k].rank; d++) {
            const int64_t extent = wf_launch_size(code->written, args, range,
                                                  (wf_argument_source){WF_SOURCE_EXTENT, k, d});
            elements *= extent;
            widest = wf_max(widest, extent);
        }
        for (int32_t d = 0; d < range->rank; d++)
            elements = wf_divide_up(elements, range->dim[d].hi - range->dim[d].lo);
        e.guessed_rounds = wf_max(e.guessed_rounds, wf_min(widest, SPARE_SHARES * elements));
    }
    int64_t longest = 1;
    int64_t in_middle = 0;
    for (uint32_t corner = 0; corner <= 1U << range->rank && (!corner || e.varies); corner++) {
        const bool is_middle = corner >> range->rank;
        for (int32_t d = 0; d < range->rank; d++) {
            const struct weft_interval indices = range->dim[d];
            e.at[d] = is_middle         ? indices.lo + (indices.hi - indices.lo) / 2
                      : corner >> d & 1 ? indices.hi - 1
                                        : indices.lo;
        }
        int64_t *const length = is_middle ? &in_middle : &longest;
        *length = wf_max(*length, run_block(&e, &code->lowered));
    }
    free(e.values);
    return wf_max(longest, 2 * in_middle);
}
