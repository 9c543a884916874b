#include "kernel/fault.h"

#include <inttypes.h>
#include <string.h>

#include "kernel/races.h"
#include "util/error.h"
#include "util/text.h"
#include "util/thread.h"

typedef struct {
    int64_t id;
    const wf_expr *found;
    const wf_program *program;
} search;

static void compare_id(void *self, const wf_expr *expr)
{
    search *const sought = self;
    if (expr->id == sought->id)
        sought->found = expr;
}

static weft_status search_program(void *self)
{
    const search *const sought = self;
    for (const wf_function *function = sought->program->functions; function;
         function = function->next)
        wf_visit_stmts(&(wf_visitor){self, compare_id, NULL}, function->body);
    return WEFT_OK;
}

/* The tree may be deeper than a worker's stack allows. Returns NULL if no thread can be started. */
static const wf_expr *find_expr(const wf_program *program, int64_t id)
{
    search sought = {id, NULL, program};
    (void)wf_run_on_large_stack(search_program, &sought);
    return sought.found;
}

static weft_status describe_assertion(const wf_expr *assertion, const char *iteration)
{
    return wf_fail(WEFT_ERR_TASK, "%s, in %s", assertion ? assertion->text : "an assertion failed",
                   iteration);
}

static weft_status describe_index(const wf_expr *site, const wf_kernel_fault *fault,
                                  const char *iteration)
{
    const char *const verb = fault->index[1] ? "writes" : "reads";
    const wf_expr *array = site;
    while (array && array->kind == WF_EXPR_INDEX)
        array = array->operand[0];
    const char *const name = !array            ? NULL
                             : array->member   ? array->member->name
                             : array->variable ? array->variable->name
                             : array->array    ? array->array->name
                                               : NULL;
    if (!name)
        return wf_fail(WEFT_ERR_ACCESS, "%s %s past an end of an array, at the index %" PRId64,
                       iteration, verb, fault->index[0]);
    return wf_fail(WEFT_ERR_ACCESS,
                   "%s %s %s'%s' at the index %" PRId64 ", outside [0, %" PRId64 ")", iteration,
                   verb,
                   array->member  ? "the member "
                   : array->array ? "an element of "
                                  : "",
                   name, fault->index[0], site->operand[0]->type->length);
}

static weft_status describe(const wf_kernel *kernel, const wf_kernel_fault *fault,
                            const char *iteration)
{
    const wf_program *const program = kernel->summary->program;
    if (fault->kind == WF_FAILED_ASSERTION)
        return describe_assertion(find_expr(program, fault->subject), iteration);
    if (fault->kind == WF_STRAY_INDEX)
        return describe_index(find_expr(program, fault->subject), fault, iteration);
    if (fault->kind == WF_STRAY_POINTER)
        return wf_fail(WEFT_ERR_ACCESS,
                       "%s %s through a pointer into '%s', outside what it declares of that array",
                       iteration, fault->index[0] ? "writes" : "reads",
                       program->arrays[__builtin_ctzll((uint64_t)fault->subject)].name);
    const wf_array *const array = &program->arrays[fault->subject];
    return wf_fail(WEFT_ERR_ACCESS,
                   "%s asks for WEFT_EXTENT(%s, %" PRId64 "), but '%s' has rank %u", iteration,
                   array->name, fault->index[0], array->name, array->rank);
}

static weft_status describe_race(const wf_kernel *kernel, const void *args,
                                 const wf_kernel_fault *fault)
{
    const uint64_t word = (uint64_t)fault->subject / WF_MAX_PARAMETERS;
    int64_t other[WEFT_MAX_RANK] = {0};
    wf_iteration_in_word(kernel, args, word, other);
    wf_text text = {0};
    wf_add_iteration(&text, kernel->written, fault->at);
    wf_text_add(&text, fault->kind == WF_RACING_READ ? " reads " : " writes ");
    wf_add_element(&text, &kernel->summary->program->arrays[fault->subject % WF_MAX_PARAMETERS],
                   fault->index);
    wf_text_add(&text, ", and ");
    if (memcmp(other, fault->at, sizeof other) == 0)
        wf_text_add(&text, "another iteration");
    else
        wf_add_iteration(&text, kernel->written, other);
    wf_text_format(&text, " %s it: iterations run at the same time, so this is a race",
                   word & (WF_NOTED_SHARED - 1) & ~(uint64_t)WF_NOTED_READ ? "writes" : "reads");
    wf_set_message_from(&text);
    return WEFT_ERR_ACCESS;
}

weft_status wf_describe_fault(const wf_kernel *kernel, const void *args,
                              const wf_kernel_fault *fault)
{
    if (fault->kind == WF_RACING_READ || fault->kind == WF_RACING_WRITE)
        return describe_race(kernel, args, fault);
    if (fault->kind == WF_STRAY_READ || fault->kind == WF_STRAY_WRITE) {
        wf_describe_stray_access(kernel->summary, kernel->written, args,
                                 &kernel->summary->program->arrays[fault->subject],
                                 fault->kind == WF_STRAY_WRITE, fault->at, fault->index);
        return WEFT_ERR_ACCESS;
    }
    wf_text iteration = {0};
    wf_add_iteration(&iteration, kernel->written, fault->at);
    const weft_status status =
        describe(kernel, fault, iteration.failed ? "an iteration" : iteration.data);
    wf_text_free(&iteration);
    return status;
}
