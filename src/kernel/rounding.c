#include "kernel/rounding.h"

#include <string.h>

/* IEEE 754 leaves these no choice, so a compiler gives the result that the library does. That is
 * not so for exp, nor for fmax of two zeros with different signs. fma is exact, but would be a
 * slow call in both loops. */
static const char *const exact_functions[] = {
    "sqrt", "fabs",     "copysign", "floor", "ceil",     "trunc",      "round",
    "rint", "isfinite", "isnan",    "isinf", "isnormal", "isinf_sign", "signbit"};

typedef struct {
    bool has_root, has_inexact_call, has_product;
} findings;

/* The version for float counts too. */
static bool is_named(const wf_expr *call, const char *name)
{
    const size_t length = strlen(name);
    return strncmp(call->text, name, length) == 0 &&
           (!call->text[length] || strcmp(call->text + length, "f") == 0);
}

static bool is_exact(const wf_expr *call)
{
    bool has_only_integers = wf_is_integer(call->type);
    for (uint32_t k = 0; k < call->count; k++)
        has_only_integers &= wf_is_integer(call->operand[k]->type);
    for (size_t k = 0; k < WF_COUNT(exact_functions); k++)
        if (is_named(call, exact_functions[k]))
            return true;
    return has_only_integers;
}

static void examine(void *self, const wf_expr *expr)
{
    findings *const found = self;
    if (expr->kind == WF_EXPR_BUILTIN && expr->builtin == WF_BUILTIN_PURE) {
        found->has_root |= is_named(expr, "sqrt");
        found->has_inexact_call |= !is_exact(expr);
    }
    /* A compiler may turn a division by a power of two into a product, and then contract it. */
    if (expr->kind == WF_EXPR_BINARY || expr->kind == WF_EXPR_UPDATE)
        found->has_product |=
            (expr->op == WF_MULTIPLY || expr->op == WF_DIVIDE) &&
            wf_is_real(expr->kind == WF_EXPR_UPDATE ? expr->computed_in : expr->type);
}

/* A compiler that keeps errno does not vectorise a square root. And it does not see that the
 * halvings of every second iteration are alike. */
bool wf_gains_from_generated_loop(const wf_kernel *kernel)
{
    const wf_body_summary *const summary = kernel->summary;
    const wf_program *const program = summary->program;
    const uint32_t flags = kernel->written->flags;
    if (kernel->is_host_only || kernel->is_team || summary->has_long_loop || program->has_complex ||
        program->has_printf || !(flags & WEFT_EXACT_BODY_))
        return false;
    bool has_root = false;
    for (const wf_function *function = program->functions; function; function = function->next) {
        findings found = {false};
        wf_visit_stmts(&(wf_visitor){&found, examine, NULL}, function->body);
        if (found.has_inexact_call ||
            (found.has_product && function != program->body && !(flags & WEFT_EXACT_HELPERS_)))
            return false;
        has_root |= found.has_root;
    }
    return summary->halving_count || (has_root && flags & WEFT_KEEPS_ERRNO_);
}
