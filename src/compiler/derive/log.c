#include "compiler/derive/log.h"

#include "compiler/derive/loops.h"

static bool are_exclusive(const wf_instruction *a, const wf_instruction *b)
{
    for (; a->parent; a = a->parent)
        for (const wf_instruction *other = b; other->parent; other = other->parent)
            if (other->parent == a->parent)
                return a->parent->kind == WF_DO_IF && a->parent_block != other->parent_block;
    return false;
}

static bool is_counter(const wf_instruction *loop, const wf_object *object)
{
    for (uint32_t k = 0; k < loop->state->count; k++)
        if (loop->state->variables[k].role == WF_INDUCTION_VARIABLE &&
            loop->state->variables[k].at_start == object)
            return loop->state->variables[k].step != 0;
    return false;
}

/* Whether two paths into one array differ when they are taken in different rounds. */
static bool differ_between_rounds(const wf_instruction *loop, const wf_path *a, const wf_path *b)
{
    while (a->length != b->length)
        *(a->length > b->length ? &a : &b) = (a->length > b->length ? a : b)->parent;
    for (; a && b; a = a->parent, b = b->parent) {
        const wf_object *const index = a->index.object;
        if (a->is_in_union || b->is_in_union || index != b->index.object)
            continue;
        const bool is_equal = a->member == b->member && a->index.integer == b->index.integer;
        if (index && wf_is_inside(index->definition, loop) ? is_equal && is_counter(loop, index)
                                                           : !is_equal)
            return true;
    }
    return false;
}

static bool may_follow(const wf_instruction *access, const wf_instruction *write, bool is_later)
{
    if (is_later && !are_exclusive(access, write) &&
        wf_compare_paths(access->path, write->path) != WF_OTHER_PLACE)
        return true;
    for (const wf_instruction *loop = access->parent; loop; loop = loop->parent)
        if (loop->kind == WF_DO_LOOP && wf_is_inside(write, loop) &&
            !differ_between_rounds(loop, access->path, write->path))
            return true;
    return false;
}

uint32_t wf_find_accesses_after_writes(wf_code *code)
{
    const wf_instructions all = wf_list_instructions(code, &code->lowered, 1);
    uint32_t parameters = 0;
    for (uint32_t k = 0; k < all.count; k++)
        if (all.at[k]->kind == WF_DO_LOOP)
            all.at[k]->state = wf_analyse_loop(code, all.at[k]);
    for (uint32_t w = 0; w < all.count; w++) {
        const wf_instruction *const write = all.at[w];
        for (uint32_t k = 0; wf_is_write(write) && write->object->rank && k < all.count; k++) {
            wf_instruction *const access = all.at[k];
            if (access->object != write->object || access->kind == WF_DO_ADD ||
                access->follows_write)
                continue;
            access->follows_write = write->object->is_shared || may_follow(access, write, k > w);
            parameters |= (uint32_t)access->follows_write << write->object->source.parameter;
        }
    }
    return parameters;
}

/* The position is loaded only once in a straight run, so that it is an induction of a loop. */
static bool assign_positions(wf_code *code, wf_block *block, wf_object *position)
{
    wf_instruction *next = block->first;
    *block = (wf_block){0};
    wf_block *const outer = wf_enter_block(code, block);
    wf_atom current = {0};
    bool has_any = false;
    for (wf_instruction *each; (each = next);) {
        next = each->next;
        if (each->is_logged) {
            each->log_position =
                current.type ? current : wf_add_load(code, position, NULL, position->type);
            current = each->log_position;
            current.integer += wf_log_positions(each->result->type);
            wf_add_store(code, position, NULL, current);
            has_any = true;
        }
        wf_append_instruction(block, each);
        for (uint32_t b = 0; b < WF_MAX_BLOCKS; b++) {
            if (assign_positions(code, &each->blocks[b], position)) {
                current = (wf_atom){0};
                has_any = true;
            }
        }
    }
    code->block = outer;
    return has_any;
}

bool wf_plan_log(wf_code *code, const wf_block *adjoint)
{
    const wf_instructions live = wf_list_instructions(code, adjoint, 1);
    bool needs_log = false;
    for (uint32_t k = 0; k < live.count; k++) {
        wf_instruction *const origin = live.at[k]->origin;
        if (!origin->result || !(origin->follows_write || origin->kind == WF_DO_UPDATE))
            continue;
        if (!wf_is_arithmetic(origin->result->type) || wf_size_of(origin->result->type) > 8)
            wf_refuse_derivative(code, "it reads a union or an integer of 128 bits from an element "
                                       "that it has written: keep the value in a variable");
        needs_log = origin->is_logged = true;
    }
    if (!needs_log)
        return false;
    wf_object *const position = wf_new_object(code, WF_LOCAL_OBJECT, wf_basic_type(WF_LONG_INT));
    wf_block rest = code->lowered;
    assign_positions(code, &rest, position);
    code->lowered = (wf_block){0};
    code->block = &code->lowered;
    wf_add_store(code, position, NULL, wf_constant_atom(WF_LONG_INT, 0));
    for (wf_instruction *each = rest.first, *next; each; each = next) {
        next = each->next;
        wf_append_instruction(&code->lowered, each);
    }
    return true;
}

static wf_object *log_of(wf_code *code)
{
    wf_object *const log = wf_argument_object(code, (wf_argument_source){WF_SOURCE_LOG, 0, 0},
                                              wf_basic_type(WF_DOUBLE));
    log->rank = 2;
    log->role = WEFT_ROLE_OUT_;
    return log;
}

/* `iteration` was renamed with the rest of the code, before the sweeps. */
static const wf_path *place_in_log(wf_code *code, const wf_instruction *instruction, int64_t nth)
{
    wf_atom position = instruction->log_position;
    position.integer += nth;
    return wf_path_index(code, wf_path_index(code, NULL, position, 0), code->iteration, 0);
}

static void write_to_log(wf_code *code, const wf_instruction *instruction)
{
    static const char *const halves[] = {"(unsigned)((unsigned long)$0 >> 32)", "(unsigned)$0"};
    const wf_atom value = wf_atom_of(instruction->result);
    const int64_t count = wf_log_positions(value.type);
    wf_atom end = instruction->log_position;
    end.integer += count;
    const wf_atom is_full =
        wf_operate_on_longs(code, WF_GREATER, end, wf_size_atom(code, WF_SOURCE_LOG_LENGTH, 0, 0));
    wf_instruction *const test =
        wf_add_instruction(code, (wf_instruction){.kind = WF_DO_IF, .operand = {is_full}});
    wf_block *const outer = wf_enter_block(code, &test->blocks[WF_THEN]);
    wf_add_instruction(
        code,
        (wf_instruction){.kind = WF_DO_FAIL,
                         .text = "a loop reads what it wrote more often than the adjoint has "
                                 "room for; work on a variable, and store it after the loop"});
    code->block = &test->blocks[WF_ELSE];
    for (int64_t k = 0; k < count; k++)
        wf_add_store(code, log_of(code), place_in_log(code, instruction, k),
                     wf_add_compute(code, wf_basic_type(WF_DOUBLE), count > 1 ? halves[k] : "$0",
                                    value, (wf_atom){0}));
    code->block = outer;
}

void wf_add_logging(wf_code *code, const wf_block *block)
{
    for (const wf_instruction *each = block->first; each; each = each->next) {
        wf_instruction *const copy = wf_add_instruction(code, *each);
        for (uint32_t b = 0; b < WF_MAX_BLOCKS; b++) {
            wf_block *const outer = wf_enter_block(code, &copy->blocks[b]);
            wf_add_logging(code, &each->blocks[b]);
            code->block = outer;
        }
        if (each->is_logged)
            write_to_log(code, each);
    }
}

void wf_add_reading_of_log(wf_code *code, const wf_instruction *instruction)
{
    const int64_t count = wf_log_positions(instruction->result->type);
    wf_instruction reading = {.kind = WF_DO_COMPUTE,
                              .text =
                                  count > 1 ? "(unsigned long)$0 << 32 | (unsigned long)$1" : "$0"};
    for (int64_t k = 0; k < count; k++)
        reading.operand[k] = wf_add_load(code, log_of(code), place_in_log(code, instruction, k),
                                         wf_basic_type(WF_DOUBLE));
    wf_add_instruction(code, reading)->result = instruction->result;
}
