/* Writes three-address code as the text of a kernel. A temporary that is used once, in its own
 * block, is written where it is used. So the text has expressions in which products contract, and
 * loops whose tests the proofs can follow. */
#include "compiler/derive/print.h"

#include <string.h>

#include "util/error.h"

enum { DEEPEST_INLINED = 24 };

/* A block of the text. The body and the step of a loop share one. */
typedef struct wf_scope {
    const struct wf_scope *outer;
    uint32_t depth;
    bool has_writes; /* or branches */
    bool is_head;
} wf_scope;

typedef struct {
    wf_code *code;
    const wf_block *block;
    wf_kernel_text *kernel;
    wf_declarations declarations;
    wf_text body;
    uint32_t object_count;
    wf_object **objects;    /* that the text names */
    const wf_scope **homes; /* by object: of a temporary's definition */
    uint32_t *depths;       /* by object: 0, or that of the expression that is written in place */
    bool *is_written;       /* by object */
    uint32_t scope_count, next_scope;
    wf_scope **scopes; /* in the order of the text */
} printer;

/* ---- The first pass finds the innermost scope that has all uses of an object. */

static void note(printer *p, wf_object *object, const wf_scope *scope, uint32_t uses)
{
    if (!object)
        return;
    if (object->stamp != p->code->stamp) {
        object->stamp = p->code->stamp;
        object->uses = 0;
        object->scope = scope;
        p->objects[p->object_count++] = object;
    }
    object->uses += uses;
    const wf_scope *known = object->scope;
    while (known != scope)
        *(known->depth > scope->depth ? &known : &scope) =
            (known->depth > scope->depth ? known : scope)->outer;
    const bool has_short_life = object->kind == WF_TEMPORARY_OBJECT || object->is_accumulator;
    object->scope = has_short_life ? known : p->scopes[0];
}

static wf_scope *open_scope(printer *p, const wf_scope *outer)
{
    wf_scope *const scope = WF_NEW(&p->code->workspace, wf_scope, 1);
    *scope = (wf_scope){.outer = outer, .depth = outer ? outer->depth + 1 : 0};
    p->scopes = (wf_scope **)wf_workspace_grow(&p->code->workspace, (void *)p->scopes,
                                               p->scope_count, sizeof(wf_scope *));
    return p->scopes[p->scope_count++] = scope;
}

static uint32_t count_in(const char *text, char letter)
{
    uint32_t count = 0;
    for (; (text = strchr(text, '$')); text++)
        count += text[1] == letter;
    return count;
}

static void survey(printer *p, const wf_block *block, wf_scope *scope);

static void survey_loop(printer *p, const wf_instruction *loop, const wf_scope *scope)
{
    wf_scope *const head = open_scope(p, scope);
    head->is_head = true;
    survey(p, &loop->blocks[WF_LOOP_HEAD], head);
    note(p, loop->operand[0].object, head, 1);
    wf_scope *const body = open_scope(p, scope);
    survey(p, &loop->blocks[WF_LOOP_BODY], body);
    note(p, loop->operand[1].object, body, 1);
    survey(p, &loop->blocks[WF_LOOP_STEP], body);
}

static void survey(printer *p, const wf_block *block, wf_scope *scope)
{
    for (wf_instruction *each = block->first; each; each = each->next) {
        const bool has_text = each->kind == WF_DO_COMPUTE || each->kind == WF_DO_UPDATE;
        scope->has_writes |= each->kind > WF_DO_LOAD;
        if (each->kind == WF_DO_LOOP) {
            survey_loop(p, each, scope);
            continue;
        }
        for (uint32_t k = 0; k < WF_MAX_OPERANDS; k++) {
            const uint32_t uses = has_text ? count_in(each->text, (char)('0' + k)) : 1;
            note(p, uses ? each->operand[k].object : NULL, scope, uses);
        }
        for (const wf_path *step = each->path; step; step = step->parent)
            note(p, step->index.object, scope, 1);
        note(p, each->object, scope, 1);
        note(p, each->result, scope, 0);
        if (each->result) {
            each->result->definition = each;
            p->homes[each->result->id] = scope;
        }
        if (wf_is_write(each))
            p->is_written[each->object->id] = true;
        for (uint32_t side = WF_THEN; each->kind == WF_DO_IF && side <= WF_ELSE; side++)
            survey(p, &each->blocks[side], open_scope(p, scope));
        /* A use in an inner scope does not move the declaration, but must not get the expression.
         */
        for (uint32_t k = 0; k < WF_MAX_OPERANDS; k++)
            if (each->operand[k].object && p->homes[each->operand[k].object->id] != scope)
                each->operand[k].object->uses += wf_uses_operand(each, k);
        for (const wf_path *step = each->path; step; step = step->parent)
            if (step->index.object && p->homes[step->index.object->id] != scope)
                step->index.object->uses++;
    }
}

/* ---- The text */

static void print_value(printer *p, const wf_instruction *instruction);

static const char *name_of(const printer *p, const wf_object *object)
{
    if (object->kind == WF_INDEX_OBJECT)
        return wf_code_string(p->code, "i%u", object->source.d);
    if (object->kind == WF_SIZE_OBJECT)
        return wf_code_string(p->code, "weft_sizes_.m0[%u]", object->uses);
    if (object->kind != WF_ARGUMENT_OBJECT)
        return wf_code_string(p->code, "t%u", object->id);
    static const char *const prefixes[] = {
        [WF_SOURCE_ARGUMENT] = "",           [WF_SOURCE_DERIVATIVE] = "d_",
        [WF_SOURCE_CONTRIBUTIONS] = "each_", [WF_SOURCE_SCRATCH] = "weft_scratch",
        [WF_SOURCE_LOG] = "weft_log",        [WF_SOURCE_TERMS] = "weft_terms"};
    const wf_argument_source source = object->source;
    if (source.kind > WF_SOURCE_CONTRIBUTIONS)
        return wf_code_string(p->code, "%s_%u", prefixes[source.kind], source.parameter);
    return wf_code_string(p->code, "%s%s_%u", prefixes[source.kind],
                          p->code->written->parameters[source.parameter].name, source.parameter);
}

static void print_atom(printer *p, wf_atom atom)
{
    wf_text *const out = &p->body;
    const wf_object *const object = atom.object;
    if (!object) {
        wf_print_constant(&p->declarations, out, atom);
        return;
    }
    const bool is_inlined = p->depths[object->id] != 0;
    const bool is_plain = !atom.integer && atom.type->kind == object->type->kind;
    if (!is_plain)
        wf_text_format(out, "((%s)", wf_type_text(&p->declarations, atom.type));
    if (is_inlined) {
        wf_text_format(out, "((%s)(", wf_type_text(&p->declarations, object->type));
        print_value(p, object->definition);
    }
    wf_text_add(out, is_inlined ? "))" : name_of(p, object));
    if (atom.integer) {
        wf_text_add(out, " + ");
        wf_print_constant(&p->declarations, out, wf_constant_atom(atom.type->kind, atom.integer));
    }
    wf_text_add(out, is_plain ? "" : ")");
}

static void print_place(printer *p, const wf_object *object, const wf_path *path)
{
    if (!path) {
        const bool is_reduction =
            object->kind == WF_ARGUMENT_OBJECT && object->role >= WEFT_ROLE_SUM_;
        wf_text_format(&p->body, is_reduction ? "(*%s)" : "%s", name_of(p, object));
        return;
    }
    print_place(p, object, path->parent);
    if (path->member) {
        wf_text_format(&p->body, ".m%u", path->member->place);
        return;
    }
    wf_text_add(&p->body, "[");
    print_atom(p, path->index);
    wf_text_add(&p->body, "]");
}

static void print_value(printer *p, const wf_instruction *instruction)
{
    if (instruction->kind == WF_DO_LOAD) {
        print_place(p, instruction->object, instruction->path);
        return;
    }
    const wf_type *const type =
        instruction->result ? instruction->result->type : wf_basic_type(WF_VOID);
    for (const char *at = instruction->text; *at; at++) {
        if (*at != '$')
            wf_text_append(&p->body, at, 1);
        else if (*++at == 'p')
            print_place(p, instruction->object, instruction->path);
        else if (*at == 'T')
            wf_text_add(&p->body, wf_type_text(&p->declarations, type));
        else if (*at == 'f')
            wf_text_add(&p->body, type->kind == WF_FLOAT ? "f" : "");
        else
            print_atom(p, instruction->operand[*at - '0']);
    }
}

/* A load can move only where nothing is written, which is worth knowing only in a loop's test. */
static bool inline_result(printer *p, const wf_instruction *instruction, const wf_scope *scope)
{
    const wf_object *const result = instruction->result;
    uint32_t depth = 1;
    for (uint32_t k = 0; k < WF_MAX_OPERANDS; k++)
        if (instruction->operand[k].object)
            depth = (uint32_t)wf_max(depth, p->depths[instruction->operand[k].object->id] + 1);
    if (result->uses != 1 || result->scope != scope || depth > DEEPEST_INLINED ||
        !wf_is_arithmetic(result->type) ||
        !(instruction->kind == WF_DO_COMPUTE ||
          (instruction->kind == WF_DO_LOAD && scope->is_head && !scope->has_writes)))
        return false;
    p->depths[result->id] = depth;
    return true;
}

static void print_string(wf_text *out, const char *string)
{
    wf_text_add(out, "\"");
    for (const unsigned char *at = (const unsigned char *)string; *at; at++)
        wf_text_format(out, *at < ' ' || *at > '~' || strchr("\"\\?", *at) ? "\\%03o" : "%c", *at);
    wf_text_add(out, "\"");
}

/* Adding to minus zero changes no number, so a compiler can leave the first addition out. */
static const wf_scope *enter_scope(printer *p)
{
    const wf_scope *const scope = p->scopes[p->next_scope++];
    for (uint32_t k = 0; k < p->object_count; k++) {
        const wf_object *const object = p->objects[k];
        if (object->scope != scope || object->kind > WF_LOCAL_OBJECT ||
            p->homes[object->id] == scope)
            continue;
        wf_print_declarator(&p->declarations, &p->body, object->type, name_of(p, object));
        wf_text_add(&p->body, wf_is_real(object->type) ? " = -0.0f;\n" : " = {0};\n");
    }
    return scope;
}

static void print_block(printer *p, const wf_block *block, const wf_scope *scope);

static void print_loop(printer *p, const wf_instruction *loop)
{
    wf_text *const out = &p->body;
    static const char opening[] = "({ ";
    wf_text_format(out, "while (%s", opening);
    const size_t start = out->length;
    print_block(p, &loop->blocks[WF_LOOP_HEAD], enter_scope(p));
    const bool has_statements = out->length > start;
    if (!has_statements && !out->failed)
        out->data[out->length -= strlen(opening)] = '\0';
    print_atom(p, loop->operand[0]);
    wf_text_add(out, has_statements ? "; })) {\n" : ") {\n");
    const wf_scope *const body = enter_scope(p);
    print_block(p, &loop->blocks[WF_LOOP_BODY], body);
    if (loop->operand[1].object || loop->operand[1].integer) {
        wf_text_add(out, "if (");
        print_atom(p, loop->operand[1]);
        wf_text_add(out, ") break;\n");
    }
    print_block(p, &loop->blocks[WF_LOOP_STEP], body);
    wf_text_add(out, "}\n");
}

static void print_branch(printer *p, const wf_instruction *branch)
{
    wf_text_add(&p->body, "if (");
    print_atom(p, branch->operand[0]);
    wf_text_add(&p->body, ") {\n");
    print_block(p, &branch->blocks[WF_THEN], enter_scope(p));
    wf_text_add(&p->body, branch->blocks[WF_ELSE].first ? "} else {\n" : "");
    print_block(p, &branch->blocks[WF_ELSE], enter_scope(p));
    wf_text_add(&p->body, "}\n");
}

static void print_statement(printer *p, const wf_instruction *instruction, const wf_scope *scope)
{
    wf_text *const out = &p->body;
    const wf_object *const result = instruction->result;
    if (result && result->scope == scope)
        wf_text_format(out, "%s ", wf_type_text(&p->declarations, result->type));
    if (result)
        wf_text_format(out, "%s = ", name_of(p, result));
    if (instruction->kind == WF_DO_FAIL) {
        wf_text_add(out, "weft_fail_(");
        print_string(out, instruction->text);
        wf_text_add(out, ")");
    } else if (instruction->kind == WF_DO_STORE || instruction->kind == WF_DO_ADD) {
        print_place(p, instruction->object, instruction->path);
        wf_text_add(out, instruction->kind == WF_DO_ADD ? " += " : " = ");
        print_atom(p, instruction->operand[0]);
    } else {
        print_value(p, instruction);
    }
    wf_text_add(out, ";\n");
}

static void print_block(printer *p, const wf_block *block, const wf_scope *scope)
{
    for (const wf_instruction *each = block->first; each; each = each->next) {
        if (each->kind == WF_DO_LOOP)
            print_loop(p, each);
        else if (each->kind == WF_DO_IF)
            print_branch(p, each);
        else if (!each->result || !inline_result(p, each, scope))
            print_statement(p, each, scope);
    }
}

/* ---- The parameters */

static void add_parameter(printer *p, const wf_object *object, const char *name)
{
    wf_kernel_text *const kernel = p->kernel;
    const wf_type *const type = object->type;
    if (kernel->parameter_count == WF_MAX_PARAMETERS)
        wf_refuse_derivative(p->code, "with the derivatives it would have more than %d parameters",
                             WF_MAX_PARAMETERS);
    const bool is_basic = type->kind <= WF_DOUBLE;
    const uint32_t kind = wf_element_kind(type);
    const char *type_name = wf_type_text(&p->declarations, type);
    if (type->kind == WF_ARRAY) {
        type_name = wf_code_string(p->code, "weft_array_%u", kernel->parameter_count);
        wf_text_add(&p->declarations.text, "typedef ");
        wf_print_declarator(&p->declarations, &p->declarations.text, type, type_name);
        wf_text_add(&p->declarations.text, ";\n");
    }
    kernel->sources[kernel->parameter_count] = object->source;
    kernel->parameters[kernel->parameter_count++] = (weft_parameter_){
        .name = name,
        .type = {type_name, (uint64_t)wf_size_of(type),
                 wf_alignment_of(is_basic ? wf_basic_type(type->kind) : type), kind},
        .role = object->rank && !p->is_written[object->id] ? WEFT_ROLE_IN_ : object->role,
        .rank = object->rank};
}

/* From here on, `uses` of a size is its place among the sizes. */
static void declare_globals(printer *p)
{
    wf_code *const code = p->code;
    wf_kernel_text *const kernel = p->kernel;
    kernel->sizes = WF_NEW(&code->workspace, wf_argument_source, p->object_count);
    for (uint32_t k = 0; k < p->object_count; k++) {
        wf_object *const object = p->objects[k];
        if (object->kind == WF_ARGUMENT_OBJECT) {
            add_parameter(p, object, name_of(p, object));
        } else if (object->kind == WF_SIZE_OBJECT) {
            object->uses = kernel->size_count;
            kernel->sizes[kernel->size_count++] = object->source;
        } else if (object->kind == WF_TABLE_OBJECT &&
                   !wf_declare_table(&p->declarations, object->table, name_of(p, object))) {
            wf_refuse_derivative(code, "the table '%s' has a union, a bit-field or a pointer",
                                 object->table->name);
        }
    }
    if (!kernel->size_count)
        return;
    const wf_object sizes = {
        .type = wf_wrapped_array(code, wf_basic_type(WF_LONG_INT), kernel->size_count),
        .source = {WF_SOURCE_SIZES, 0, 0}};
    add_parameter(p, &sizes, "weft_sizes_");
}

static void print_all(void *self)
{
    printer *const p = self;
    wf_text_format(&p->declarations.text, "%s%s", wf_pair_declarations, wf_derivative_helpers);
    survey(p, p->block, open_scope(p, NULL));
    declare_globals(p);
    print_block(p, p->block, enter_scope(p));
    if (p->body.failed || p->declarations.text.failed)
        wf_workspace_fail(&p->code->workspace, wf_no_memory());
    p->kernel->common = wf_code_string(p->code, "%s", p->declarations.text.data);
    p->kernel->body = wf_code_string(p->code, "%s", p->body.data);
}

/* The texts are not in the arena, so a failure comes back here first. */
void wf_print_kernel(wf_code *code, const wf_block *block, wf_kernel_text *text)
{
    wf_workspace *const workspace = &code->workspace;
    const uint32_t count = code->object_count;
    printer p = {.code = code,
                 .block = block,
                 .kernel = text,
                 .declarations = {.workspace = workspace},
                 .objects = WF_NEW(workspace, wf_object *, count),
                 .homes = WF_NEW(workspace, const wf_scope *, count),
                 .depths = WF_NEW(workspace, uint32_t, count),
                 .is_written = WF_NEW(workspace, bool, count)};
    code->stamp++;
    const weft_status status = wf_workspace_run(workspace, print_all, &p);
    wf_text_free(&p.body);
    wf_text_free(&p.declarations.text);
    if (status != WEFT_OK)
        wf_workspace_fail(workspace, status);
}
