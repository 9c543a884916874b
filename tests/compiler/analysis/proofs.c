/* Holds the proofs of random kernels against what each iteration is seen to do. */
#include <inttypes.h>
#include <stdlib.h>

#include "../../support/harness.h"
#include "bodies.h"
#include "compiler/analysis/proof.h"
#include "compiler/compiler.h"

enum { LAUNCHES = 6, FILLINGS = 3, SMALL = 24, USUAL_BODIES = 2500 };

typedef struct {
    WEFT_ARRAY_ARGUMENT_(2) arrays[ARRAYS];
    int64_t n;
    int32_t m;
    uint32_t u;
} arguments;

/* How often each kind of claim was checked. */
typedef struct {
    int64_t launches, unguarded, strays, conflicts, independent, sums, overwritten, derived, rings;
    int64_t short_remainders, idle_wraps;
} tally;

static random_kernel tree;
static char *subscripts[ARRAYS][2];
static weft_parameter_ parameters[ARRAYS + 3];
static weft_common_ common;
static weft_kernel_ kernel;
static wf_program program;
static wf_body_summary summary;

static launch with;
static wf_proof proof;
static wf_derived derived[ARRAYS][2];
static struct weft_interval interior[WEFT_MAX_RANK];
static trace seen;
static tally counts;

static void reach(const void *args, const int64_t *index, weft_reach_ *out)
{
    const int64_t at[2] = {index[0], tree.rank == 2 ? index[1] : 0};
    (void)args;
    for (int32_t k = 0; k < ARRAYS; k++) {
        for (const subscript *s = tree.subscripts[k]; s < tree.subscripts[k] + tree.array_rank[k];
             s++) {
            const int64_t start = subscript_start(s, at);
            *out++ = (weft_reach_){start, s->kind == SPAN    ? start + s->size
                                          : s->kind == EXACT ? 0
                                                             : s->size};
        }
    }
}

static bool compile(void)
{
    static const char *const names[] = {"a", "b", "d"};
    static weft_common_ *const commons = &common;
    for (int32_t k = 0; k < ARRAYS; k++) {
        parameters[k] = (weft_parameter_){.name = names[k],
                                          .type = WEFT_TYPE(int),
                                          .role = k == OUTPUT ? WEFT_ROLE_OUT_ : WEFT_ROLE_IN_,
                                          .rank = (uint32_t)tree.array_rank[k],
                                          .offset = (size_t)k * (offsetof(arguments, n) / ARRAYS)};
        for (int32_t d = 0; d < tree.array_rank[k]; d++)
            parameters[k].subscript[d] = subscripts[k][d] = subscript_text(&tree.subscripts[k][d]);
    }
    parameters[ARRAYS] =
        (weft_parameter_){.name = "n", .type = WEFT_TYPE(long), .offset = offsetof(arguments, n)};
    parameters[ARRAYS + 1] =
        (weft_parameter_){.name = "m", .type = WEFT_TYPE(int), .offset = offsetof(arguments, m)};
    parameters[ARRAYS + 2] = (weft_parameter_){
        .name = "u", .type = WEFT_TYPE(unsigned), .offset = offsetof(arguments, u)};
    common.text = common_text(&tree);
    kernel = (weft_kernel_){.name = "random",
                            .body = body_text(&tree),
                            .scratch_text = "",
                            .index = {"i", "j"},
                            .rank = (uint32_t)tree.rank,
                            .parameter_count = COUNT_OF(parameters),
                            .parameters = parameters,
                            .common = &commons,
                            .reach = reach};
    program = (wf_program){0};
    return CHECK_OK(wf_parse_kernel(&kernel, &program)) &&
           CHECK_OK(wf_summarize(&kernel, &program, &summary));
}

static void free_kernel(void)
{
    wf_arena_free(&program.arena);
    free((void *)(uintptr_t)kernel.body);
    free((void *)(uintptr_t)common.text);
    for (int32_t k = 0; k < ARRAYS; k++)
        for (int32_t d = 0; d < tree.array_rank[k]; d++)
            free(subscripts[k][d]);
}

static void describe_failure(uint64_t seed)
{
    note("WEFT_TEST_SEED=%" PRIu64 " has this kernel:", seed);
    const char *const texts[] = {common.text, kernel.body};
    for (size_t k = 0; k < COUNT_OF(texts); k++)
        for (const char *line = texts[k]; *line; line += strcspn(line, "\n") + 1)
            note("    %.*s", (int)strcspn(line, "\n"), line);
    for (int32_t k = 0; k < ARRAYS; k++)
        for (int32_t d = 0; d < tree.array_rank[k]; d++)
            note("%s: %s in an extent of %" PRId64, parameters[k].name, subscripts[k][d],
                 with.extent[k][d]);
    note("[%" PRId64 ", %" PRId64 ") x [%" PRId64 ", %" PRId64 "), n = %" PRId64 ", m = %" PRId64
         ", u = %" PRId64,
         with.lo[0], with.hi[0], with.lo[1], with.hi[1], with.n, with.m, with.u);
}

#define FOR_EACH_ITERATION(at)                                                                     \
    for (int64_t at[2] = {with.lo[0], with.lo[1]}; (at)[0] < with.hi[0];                           \
         (at)[1] = (at)[1] + 1 < with.hi[1] ? (at)[1] + 1 : ((at)[0]++, with.lo[1]))

static void run(const int64_t *at, int32_t filling)
{
    run_iteration(&tree, &with, at, (uint64_t)((at[0] * 1009 + at[1]) * 31 + filling) << 8, &seen);
}

/* Returns false for a launch that the library refuses before it proves anything. */
static bool choose_launch(uint64_t *state, int64_t n)
{
    with = (launch){.hi = {1, 1}, .n = n};
    with.m = between(state, -1, 3);
    with.u = between(state, 0, 15) ? between(state, 0, 4) : UINT32_MAX;
    for (int32_t d = 0; d < tree.rank; d++) {
        with.lo[d] = between(state, 0, 9) ? between(state, 0, 1) : -2;
        with.hi[d] =
            between(state, 0, 4) || n > SMALL ? n - between(state, 0, 1) : between(state, 1, n);
        with.hi[d] = with.hi[d] > with.lo[d] ? with.hi[d] : with.lo[d] + 1;
    }
    bool is_valid = true;
    for (int32_t k = 0; k < ARRAYS; k++) {
        for (int32_t d = 0; d < tree.array_rank[k]; d++) {
            const subscript *const s = &tree.subscripts[k][d];
            with.extent[k][d] =
                s->kind == PERIODIC || between(state, 0, 1) ? n : n + between(state, 0, 12);
            FOR_EACH_ITERATION(at)
            is_valid &=
                s->kind != EXACT || is_declared(s, at, subscript_start(s, at), with.extent[k][d]);
        }
    }
    return is_valid;
}

static weft_status prove(void)
{
    arguments args = {.n = with.n, .m = (int32_t)with.m, .u = (uint32_t)with.u};
    weft_box range = {.rank = tree.rank};
    wf_derived flat[2 * ARRAYS] = {{0}};
    for (int32_t d = 0; d < tree.rank; d++)
        range.dim[d] = (struct weft_interval){with.lo[d], with.hi[d]};
    for (int32_t k = 0; k < ARRAYS; k++)
        memcpy(args.arrays[k].sizes, with.extent[k], sizeof with.extent[k]);
    const bool is_general = wf_prove_for_all(&summary, &proof);
    const weft_status status =
        is_general ? WEFT_OK : wf_prove(&summary, &kernel, &args, &range, &proof, flat, interior);
    for (int32_t k = 0, s = 0; k < ARRAYS; k++)
        for (int32_t d = 0; d < tree.array_rank[k]; d++)
            derived[k][d] = is_general ? (wf_derived){.form = WF_ALL} : flat[s++];
    return status;
}

static bool strays(const touch *t, const int64_t *at)
{
    for (int32_t d = 0; d < tree.array_rank[t->array]; d++)
        if (!is_declared(&tree.subscripts[t->array][d], at, t->index[d], with.extent[t->array][d]))
            return true;
    return false;
}

/* ---- Refusals */

static const char *read_iteration(const char *text, int64_t *at)
{
    char *end = NULL;
    for (int32_t d = 0; d < tree.rank; d++, text = end)
        at[d] = strtoll(strchr(text, '=') + 1, &end, 10);
    return text;
}

static void check_happens(const int64_t *at, const touch *claimed)
{
    for (int32_t d = 0; d < 2; d++)
        CHECK(at[d] >= with.lo[d] && at[d] < with.hi[d]);
    for (int32_t filling = 0; filling < FILLINGS; filling++) {
        run(at, filling);
        /* C does not say whether a call comes before the other operands' loads. */
        bool happens = seen.is_undefined || seen.aborted;
        for (const touch *t = seen.touches; t < seen.touches + seen.touch_count; t++)
            happens |= t->array == claimed->array &&
                       (t->kind == READS) == (claimed->kind == READS) &&
                       !memcmp(t->index, claimed->index, sizeof t->index);
        if (!CHECK(happens))
            note("the refusal was: %s", weft_error());
    }
}

static void check_refusal(void)
{
    int64_t at[2] = {0, 0};
    const char *text = read_iteration(weft_error(), at);
    touch claimed = {.kind = text[1] == 'w' ? WRITES : READS};
    text = strchr(text, '[');
    claimed.array = text[-1] == 'a' ? OUTPUT : text[-1] == 'b' ? INPUT : DATA;
    for (int32_t d = 0; d < tree.array_rank[claimed.array]; d++, text = strchr(text, ']') + 1)
        claimed.index[d] = strtoll(text + 1, NULL, 10);
    check_happens(at, &claimed);
    if (!strstr(text, ", and iteration")) {
        counts.strays++;
        CHECK(strays(&claimed, at));
        return;
    }
    int64_t other[2] = {0, 0};
    claimed.kind = read_iteration(text, other)[1] == 'w' ? WRITES : READS;
    counts.conflicts++;
    CHECK(memcmp(at, other, sizeof at) != 0);
    check_happens(other, &claimed);
}

/* ---- Proofs */

static int32_t tag_in(const wf_expr *expr)
{
    int32_t tag = expr->integer >= FIRST_TAG ? (int32_t)expr->integer : 0;
    for (uint32_t k = 0; k < expr->count && !tag; k++)
        tag = tag_in(expr->operand[k]);
    return tag;
}

static bool is_guarded(int32_t tag)
{
    for (uint32_t k = 0; k < summary.access_count; k++) {
        const wf_expr *const site = summary.accesses[k].site;
        if (tag_in(site) == tag && proof.guarded >> (summary.sites[site->id].guard - 1) & 1)
            return true;
    }
    return false;
}

static bool is_in_footprint(int32_t array, int32_t d, const int64_t *at, int64_t index)
{
    const wf_derived *const found = &derived[array][d];
    const int64_t extent = with.extent[array][d];
    if (found->form == WF_ALL)
        return is_declared(&tree.subscripts[array][d], at, index, extent);
    int64_t ahead =
        found->divisor * index - found->slope[0] * at[0] - found->slope[1] * at[1] - found->least;
    ahead = found->form == WF_PERIODIC ? (ahead % extent + extent) % extent : ahead;
    return ahead >= 0 && ahead <= found->greatest - found->least;
}

/* A guard ends the iteration. Returns whether one did. */
static bool check_bounds(const int64_t *at)
{
    for (int32_t k = 0; k < seen.touch_count; k++) {
        const touch *const t = &seen.touches[k];
        if (strays(t, at)) {
            if (!CHECK(is_guarded(t->tag)))
                note("access %d strays at %" PRId64 ", %" PRId64, t->tag, at[0], at[1]);
            seen.touch_count = k;
            return true;
        }
        for (int32_t d = 0; d < tree.array_rank[t->array]; d++)
            if (!CHECK(is_in_footprint(t->array, d, at, t->index[d])))
                note("access %d is outside at %" PRId64 ", %" PRId64, t->tag, at[0], at[1]);
    }
    return false;
}

static void check_overwritten(const int64_t *at)
{
    bool is_written[SMALL][SMALL] = {{false}};
    for (const touch *t = seen.touches; t < seen.touches + seen.touch_count; t++) {
        if (t->array != OUTPUT)
            continue;
        CHECK(t->kind == WRITES || is_written[t->index[0]][t->index[1]]);
        is_written[t->index[0]][t->index[1]] = true;
    }
    const bool is_flat = tree.array_rank[OUTPUT] == 1;
    for (int64_t x = 0; x < with.extent[OUTPUT][0]; x++)
        for (int64_t y = 0; y < (is_flat ? 1 : with.extent[OUTPUT][1]); y++)
            if (is_in_footprint(OUTPUT, 0, at, x) && (is_flat || is_in_footprint(OUTPUT, 1, at, y)))
                CHECK(is_written[x][y]);
}

/* What the iterations so far have done to an element of the output. */
typedef struct {
    bool was[3], stores_differ;
    int64_t stored;
} history;

static void check_conflicts(history elements[SMALL][SMALL])
{
    const touch *const end = seen.touches + seen.touch_count;
    for (const touch *t = seen.touches; t < end; t++) {
        if (t->array != OUTPUT)
            continue;
        const history *const h = &elements[t->index[0]][t->index[1]];
        if (t->kind == ADDS && h->was[ADDS])
            CHECK(proof.accumulated & 1);
        if (h->was[(t->kind + 1) % 3] || h->was[(t->kind + 2) % 3] ||
            (t->kind == WRITES && h->was[WRITES] && (h->stores_differ || h->stored != t->stored)))
            CHECK(proof.may_race & 1);
    }
    for (const touch *t = seen.touches; t < end; t++) {
        if (t->array != OUTPUT)
            continue;
        history *const h = &elements[t->index[0]][t->index[1]];
        h->stores_differ |= t->kind == WRITES && h->was[WRITES] && h->stored != t->stored;
        h->stored = t->kind == WRITES ? t->stored : h->stored;
        h->was[t->kind] = true;
    }
}

static void check_exact_footprints(const int64_t *at)
{
    for (int32_t k = 0; k < ARRAYS; k++) {
        for (const wf_derived *found = derived[k]; found < derived[k] + tree.array_rank[k];
             found++) {
            const int64_t index = found->slope[0] * at[0] + found->slope[1] * at[1] + found->least;
            CHECK(found->form != WF_EXACT ||
                  (index >= 0 && index < with.extent[k][found - derived[k]]));
        }
    }
}

static void check_proof(int32_t filling)
{
    history elements[SMALL][SMALL] = {0};
    FOR_EACH_ITERATION(at)
    {
        run(at, filling);
        if (seen.is_undefined || case_has_failed())
            continue;
        if (!check_bounds(at) && !seen.aborted && proof.overwritten & 1)
            check_overwritten(at);
        check_conflicts(elements);
        check_exact_footprints(at);
    }
}

static void check_small_launches(uint64_t *state)
{
    for (int32_t round = 0; round < LAUNCHES && !case_has_failed(); round++) {
        if (!choose_launch(state, between(state, 1, tree.rank == 1 ? 11 : 7)))
            continue;
        const weft_status status = prove();
        counts.launches++;
        if (status != WEFT_OK) {
            if (CHECK_STATUS(status, WEFT_ERR_ACCESS))
                check_refusal();
            continue;
        }
        counts.unguarded += !proof.guarded;
        counts.independent += !proof.may_race && !proof.accumulated;
        counts.sums += proof.accumulated & 1;
        counts.overwritten += proof.overwritten & 1;
        counts.derived += derived[OUTPUT][0].form != WF_ALL;
        counts.rings += derived[OUTPUT][0].form == WF_PERIODIC;
        for (int32_t filling = 0; filling < FILLINGS; filling++)
            check_proof(filling);
    }
}

/* ---- Wraps */

static void check_operation(const operation *made, const wf_expr *site, bool is_interior)
{
    const uint32_t number = summary.sites[site->id].wrap - 1U;
    const int64_t divisor = made->b + (site->op == WF_BIT_AND);
    if (proof.short_remainders >> number & 1)
        CHECK(made->a > -divisor && made->a < 3 * divisor);
    if (!is_interior || !(proof.idle_wraps >> number & 1))
        return;
    const int64_t outcome = wf_outcome_of(&proof, number);
    CHECK_EQ(made->value, wf_is_comparison(site->op) ? outcome : made->a - outcome * divisor);
}

static void check_large_launch(uint64_t *state)
{
    /* Only a very long launch leaves out the tests for a boundary. */
    const bool is_very_long = summary.wrap_count && summary.sites[summary.wraps->site->id].wrap >
                                                        summary.subscript_wrap_count;
    const int64_t side =
        is_very_long ? (tree.rank == 1 ? 270000 : 520) : (tree.rank == 1 ? 8200 : 96);
    if (!summary.wrap_count || !choose_launch(state, side) || prove() != WEFT_OK ||
        !(proof.short_remainders | proof.idle_wraps))
        return;
    counts.short_remainders += proof.short_remainders != 0;
    counts.idle_wraps += proof.idle_wraps != 0;
    FOR_EACH_ITERATION(at)
    {
        bool is_interior = true;
        bool is_near_an_end = true;
        for (int32_t d = 0; d < tree.rank; d++) {
            is_interior &= at[d] >= interior[d].lo && at[d] < interior[d].hi;
            is_near_an_end &= at[d] < with.lo[d] + 10 || at[d] >= with.hi[d] - 10;
        }
        if (case_has_failed() || (!is_near_an_end && between(state, 0, is_very_long ? 1023 : 31)))
            continue;
        run(at, 0);
        for (int32_t k = 0; k < seen.operation_count && !seen.is_undefined; k++)
            for (const wf_index_wrap *w = summary.wraps; w < summary.wraps + summary.wrap_count;
                 w++)
                if (tag_in(w->site->operand[1]) == seen.operations[k].tag)
                    check_operation(&seen.operations[k], w->site, is_interior);
    }
}

static uint64_t number_from(const char *variable, uint64_t usual)
{
    const char *const text = getenv(variable);
    return text && *text ? strtoull(text, NULL, 10) : usual;
}

static int64_t check_kernels(void (*check)(uint64_t *state), int64_t share)
{
    const uint64_t first = number_from("WEFT_TEST_SEED", 1);
    const uint64_t count =
        number_from("WEFT_TEST_BODIES", (uint64_t)rounds_of(USUAL_BODIES / share));
    counts = (tally){0};
    for (uint64_t seed = first; seed < first + count && !case_has_failed(); seed++) {
        uint64_t state = seed << 20;
        name_progress("seed", seed);
        generate_kernel(&state, &tree);
        if (compile())
            check(&state);
        if (case_has_failed())
            describe_failure(seed);
        free_kernel();
    }
    return case_has_failed() || count < 500 ? 0 : (int64_t)count;
}

TEST(no_proof_or_refusal_of_a_random_kernel_is_wrong)
{
    const int64_t kernels = check_kernels(check_small_launches, 1);
    note("%" PRId64 " launches: %" PRId64 " strays and %" PRId64 " conflicts refused, %" PRId64
         " unguarded, %" PRId64 " independent, %" PRId64 " sums, %" PRId64 " overwritten, %" PRId64
         " derived, %" PRId64 " periodic",
         counts.launches, counts.strays, counts.conflicts, counts.unguarded, counts.independent,
         counts.sums, counts.overwritten, counts.derived, counts.rings);
    /* A prover that claims nothing would be right too. */
    const int64_t claims[] = {counts.strays,      counts.conflicts, counts.unguarded,
                              counts.independent, counts.sums,      counts.overwritten,
                              counts.derived};
    for (size_t k = 0; k < COUNT_OF(claims); k++)
        CHECK(claims[k] >= kernels / 20);
    CHECK(counts.rings >= kernels / 500);
}

TEST(short_remainders_and_idle_wraps_have_the_outcomes_claimed)
{
    const int64_t kernels = check_kernels(check_large_launch, 2);
    note("%" PRId64 " launches with short remainders, and %" PRId64 " with idle wraps",
         counts.short_remainders, counts.idle_wraps);
    CHECK(counts.short_remainders >= kernels / 100);
    CHECK(counts.idle_wraps >= kernels / 100);
}
