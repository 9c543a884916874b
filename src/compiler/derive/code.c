/* Building, listing and copying three-address code. */
#include "compiler/derive/code.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "util/error.h"

enum { MAX_INSTRUCTIONS = 1 << 19 };

void wf_refuse_derivative(wf_code *code, const char *format, ...)
{
    char reason[512];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    wf_workspace_fail(&code->workspace, wf_fail(WEFT_ERR_COMPILE, "%s", reason));
}

const char *wf_code_string(wf_code *code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *const string = WF_NEW(&code->workspace, char, size);
    va_start(arguments, format);
    (void)vsnprintf(string, size, format, arguments);
    va_end(arguments);
    return string;
}

wf_object *wf_new_object(wf_code *code, wf_object_kind kind, const wf_type *type)
{
    wf_object *const object = WF_NEW(&code->workspace, wf_object, 1);
    *object = (wf_object){.kind = kind, .type = type, .id = code->object_count++};
    if (kind >= WF_TABLE_OBJECT) {
        object->next = code->globals;
        code->globals = object;
    }
    return object;
}

wf_object *wf_argument_object(wf_code *code, wf_argument_source source, const wf_type *type)
{
    const wf_object_kind kind =
        source.kind >= WF_SOURCE_EXTENT ? WF_SIZE_OBJECT : WF_ARGUMENT_OBJECT;
    for (wf_object *known = code->globals; known; known = known->next)
        if (known->kind == kind && known->source.kind == source.kind &&
            known->source.parameter == source.parameter && known->source.d == source.d)
            return known;
    wf_object *const made = wf_new_object(code, kind, type);
    made->source = source;
    return made;
}

wf_atom wf_size_atom(wf_code *code, wf_source_kind kind, uint32_t parameter, uint32_t d)
{
    return wf_atom_of(wf_argument_object(code, (wf_argument_source){kind, parameter, d},
                                         wf_basic_type(WF_LONG_INT)));
}

const wf_type *wf_wrapped_array(wf_code *code, const wf_type *element, int64_t length)
{
    wf_type *const types = WF_NEW(&code->workspace, wf_type, 2);
    wf_struct *const record = WF_NEW(&code->workspace, wf_struct, 1);
    types[0] = (wf_type){.kind = WF_RECORD, .record = record};
    types[1] = (wf_type){.kind = WF_ARRAY, .base = element, .length = length};
    record->members = WF_NEW(&code->workspace, wf_field, 1);
    *record->members = (wf_field){.name = "all", .type = &types[1]};
    if (!wf_record_lay_out(record))
        wf_refuse_derivative(code, "a local array is too large");
    return types;
}

bool wf_atoms_equal(const wf_atom *a, const wf_atom *b)
{
    if (!a->type || !b->type)
        return a->type == b->type;
    return a->object == b->object && a->type->kind == b->type->kind && a->integer == b->integer &&
           (a->object || wf_is_integer(a->type));
}

bool wf_uses_operand(const wf_instruction *instruction, uint32_t k)
{
    if (instruction->kind != WF_DO_COMPUTE)
        return instruction->operand[k].type != NULL;
    return strstr(instruction->text, (const char[]){'$', (char)('0' + k), '\0'}) != NULL;
}

static wf_path *extend(wf_code *code, const wf_path *parent)
{
    wf_path *const path = WF_NEW(&code->workspace, wf_path, 1);
    *path = (wf_path){.parent = parent,
                      .length = parent ? parent->length + 1 : 1,
                      .is_in_union = parent && parent->is_in_union,
                      .is_over_reals = parent && parent->is_over_reals};
    return path;
}

const wf_path *wf_path_index(wf_code *code, const wf_path *parent, wf_atom index, int64_t stride)
{
    wf_path *const path = extend(code, parent);
    path->index = index;
    path->stride = stride;
    return path;
}

const wf_path *wf_path_member(wf_code *code, const wf_path *parent, const wf_field *member,
                              const wf_type *whole)
{
    wf_path *const path = extend(code, parent);
    path->member = member;
    const bool is_union = whole->record && whole->record->is_union;
    path->is_in_union |= is_union;
    path->is_over_reals |= is_union && wf_has_reals(whole);
    return path;
}

const wf_field *wf_complex_part(const wf_type *type, uint32_t part)
{
    static const wf_type reals[] = {{.kind = WF_FLOAT}, {.kind = WF_DOUBLE}};
    static const wf_field parts[2][2] = {
        {{.type = &reals[0]}, {.type = &reals[0], .place = 1, .offset = sizeof(float)}},
        {{.type = &reals[1]}, {.type = &reals[1], .place = 1, .offset = sizeof(double)}}};
    return &parts[type->kind == WF_COMPLEX_DOUBLE][part];
}

int64_t wf_path_offset(const wf_path *path)
{
    int64_t offset = 0;
    for (; path; path = path->parent) {
        if (path->index.object)
            return -1;
        offset += path->member ? path->member->offset : (int64_t)path->index.integer * path->stride;
    }
    return offset;
}

wf_aliasing wf_compare_paths(const wf_path *a, const wf_path *b)
{
    bool is_same = true;
    while (a && (!b || a->length > b->length)) {
        a = a->parent;
        is_same = false;
    }
    while (b && (!a || b->length > a->length)) {
        b = b->parent;
        is_same = false;
    }
    for (; a && b; a = a->parent, b = b->parent) {
        if (a->is_in_union || b->is_in_union || a->index.object != b->index.object)
            is_same = false;
        else if (a->member != b->member || a->index.integer != b->index.integer)
            return WF_OTHER_PLACE;
    }
    return is_same ? WF_SAME_PLACE : WF_ANY_PLACE;
}

void wf_append_instruction(wf_block *block, wf_instruction *instruction)
{
    instruction->previous = block->last;
    instruction->next = NULL;
    *(block->last ? &block->last->next : &block->first) = instruction;
    block->last = instruction;
}

wf_instruction *wf_add_instruction(wf_code *code, wf_instruction like)
{
    if (++code->instruction_count > MAX_INSTRUCTIONS)
        wf_refuse_derivative(code, "its derivative is too large: the limit is %d operations",
                             MAX_INSTRUCTIONS);
    wf_instruction *const made = WF_NEW(&code->workspace, wf_instruction, 1);
    *made = like;
    memset(made->blocks, 0, sizeof made->blocks);
    made->origin = like.origin ? like.origin : made;
    if (made->result)
        made->result->definition = made;
    wf_append_instruction(code->block, made);
    return made;
}

wf_atom wf_add_load(wf_code *code, wf_object *object, const wf_path *path, const wf_type *type)
{
    wf_object *const result = wf_new_object(code, WF_TEMPORARY_OBJECT, type);
    wf_add_instruction(
        code,
        (wf_instruction){.kind = WF_DO_LOAD, .result = result, .object = object, .path = path});
    return wf_atom_of(result);
}

void wf_add_store(wf_code *code, wf_object *object, const wf_path *path, wf_atom value)
{
    wf_add_instruction(
        code,
        (wf_instruction){.kind = WF_DO_STORE, .object = object, .path = path, .operand = {value}});
}

wf_atom wf_add_compute(wf_code *code, const wf_type *type, const char *text, wf_atom a, wf_atom b)
{
    wf_object *const result = wf_new_object(code, WF_TEMPORARY_OBJECT, type);
    wf_add_instruction(
        code,
        (wf_instruction){.kind = WF_DO_COMPUTE, .result = result, .text = text, .operand = {a, b}});
    return wf_atom_of(result);
}

wf_block *wf_enter_block(wf_code *code, wf_block *block)
{
    wf_block *const outer = code->block;
    code->block = block;
    return outer;
}

static void list_below(wf_code *code, wf_instructions *list, const wf_block *blocks, uint32_t count,
                       wf_instruction *parent)
{
    for (uint32_t b = 0; b < count; b++) {
        for (wf_instruction *each = blocks[b].first; each; each = each->next) {
            if (each->kind == WF_DO_NOTHING)
                continue;
            if (parent) {
                each->parent = parent;
                each->parent_block = b;
            }
            list->at = (wf_instruction **)wf_workspace_grow(&code->workspace, (void *)list->at,
                                                            list->count, sizeof(wf_instruction *));
            list->at[list->count++] = each;
            list_below(code, list, each->blocks, WF_MAX_BLOCKS, each);
        }
    }
}

wf_instructions wf_list_instructions(wf_code *code, const wf_block *blocks, uint32_t count)
{
    wf_instructions list = {0};
    list_below(code, &list, blocks, count, NULL);
    return list;
}

void wf_start_renaming(wf_code *code)
{
    code->stamp++;
}

void wf_rename(wf_code *code, wf_object *from, wf_object *to, int64_t shift)
{
    from->stamp = code->stamp;
    from->renamed = to;
    from->shift = shift;
}

static wf_object *rename_to_new(wf_code *code, wf_object *object)
{
    wf_object *const made = wf_new_object(code, object->kind, object->type);
    made->is_varied = object->is_varied;
    made->is_useful = object->is_useful;
    if (object->kind == WF_LOCAL_OBJECT && wf_is_active(object))
        made->derivative = wf_derivative_of(code, object);
    wf_rename(code, object, made, 0);
    return made;
}

wf_object *wf_renamed(wf_code *code, wf_object *object)
{
    if (object && object->stamp == code->stamp)
        return object->renamed;
    return object && object->kind == WF_LOCAL_OBJECT ? rename_to_new(code, object) : object;
}

wf_atom wf_renamed_atom(wf_code *code, wf_atom atom)
{
    if (atom.object && atom.object->stamp == code->stamp) {
        atom.integer += atom.object->shift;
        atom.object = atom.object->renamed;
    }
    return atom;
}

static const wf_path *renamed_path(wf_code *code, const wf_path *path)
{
    if (!path)
        return NULL;
    wf_path *const made = WF_NEW(&code->workspace, wf_path, 1);
    *made = *path;
    made->parent = renamed_path(code, path->parent);
    made->index = wf_renamed_atom(code, path->index);
    return made;
}

void wf_add_renamed(wf_code *code, const wf_block *block)
{
    for (const wf_instruction *each = block->first; each; each = each->next) {
        if (each->kind == WF_DO_NOTHING)
            continue;
        wf_instruction like = *each;
        like.parent = NULL;
        like.result = each->result ? rename_to_new(code, each->result) : NULL;
        like.object = wf_renamed(code, each->object);
        like.path = renamed_path(code, each->path);
        like.log_position = wf_renamed_atom(code, each->log_position);
        wf_instruction *const copy = wf_add_instruction(code, like);
        for (uint32_t b = 0; b < WF_MAX_BLOCKS; b++) {
            wf_block *const outer = wf_enter_block(code, &copy->blocks[b]);
            wf_add_renamed(code, &each->blocks[b]);
            code->block = outer;
        }
        /* The operands of a loop are defined in its blocks. */
        for (uint32_t k = 0; k < WF_MAX_OPERANDS; k++)
            copy->operand[k] = wf_renamed_atom(code, each->operand[k]);
    }
}
