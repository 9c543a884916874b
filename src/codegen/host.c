#include "codegen/host.h"

#include <string.h>
#include <weft/detail/atomic.h>
#include <weft/detail/team.h>

#include "codegen/emit/emit.h"
#include "codegen/pairs.h"
#include "util/thread.h"

#define AS_A_LINE(...) WEFT_QUOTE_(__VA_ARGS__) "\n",

static const char *const prelude[] = {
    "#define WEFT_TEAM_LANES " WEFT_QUOTE_(WEFT_TEAM_ROOM_) "\n",
    "#define WEFT_ATOMIC(element) " WEFT_QUOTE_(WEFT_ATOMIC_(element)) "\n",
#include "codegen/host.inc"
    WEFT_HALF_CONVERSIONS_(AS_A_LINE)};

static const char *const atomics[] = {AS_A_LINE(WEFT_ATOMIC_OPERATIONS_)
                                          WEFT_ATOMIC_FUNCTIONS_(AS_A_LINE)};

/* The compiler has these only under names that start with __builtin_. */
static const char builtins[] =
    "isnan isinf isinf_sign isfinite isnormal signbit isgreater isgreaterequal isless islessequal "
    "islessgreater isunordered abs labs llabs ffs ffsl ffsll clrsb clrsbl clrsbll popcount "
    "popcountl "
    "popcountll clz clzl clzll ctz ctzl ctzll parity parityl parityll bswap16 bswap32 bswap64 "
    "memcpy "
    "memmove memset memcmp ";

/* Before version 13, gcc may fuse products that are added and subtracted in turn, even under
 * -ffp-contract=off. Only the lack of the instruction stops it, and AVX-512 has one of its own. */
static const char without_fma[] = "#if defined __FMA__ && !defined __clang__ && __GNUC__ < 13\n"
                                  "#pragma GCC target(\"no-fma,no-avx512f\")\n#endif\n";

/* An adjoint chooses between a product and zero, which gcc vectorises only if it may compute the
 * product in any case. */
static const char without_traps[] =
    "#ifndef __clang__\n#pragma GCC optimize(\"no-trapping-math\", \"fp-contract=off\", "
    "\"no-math-errno\", \"no-strict-aliasing\")\n#endif\n";

static void add_prelude(wf_text *source, const wf_kernel *kernel)
{
    if (wf_is_from_text(kernel->written))
        wf_text_add(source, without_traps);
    if (kernel->prefers_generated_loop)
        wf_text_add(source, without_fma);
    for (size_t k = 0; k < WF_COUNT(prelude); k++)
        wf_text_add(source, prelude[k]);
    for (size_t k = 0;
         k < WF_COUNT(atomics) && (kernel->uses_atomics || kernel->summary->has_fixed_guards); k++)
        wf_text_add(source, atomics[k]);
    for (const char *name = builtins; *name; name += strcspn(name, " ") + 1) {
        const int length = (int)strcspn(name, " ");
        wf_text_format(source, "#define %.*s __builtin_%.*s\n", length, name, length, name);
    }
}

/* Appends the format once for each array, or for each reduction. Every `#` in it stands for that
 * parameter's number. */
static void add_for_each(wf_text *source, const wf_kernel *kernel, bool is_array,
                         const char *format)
{
    for (uint32_t k = 0; k < kernel->buffer_count; k++) {
        for (const char *at = format; *at && (kernel->buffers[k]->rank != 0) == is_array; at++) {
            if (*at == '#')
                wf_text_format(source, "%td", kernel->buffers[k] - kernel->parameters);
            else
                wf_text_append(source, at, 1);
        }
    }
}

enum { JAMMED_ROWS = 4, VECTOR_LANES = 16 };

/* Which copy of the body an iteration runs. */
typedef enum { FIRST_OF_PAIR, SECOND_OF_PAIR, IN_INTERIOR, ANYWHERE } body_copy;

/* `row` is added to the index before the last. */
static void add_iteration(wf_text *source, const wf_kernel *kernel, int32_t row, body_copy copy)
{
    wf_text_add(source, "    {\n        weft_k_state weft = {&args, {");
    for (uint32_t d = 0; d + 1 < kernel->rank; d++)
        wf_text_format(source, row && d + 2 == kernel->rank ? "at%u + %d, " : "at%u, ", d, row);
    wf_text_add(source, "from + lane}};\n");
    if (copy == IN_INTERIOR)
        wf_text_add(source, "        weft.is_interior = 1;\n");
    else if (copy != ANYWHERE)
        wf_add_halvings(source, kernel, copy == SECOND_OF_PAIR);
    if (kernel->is_team)
        wf_text_add(source, "        weft.scratch = scratch;\n");
    add_for_each(source, kernel, true, "        weft.p# = base#;\n");
    add_for_each(source, kernel, false,
                 "        weft_k_type_# partial# = lanes#[lane];\n        weft.p# = &partial#;\n");
    wf_text_add(source, "        weft_k_run(&weft);\n");
    add_for_each(source, kernel, false, "        lanes#[lane] = partial#;\n");
    wf_text_add(source, "    }\n");
}

/* Each element of a sum still takes its terms in the order of the plain loop, unless it sums over
 * both of the last two indices. A run is a whole row, since the kernel has no reduction. */
static void add_jammed_rows(wf_text *source, const wf_kernel *kernel)
{
    const uint32_t d = kernel->rank - 2;
    wf_text_format(
        source,
        "    if (range.dim[%u].hi - at%u >= %d) {\n    for (long lane = 0; lane < run; lane++) {\n",
        d, d, JAMMED_ROWS);
    for (int32_t row = 0; row < JAMMED_ROWS; row++)
        add_iteration(source, kernel, row, ANYWHERE);
    wf_text_format(source, "    }\n    at%u += %d;\n    continue;\n    }\n", d, JAMMED_ROWS - 1);
}

/* Whether running an iteration twice gives what running it once does. */
static bool is_idempotent(const wf_kernel *kernel)
{
    const wf_body_summary *const summary = kernel->summary;
    return !(summary->written & summary->reads_old) && !kernel->reduces && !kernel->uses_atomics &&
           !summary->program->has_printf && !summary->program->has_untracked_pointer;
}

/* An interior is seldom a whole number of vectors. The last vector may overlap those before it,
 * which is faster than a scalar loop over the rest. */
static void add_interior(wf_text *source, const wf_kernel *kernel, bool may_overlap)
{
    if (may_overlap)
        wf_text_format(source,
                       "    hi = hi - lo < %d ? lo : hi;\n    for (long start = lo, count; start < "
                       "hi; start += count)\n"
                       "    for (long nth = (start = hi - start < %d ? hi - %d : start, count = "
                       "(hi - start) & -%d, 0); nth < count; nth++) {\n"
                       "    const long lane = start + nth;\n",
                       VECTOR_LANES, VECTOR_LANES, VECTOR_LANES, VECTOR_LANES);
    else
        wf_text_add(source, "    for (long lane = lo; lane < hi; lane++) {\n");
    add_iteration(source, kernel, 0, IN_INTERIOR);
    wf_text_add(source, "    }\n");
}

/* The lanes before and after the interior share one loop. They are few, and the empty statement in
 * assembly saves the compiler from preparing each row for a vector loop over them. */
static void add_lanes_around_interior(wf_text *source, const wf_kernel *kernel, bool is_aliased)
{
    const size_t at = (kernel->interior_at - kernel->written->args_size) / sizeof(int64_t);
    const uint32_t last = kernel->rank - 1;
    wf_text_format(
        source, "    const long *const ends = args.derived + %zu;\n    const bool is_inner_row = 1",
        at);
    for (uint32_t d = 0; d < last; d++)
        wf_text_format(source, " && at%u >= ends[%u] && at%u < ends[%u]", d, 2 * d, d, 2 * d + 1);
    wf_text_format(source,
                   ";\n    const long lo = weft_clamp(ends[%u] - from, run);\n"
                   "    long hi = is_inner_row ? weft_clamp(ends[%u] - from, run) : lo;\n",
                   2 * last, 2 * last + 1);
    add_interior(source, kernel, !is_aliased && is_idempotent(kernel));
    wf_text_add(source,
                "    for (long nth = 0; nth < run - (hi - lo); nth++) {\n    __asm__(\"\");\n"
                "    const long lane = nth < lo ? nth : nth + (hi - lo);\n");
    add_iteration(source, kernel, 0, ANYWHERE);
    wf_text_add(source, "    }\n");
}

/* The lanes after the pairs are few, so that loop is kept from being vectorised as above. */
static void add_lanes_in_pairs(wf_text *source, const wf_kernel *kernel)
{
    wf_add_dividends(source, kernel);
    wf_text_add(source,
                "    for (long pair = 0; pair < pairs; pair++) {\n    long lane = 2 * pair;\n");
    add_iteration(source, kernel, 0, FIRST_OF_PAIR);
    wf_text_add(source, "    lane++;\n");
    add_iteration(source, kernel, 0, SECOND_OF_PAIR);
    wf_text_add(
        source,
        "    }\n    for (long lane = 2 * pairs; lane < run; lane++) {\n    __asm__(\"\");\n");
    add_iteration(source, kernel, 0, ANYWHERE);
    wf_text_add(source, "    }\n");
}

/* This has the shape of WEFT_DEFINE_LOOP_ in <weft/detail/define.h>. */
static void add_loop(wf_text *source, const wf_kernel *kernel, bool is_aliased)
{
    const uint32_t last = kernel->rank - 1;
    wf_text_format(source,
                   "static __attribute__((noinline)) void weft_%s(const weft_k_args *given, const "
                   "weft_box *box, void *const *partials",
                   is_aliased ? "aliased" : "apart");
    add_for_each(source, kernel, true,
                 is_aliased ? ", weft_k_type_# *base#" : ", weft_k_type_# *restrict base#");
    wf_text_add(source,
                ")\n{\n    const weft_k_args args = *given;\n    const weft_box range = *box;\n");
    if (kernel->is_team)
        wf_text_format(source, "    char scratch[%d] __attribute__((aligned(256)));\n",
                       WEFT_MAX_SCRATCH);
    wf_text_format(source, "    enum { LANES = %d };\n", WEFT_LANES_);
    add_for_each(source, kernel, false,
                 "    weft_k_type_# lanes#[LANES];\n    void *const saved# = *partials++;\n"
                 "    memcpy(lanes#, saved#, sizeof lanes#);\n");
    for (uint32_t d = 0; d < last; d++)
        wf_text_format(source,
                       "    for (long at%u = range.dim[%u].lo; at%u < range.dim[%u].hi; at%u++)\n",
                       d, d, d, d, d);
    wf_text_format(source,
                   "    for (long from = range.dim[%u].lo, left, run; (left = range.dim[%u].hi - "
                   "from) > 0; from += run) {\n"
                   "    run = %s;\n",
                   last, last, kernel->reduces ? "left < LANES ? left : LANES" : "left");
    if (kernel->sums.is_jammed)
        add_jammed_rows(source, kernel);
    if (kernel->interior_at) {
        add_lanes_around_interior(source, kernel, is_aliased);
    } else if (wf_runs_in_pairs(kernel)) {
        add_lanes_in_pairs(source, kernel);
    } else {
        /* A guard keeps the loop from being vectorised, and unrolling wins back its cost. */
        wf_text_format(source, "    %sfor (long lane = 0; lane < run; lane++)\n",
                       kernel->may_fault && kernel->is_simple ? "_Pragma(\"GCC unroll 8\") " : "");
        add_iteration(source, kernel, 0, ANYWHERE);
    }
    wf_text_add(source, "    }\n");
    add_for_each(source, kernel, false, "    memcpy(saved#, lanes#, sizeof lanes#);\n");
    wf_text_add(source, "}\n");
}

/* The library lets two arrays overlap only if they are one slice with the same exact subscripts. */
static bool may_be_aliased(const wf_kernel *kernel, const weft_parameter_ *a,
                           const weft_parameter_ *b)
{
    for (uint32_t s = 0; s < kernel->subscript_count; s++) {
        const wf_subscript *const subscript = &kernel->subscripts[s];
        if ((subscript->parameter == a || subscript->parameter == b) && subscript->form != WF_EXACT)
            return false;
    }
    return a->rank && a->rank == b->rank && a->type.size == b->type.size &&
           (a->role != WEFT_ROLE_IN_ || b->role != WEFT_ROLE_IN_);
}

static void add_entry(wf_text *source, const wf_kernel *kernel)
{
    wf_text tests = {0};
    for (uint32_t b = 0; b < kernel->parameter_count; b++)
        for (uint32_t a = 0; a < b; a++)
            if (may_be_aliased(kernel, &kernel->parameters[a], &kernel->parameters[b]))
                wf_text_format(&tests, "args->p%u.base == args->p%u.base ? weft_aliased : ", a, b);
    add_loop(source, kernel, false);
    if (tests.length)
        add_loop(source, kernel, true);
    wf_text_format(source,
                   "__attribute__((visibility(\"default\"))) void " WF_HOST_ENTRY
                   "(const weft_k_args *args, const weft_box *box, void *const *partials)\n"
                   "{\n    (%sweft_apart)(args, box, partials",
                   tests.length ? tests.data : "");
    add_for_each(source, kernel, true, ", args->p#.base");
    wf_text_add(source, ");\n}\n");
    source->failed |= tests.failed;
    wf_text_free(&tests);
}

typedef struct {
    wf_text *source;
    const wf_kernel *kernel;
} request;

/* A team is one thread here, so only updates by different teams need atomics. */
static weft_status add_kernel(void *self)
{
    const request *const asked = self;
    const wf_kernel *const kernel = asked->kernel;
    add_prelude(asked->source, kernel);
    wf_emit_kernel(asked->source, kernel,
                   &(wf_emit_options){.prefix = "weft_k",
                                      .contracts = kernel->written->flags & WEFT_CONTRACTS_ &&
                                                   !kernel->prefers_generated_loop,
                                      .atomic = kernel->proof.accumulated & ~kernel->sums.copied,
                                      .is_private = kernel->sums.copied,
                                      .unrolls = wf_can_unroll(kernel),
                                      .has_pairs = wf_runs_in_pairs(kernel),
                                      .has_interior = kernel->interior_at != 0});
    add_entry(asked->source, kernel);
    return WEFT_OK;
}

weft_status wf_source_for_host(wf_text *source, const wf_kernel *kernel)
{
    return wf_run_on_large_stack(add_kernel, &(request){source, kernel});
}
