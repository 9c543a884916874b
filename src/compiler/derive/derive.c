/* The order of the passes for each kind of derivation. */
#include "compiler/derive/gather.h"
#include "compiler/derive/log.h"
#include "compiler/derive/lower.h"

typedef struct {
    wf_code *code;
    wf_derivation *derivation;
    wf_atom iteration; /* in the lowered code */
} job;

/* The passes set flags on objects, so each works on a copy of the lowered code. The copy's block
 * is not current afterwards. */
static wf_block copy_lowered(const job *j)
{
    wf_code *const code = j->code;
    wf_block copy = {0};
    wf_block *const outer = wf_enter_block(code, &copy);
    wf_start_renaming(code);
    wf_add_renamed(code, &code->lowered);
    code->iteration = wf_renamed_atom(code, j->iteration);
    code->block = outer;
    return copy;
}

static void finish(wf_code *code, wf_block *block, wf_kernel_text *text)
{
    wf_prune(code, block);
    if (block->first)
        wf_print_kernel(code, block, text);
}

static void make_adjoint(const job *j, wf_block *adjoint)
{
    const wf_block copy = copy_lowered(j);
    const wf_instructions all = wf_list_instructions(j->code, &copy, 1);
    *adjoint = (wf_block){0};
    j->code->block = adjoint;
    if (j->derivation->term_count) {
        wf_add_adjoint_with_terms(j->code, &copy);
    } else {
        for (uint32_t k = 0; k < all.count; k++)
            all.at[k]->is_passive = all.at[k]->is_gathered;
        wf_add_adjoint(j->code, &copy, false);
    }
    wf_prune(j->code, adjoint);
}

/* A subscript of a shifted array counts from its origin. */
static const wf_path *shifted(wf_code *code, const wf_object *array, const wf_path *path)
{
    if (!path)
        return NULL;
    wf_path *const made = WF_NEW(&code->workspace, wf_path, 1);
    *made = *path;
    made->parent = shifted(code, array, path->parent);
    if (path->length <= array->rank)
        made->index = wf_operate_on_longs(
            code, WF_SUBTRACT, path->index,
            wf_size_atom(code, WF_SOURCE_ORIGIN, array->source.parameter, path->length - 1));
    return made;
}

static void shift_loads(wf_code *code, wf_block *block)
{
    wf_instruction *next = block->first;
    *block = (wf_block){0};
    for (wf_instruction *each; (each = next);) {
        const wf_object *const array = each->object;
        next = each->next;
        code->block = block;
        if (array && array->rank && array->source.kind == WF_SOURCE_ARGUMENT &&
            code->request->shifted >> array->source.parameter & 1)
            each->path = shifted(code, array, each->path);
        wf_append_instruction(block, each);
        for (uint32_t b = 0; b < WF_MAX_BLOCKS; b++)
            shift_loads(code, &each->blocks[b]);
    }
}

/* The gather kernel has each part twice, for the interior and for the edges. So terms are used once
 * it would do about three times the work of the whole adjoint. If neither way suits, the loads are
 * not gathered after all. */
static void make_gather(const job *j, wf_block *gather, wf_block *adjoint)
{
    enum { LARGEST_GROWTH = 6 };
    wf_code *const code = j->code;
    wf_derivation *const derivation = j->derivation;
    wf_block of_terms = {0};
    code->block = gather;
    if (!wf_add_gather(code, derivation->margins))
        return;
    wf_prune(code, gather);
    const uint32_t size = wf_list_instructions(code, gather, 1).count;
    code->block = &of_terms;
    if (!size || size > LARGEST_GROWTH * wf_list_instructions(code, adjoint, 1).count)
        derivation->term_count = wf_add_gather_of_terms(code, derivation->margins);
    code->block = NULL;
    *gather = derivation->term_count ? of_terms : *gather;
    if (gather->first)
        make_adjoint(j, adjoint);
}

static void derive_adjoint(const job *j, wf_derivation_request *request)
{
    wf_code *const code = j->code;
    wf_derivation *const derivation = j->derivation;
    const uint32_t rewritten = wf_find_accesses_after_writes(code);
    request->dropped &= ~rewritten;
    wf_block forward = {0};
    wf_block gather = {0};
    wf_block adjoint;
    make_adjoint(j, &adjoint);
    if (wf_plan_log(code, &adjoint)) {
        const wf_block copy = copy_lowered(j);
        code->block = &forward;
        wf_add_logging(code, &copy);
        finish(code, &forward, &derivation->forward);
        make_adjoint(j, &adjoint);
    } else if (request->gathered && !(rewritten & request->active)) {
        make_gather(j, &gather, &adjoint);
    }
    shift_loads(code, &gather);
    shift_loads(code, &adjoint);
    finish(code, &gather, &derivation->gather);
    finish(code, &adjoint, &derivation->adjoint);
    code->block = NULL;
}

static void derive(void *self)
{
    job *const j = self;
    wf_code *const code = j->code;
    wf_derivation_request *const request = WF_NEW(&code->workspace, wf_derivation_request, 1);
    *request = *code->request;
    code->request = request;
    wf_lower(code);
    j->iteration = code->iteration;
    if (request->kind == WF_DERIVE_ADJOINT) {
        derive_adjoint(j, request);
        return;
    }
    const wf_block copy = copy_lowered(j);
    wf_block tangent = {0};
    wf_find_activity(code, &copy);
    code->block = &tangent;
    if (request->kind == WF_DERIVE_TANGENT)
        wf_add_tangent(code, &copy);
    else
        wf_add_logging(code, &copy);
    finish(code, &tangent, &j->derivation->forward);
    code->block = NULL;
}

weft_status wf_derive(wf_arena *arena, const weft_kernel_ *written, const wf_body_summary *summary,
                      const wf_derivation_request *request, wf_derivation *derivation)
{
    wf_code *const code = WF_TAKE(arena, wf_code, 1);
    WF_TRY(wf_check_allocated(code));
    *code = (wf_code){
        .workspace = {.arena = arena}, .written = written, .summary = summary, .request = request};
    derivation->code = code;
    return wf_workspace_run(&code->workspace, derive, &(job){code, derivation, {0}});
}
