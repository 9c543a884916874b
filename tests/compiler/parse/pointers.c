/* Pointers into a kernel's arrays. Generated code keeps most of them as indices. */
#include "../../support/harness.h"
#include "text.h"

enum { ROWS = 3, COLUMNS = 4, RESULTS = 32 };

/* Runs one iteration, with in[r][c] = 10 * r + c. `in` is a part of a wider buffer. */
static void check_results(const char *common, const char *body, const int64_t *wanted, size_t count)
{
    int64_t given[ROWS][COLUMNS + 2];
    int64_t got[RESULTS] = {0};
    for (int64_t r = 0; r < ROWS; r++)
        for (int64_t c = 0; c < COLUMNS + 2; c++)
            given[r][c] = c < COLUMNS ? 10 * r + c : -1000;
    const weft_buffer in =
        weft_buffer_create(ctx, "in", WEFT_TYPE(int64_t), weft_shape(ROWS, COLUMNS + 2));
    const weft_buffer out =
        weft_buffer_create(ctx, "out", WEFT_TYPE(int64_t), weft_shape(1, RESULTS));
    CHECK_OK(weft_put(in, given));
    CHECK_OK(weft_put(out, got));
    launch_text(q, kernel_of_text(common, body, 0), 1, weft_slice(in, weft_shape(ROWS, COLUMNS)),
                out);
    if (!CHECK_OK(weft_wait(q)) || !CHECK_OK(weft_get(out, got)))
        return;
    for (size_t k = 0; k < count; k++)
        check_integer(SITE(formatted("out[0][%zu]", k)), got[k], wanted[k]);
}

#define CHECK_RESULTS(common, body, ...)                                                           \
    check_results(common, body, (const int64_t[]){__VA_ARGS__},                                    \
                  COUNT_OF(((const int64_t[]){__VA_ARGS__})))

/* clang-format off */
TEST_EVERYWHERE(a_pointer_moves_along_a_row)
{
    CHECK_RESULTS(
        "static inline int64_t total(const int64_t *p, const int64_t *end, const int64_t *weights)"
        "{ int64_t sum = 0; while (p < end) sum += *p++ * (weights != 0 ? *weights++ : 1); return sum; }"
        "static inline void swap(int64_t *a, int64_t *b) { const int64_t t = *a; *a = *b; *b = t; }",

        "int64_t *to = out[0];"
        "const int64_t *row = in[one], *later;"
        "*to++ = total(row, row + 4, 0);"
        "*to++ = total(&in[2][1], &in[2][3], row);"
        "later = row + 3; later -= 2; *to++ = later[-1] + 2[later]; *to++ = later - row;"
        "row = in[2]; *to++ = *row; *to++ = row == later; *to++ = (one ? row : later)[1];"
        "*to++ = *({ row++; row; });"
        "swap(to - 1, &out[0][0]);",
        21, 21 * 10 + 22 * 11, 23, 1, 20, 0, 21, 46);
}

TEST_EVERYWHERE(a_pointer_to_rows_knows_their_true_length)
{
    CHECK_RESULTS(
        "static inline int64_t corner(int n, const int64_t m[][n]) { return m[1][n - 1]; }"
        "static inline int64_t fixed(const int64_t (*m)[4]) { return (*++m)[2]; }"
        "static inline int next(int *k) { return ++*k; }",

        "const int64_t (*rows)[4] = in + one;"
        "out[0][0] = rows[1][1]; out[0][1] = corner(4, in); out[0][2] = fixed(rows);"
        "out[0][3] = **in + *(*(in + 2) + 3); out[0][4] = (one ? in : rows)[1][1];"
        "for (const int64_t *p = in[1]; p < in[2]; p++) out[0][5] += *p;"
        "out[0][6] = &in[2][1] - &in[0][0];"
        "int k = 0; out[0][7] = in[next(&k)][next(&k)];",
        21, 13, 22, 23, 11, 46, 9, 12);
}

TEST_EVERYWHERE(a_pointer_may_be_for_one_of_several_objects)
{
    CHECK_RESULTS(
        "typedef struct { const int64_t *from; int count; } span;"
        "static inline const int64_t *larger(const int64_t *a, const int64_t *b) { return *a > *b ? a : b; }",

        "const int64_t own = 15, *p = &own;"
        "out[0][0] = *larger(p, &in[2][0]); out[0][1] = *larger(p, in[0]);"
        "if (one) p = in[1]; out[0][2] = p[2];"
        "const span s = {in[2], 2}; out[0][3] = s.from[s.count];"
        "int64_t copy[3]; memcpy(copy, &in[1][1], sizeof copy); out[0][4] = copy[2];"
        "memcpy(&out[0][5], in[2], 2 * sizeof(int64_t));",
        20, 15, 12, 22, 13, 20, 21, 0);
}
/* clang-format on */

/* The read on the right is the one that would crash. */
TEST_EVERYWHERE(a_sum_that_is_spelt_out_is_guarded_on_both_sides)
{
    int64_t far[1] = {INT64_C(1) << 50};
    const weft_buffer in = weft_buffer_create(ctx, "in", WEFT_TYPE(int64_t), weft_shape(1, 1));
    const weft_buffer out = weft_buffer_create(ctx, "out", WEFT_TYPE(int64_t), weft_shape(1, 1));
    CHECK_OK(weft_put(in, far));
    CHECK_OK(weft_put(out, far));
    launch_text(q, kernel_of_text("", "out[i][in[0][0]] = out[i][in[0][0]] + 1;", 0), 1, in, out);
    CHECK_STATUS(weft_wait(q), WEFT_ERR_ACCESS);
}
