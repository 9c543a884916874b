/* Damaged text is either refused with a message, or is summarised, proved and written as source. It
 * never crashes the compiler. The damage is to whole tokens, so much of it gets past the parser.
 *
 * WEFT_TEST_SEED and WEFT_TEST_MUTANTS choose other texts. `make fuzz-compiler` makes a long run.
 */
#include <assert.h>
#include <complex.h>
#include <float.h>
#include <inttypes.h>
#include <limits.h>
#include <stdalign.h>

#include "../../support/numbers.h"
#include "codegen/emit/emit.h"
#include "compiler/compiler.h"
#include "language.h"
#include "library.h"
#include "util/error.h"
#include "util/thread.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)0)
#endif

/* The linker sends the library's calls here, so that ASan sees the end of each piece of an arena.
 * NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void *__real_wf_arena_take(wf_arena *arena, size_t size, size_t alignment);
void *__wrap_wf_arena_take(wf_arena *arena, size_t size, size_t alignment);
void __wrap_wf_arena_clear(wf_arena *arena);

void *__wrap_wf_arena_take(wf_arena *arena, size_t size, size_t alignment)
{
    enum { GAP = 16 };
    char *const piece = __real_wf_arena_take(arena, size + GAP, alignment < 8 ? 8 : alignment);
    if (piece)
        ASAN_POISON_MEMORY_REGION(piece + size, GAP);
    return piece;
}

void __wrap_wf_arena_clear(wf_arena *arena)
{
    wf_arena_free(arena);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static const weft_kernel_ *original;

static weft_event catch_kernel(const weft_kernel_ *kernel, const void *range, const void *buffers)
{
    CHECK(range && buffers);
    original = kernel;
    return (weft_event){0};
}

#define weft_launch_kernel(queue, kernel, range, args, buffers)                                    \
    ((void)(queue), catch_kernel(kernel, range, buffers))

/* clang-format off */
WEFT_TEAM_KERNEL(fuzzed, (i, j),
                 (WEFT_VALUE(int, one), WEFT_IN(double, u, WEFT_PERIODIC(i, 1), WEFT_NEAR(j, one)),
                  WEFT_IN(int32_t, bin, WEFT_ALL), WEFT_OUT(double, v, i, j),
                  WEFT_INOUT(int64_t, out, WEFT_ALL, WEFT_ALL), WEFT_SUM(double, sum),
                  WEFT_MAX_AT(float, best), WEFT_SCRATCH(double, tile, 4, one + 1)),
                 {})

#define STORED(...) out[i][j] += !!(__VA_ARGS__);
#define SEED(GROUP) {WEFT_QUOTE_(GROUP##_COMMON), WEFT_QUOTE_(GROUP##_CLAIMS(STORED))}

static const char *const seeds[][2] = {
    SEED(INITIALIZERS), SEED(TYPES), SEED(CONTROL), SEED(TABLES), SEED(WIDE), SEED(COMPLEX), SEED(LIBRARY),
    {WEFT_QUOTE_(static inline double at(WEFT_ARRAY(const double, a, 2), int64_t r, int64_t c)
                 { return c < 0 || c >= WEFT_EXTENT(a, 1) ? 0 : a[(r + WEFT_EXTENT(a, 0)) % WEFT_EXTENT(a, 0)][c]; }
                 static const int steps[][2] = {{0, 1}, {1, 0}, {-1, 0}};),
     WEFT_QUOTE_(double t = 0; for (int k = 0; k < 3; k++) t += at(WEFT_PASS(u), i + steps[k][0], j - steps[k][1]);
                 if ((i + j) & 1) v[i][j] = t; else v[i][j] = u[i ? i - 1 : 4][j / 2 * 2];
                 *sum += t; if (t > best->value) { best->value = t; best->index = i; })},
    {WEFT_QUOTE_(static inline void bump(int64_t *p, int by) { *p = *p + by; }
                 static inline const double *larger(const double *a, const double *b) { return *a > *b ? a : b; }),
     WEFT_QUOTE_(const double *row = u[i], *p; int64_t (*rows)[2] = out, slot = rows[0][bin[j]]++;
                 for (p = row; p < row + 2 && p != u[i + 1]; p++) bump(&out[bin[i] % 4][slot], (int)*p);
                 p = one ? larger(row, &v[i][j]) : p - 1; memcpy(&v[i][j], p, sizeof *p);
                 WEFT_ATOMIC_MAX(out[1][bin[i] >> 1], 3); do { out[2][0] |= 1L << j; } while (--slot > 0);
                 while (slot < 3) switch (bin[slot++]) { case 1: continue; case 2: goto end; } end: assert(slot);)},
    {"",
     WEFT_QUOTE_(WEFT_TEAM_FOR_2D(r, 0, 4, c, 0, one + 1) tile[r][c] = u[i][j] * sizeof tile[0];
                 WEFT_TEAM_MAX(double, most, k, 0, 4, tile[k][one]); WEFT_TEAM_SINGLE v[i][j] = most;)},
};

static const char *const words[] = {
    "(", ")", "[", "]", "{", "}", ",", ";", "*", "&", "=", "?", ":", "...", ".", "->", "++", "-", "/", "%",
    "<<", "+=", "==", "&&", "0", "-1", "2147483647", "0x7fffffffffffffff", "18446744073709551615U", "1e999",
    "1.5L", "1.0i", "'", "\"", "\"s\"", "\\", "i", "j", "one", "u", "bin", "v", "out", "sum", "best", "tile",
    "u[i]", "&v[i][j]", "weft_extent_u", "void", "char", "long", "double", "_Bool", "_Complex", "__int128",
    "const", "volatile", "static", "typedef", "extern", "auto", "struct", "union", "enum", "sizeof", "_Alignof",
    "__real__", "return", "break", "default", "(void)", "(void *)", "(float)", "(char *)", "(int[]){1}",
    "({ 1; })", "[0]", "[]", "[2147483647]", "()", "sqrt", "memset", "printf", "_Pragma", "__typeof__",
    "weft_team_rank_()", "__attribute__((packed, aligned(64)))"};
/* clang-format on */

enum { MAX_TOKENS = 4096, MAX_TEXT = 1 << 16 };

typedef struct {
    const char *start;
    int length;
} token;

typedef struct {
    token of[MAX_TOKENS];
    size_t count;
} tokens;

static uint64_t state;

static size_t random_below(size_t limit)
{
    return (size_t)(next_random(&state) % limit);
}

/* 0 for a letter or a digit, 1 for an operator, and 2 for a character that is a token by itself. */
static int kind_of(char letter)
{
    return strchr("+-*/%<>=!&|^", letter) ? 1 : strchr("()[]{},;:?~ ", letter) ? 2 : 0;
}

static void cut(const char *text, tokens *into)
{
    for (into->count = 0; *text && into->count < MAX_TOKENS / 2;) {
        int length = 1;
        while (text[length] && kind_of(*text) < 2 && kind_of(text[length]) == kind_of(*text))
            length++;
        if (*text != ' ')
            into->of[into->count++] = (token){text, length};
        text += length;
    }
}

static void splice(tokens *text, size_t at, size_t removed, const token *added, size_t count)
{
    token copy[16];
    memcpy(copy, added, count * sizeof *added);
    memmove(&text->of[at + count], &text->of[at + removed],
            (text->count - at - removed) * sizeof *added);
    memcpy(&text->of[at], copy, count * sizeof *added);
    text->count += count - removed;
}

static void damage(tokens *text)
{
    const char *const word = words[random_below(COUNT_OF(words))];
    const token new_word = {word, (int)strlen(word)};
    if (!text->count)
        return;
    const size_t at = random_below(text->count);
    size_t from = random_below(text->count);
    const size_t how = random_below(6);
    for (int tries = 0;
         tries < 20 && kind_of(*text->of[from].start) != kind_of(*text->of[at].start); tries++)
        from = random_below(text->count);
    if (how < 2)
        splice(text, at, how, &new_word, 1);
    else if (how < 4)
        splice(text, at, 1, &text->of[from], 1);
    else if (how == 4)
        splice(text, at, (size_t)wf_min(1 + (int64_t)random_below(4), (int64_t)(text->count - at)),
               &new_word, 0);
    else
        splice(text, at, 0, &text->of[from],
               (size_t)wf_min(1 + (int64_t)random_below(12), (int64_t)(text->count - from)));
}

/* Tokens that were neighbours stay so, since a number or a string may be several of them. */
static void join(const tokens *text, char *into)
{
    size_t length = 0;
    *into = '\0';
    for (const token *one = text->of; one < text->of + text->count; one++) {
        const bool is_joined = one > text->of && one[-1].start + one[-1].length == one->start;
        length += (size_t)snprintf(into + length, MAX_TEXT - length, "%s%.*s", is_joined ? "" : " ",
                                   one->length, one->start);
    }
}

static void emit(const wf_kernel *kernel, const wf_emit_options *options)
{
    wf_text source = {0};
    wf_emit_kernel(&source, kernel, options);
    CHECK(!source.failed && strstr(source.data, "k_run("));
    wf_text_free(&source);
}

/* The launch has small extents, so that many accesses stray. */
static weft_status prove_and_emit(const weft_kernel_ *written, const wf_body_summary *summary)
{
    static wf_derived derived[WF_MAX_SUBSCRIPTS];
    struct weft_interval interior[WEFT_MAX_RANK];
    const struct weft_args_fuzzed args = {
        1,   {NULL, {5, 6, 5, 6}}, {NULL, {6, 6}}, {NULL, {5, 6, 5, 6}}, {NULL, {5, 6, 5, 6}}, NULL,
        NULL};
    const weft_box range = weft_shape(5, 6);
    wf_kernel kernel = {
        .written = written, .summary = summary, .args_size = written->args_size, .may_fault = true};
    const weft_status status =
        wf_prove(summary, written, &args, &range, &kernel.proof, derived, interior);
    CHECK(status == WEFT_OK || status == WEFT_ERR_ACCESS);
    emit(&kernel, &(wf_emit_options){.prefix = "k", .contracts = true, .has_interior = true});
    kernel.proof.guarded = UINT64_MAX;
    emit(&kernel,
         &(wf_emit_options){.prefix = "k", .is_for_gpu = true, .atomic = UINT32_MAX, .unit = {1}});
    return WEFT_OK;
}

static weft_status compile(const weft_kernel_ *written)
{
    static wf_program program;
    wf_body_summary summary = {0};
    program = (wf_program){0};
    weft_status status = wf_parse_kernel(written, &program);
    if (status == WEFT_OK)
        status = wf_summarize(written, &program, &summary);
    if (status == WEFT_OK)
        status = prove_and_emit(written, &summary);
    wf_arena_free(&program.arena);
    return status;
}

static weft_status compile_mutant(uint64_t number, size_t damages)
{
    static tokens texts[2];
    static char joined[2][MAX_TEXT];
    state = number;
    for (size_t k = 0; k < 2; k++)
        cut(seeds[number % COUNT_OF(seeds)][k], &texts[k]);
    for (size_t k = 0; k < damages; k++)
        damage(&texts[random_below(2)]);
    for (size_t k = 0; k < 2; k++)
        join(&texts[k], joined[k]);
    if (getenv("WEFT_TEST_VERBOSE"))
        note("mutant %" PRIu64 ": %s\n%s", number, joined[0], joined[1]);
    weft_common_ common = {joined[0], 0, NULL};
    weft_common_ *const commons = &common;
    weft_kernel_ written = *original;
    written.common = &commons;
    written.body = joined[1];
    written.flags = damages && !random_below(8) ? WEFT_IS_CXX_ | WEFT_UNSIGNED_CHAR_ : 0;
    written.scratch = strstr(joined[1], "tile") ? original->scratch : NULL;
    wf_set_message("%s", "");
    return compile(&written);
}

static uint64_t setting(const char *name, uint64_t otherwise)
{
    const char *const text = getenv(name);
    return text ? strtoull(text, NULL, 10) : otherwise;
}

static weft_status run_mutants(void *unused)
{
    const uint64_t first = setting("WEFT_TEST_SEED", 0);
    const uint64_t count = setting("WEFT_TEST_MUTANTS", (uint64_t)rounds_of(3000));
    uint64_t accepted = 0;
    (void)unused;
    for (uint64_t number = 0; number < COUNT_OF(seeds); number++)
        CHECK_OK(compile_mutant(number, 0));
    for (uint64_t number = first; number < first + count && !case_has_failed(); number++) {
        name_progress("WEFT_TEST_SEED", number);
        const weft_status status = compile_mutant(number, 1 + number / COUNT_OF(seeds) % 3 / 2 * 2);
        accepted += status == WEFT_OK;
        if (!CHECK(status == WEFT_OK || (status == WEFT_ERR_COMPILE && *wf_message())))
            note("to repeat it: WEFT_TEST_SEED=%" PRIu64 " WEFT_TEST_MUTANTS=1 WEFT_TEST_VERBOSE=1",
                 number);
    }
    note("%" PRIu64 " of %" PRIu64 " mutants were accepted", accepted, count);
    CHECK(accepted >= count / 100);
    return WEFT_OK;
}

TEST(damaged_text_is_compiled_or_refused)
{
    const weft_buffer none = {0};
    fuzzed(q, weft_shape(1, 1), 1, none, none, none, none, none, none);
    CHECK_OK(wf_run_on_large_stack(run_mutants, NULL));
}
