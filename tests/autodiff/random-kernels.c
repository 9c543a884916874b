/* Seeded random bodies with nested branches, loops and jumps. WEFT_TEST_SEED chooses the first
 * body. */
#include <stdlib.h>

#include "../compiler/parse/text.h"
#include "compare.h"

/* The harness cuts off longer texts. */
enum { N = 16, LONGEST_BODY = 3000 };

static const char *body;

static weft_event launch_with_body(weft_queue *queue, const weft_kernel_ *own,
                                   const weft_box *range, void *args, const weft_buffer *buffers)
{
    return weft_launch_kernel(queue, kernel_with_text(own, NULL, body, own->flags), range, args,
                              buffers);
}

#define weft_launch_kernel launch_with_body

/* clang-format off */
WEFT_KERNEL(generated, (i), (WEFT_IN(double, a, i), WEFT_IN(double, u, WEFT_NEAR(i, 1)), WEFT_IN(double, table, WEFT_ALL),
                             WEFT_INOUT(double, y, i), WEFT_INOUT(double, bins, WEFT_ALL), WEFT_SUM(double, sum)), {})
/* clang-format on */

#define ONE_OF(...)                                                                                \
    ((const char *const[]){                                                                        \
        __VA_ARGS__})[below(sizeof((const char *const[]){__VA_ARGS__}) / sizeof(char *))]

static const char *variable(void)
{
    return ONE_OF("r", "s", "t", "v[0]", "v[n % 3]", "v[(n + i) % 3]", "y[i]");
}

static const char *operand(void)
{
    return below(3) ? variable() : ONE_OF("a[i]", "u[i - 1]", "u[i + 1]", "table[n % 4]", "0.7");
}

/* Each call that draws a number has a statement of its own, so that a seed gives the same body with
 * every compiler. */
static const char *expression(int depth)
{
    if (!depth)
        return operand();
    const char *const a = expression(depth - 1);
    const char *const b = expression((int)below(depth));
    switch (below(7)) {
    case 0:
        return formatted("(%s / (2 + cos(%s)))", a, b);
    case 1:
        return formatted("%s(%s, %s + 0.1)", ONE_OF("fmax", "fmin"), a, b);
    case 2:
        return formatted("(%s > 0.1 ? %s : -%s)", operand(), a, b);
    case 3:
        return formatted("%s(%s)", ONE_OF("sin", "tanh", "atan"), a);
    default:
        return formatted("(%s %s %s)", a, ONE_OF("+", "-", "*", "*"), b);
    }
}

static const char *statements(int depth, bool is_in_loop);

/* The functions keep values and slopes small, so that differences stay accurate. */
static const char *simple_statement(bool is_in_loop)
{
    const char *const target = variable();
    const char *const value = expression(2);
    switch (below(9)) {
    case 0:
        return formatted("%s *= 0.6 + 0.4 * cos(%s);", target, value);
    case 1:
        return formatted("%s -= 0.3 * sin(%s);", target, value);
    case 2:
        return formatted("%s += %s;", ONE_OF("*sum", "bins[n % 4]"), value);
    case 3:
        return formatted("n += 1 + (%s > 0.05);", value);
    case 4:
        return formatted("if (%s > 0.45) %s;", value,
                         is_in_loop ? ONE_OF("break", "continue", "goto end")
                                    : ONE_OF("return", "goto end"));
    case 5:
        return formatted("%s = %s;", target, operand());
    default:
        return formatted("%s = sin(%s);", target, value);
    }
}

static const char *compound_statement(int depth, bool is_in_loop)
{
    const int64_t kind = below(5);
    const char *const test = expression(1);
    const char *const first = statements(depth - 1, is_in_loop || kind < 2);
    const char *const second = statements(depth - 1, is_in_loop);
    switch (kind) {
    case 0:
        return formatted("for (int k = 0; k < %s; k++) { %s }", ONE_OF("2", "i % 4"), first);
    case 1:
        return formatted("{ int left = 3; while (left-- && %s < 0.55) { %s } }", test, first);
    case 2:
        return formatted("switch ((n + i) %% 3) { case 0: %s case 1: %s break; default: n++; }",
                         first, second);
    default:
        return formatted("if (%s > 0.15) { %s } else { %s }", test, first, second);
    }
}

static const char *statements(int depth, bool is_in_loop)
{
    const char *text = "";
    for (int64_t left = 1 + depth + below(2); left; left--)
        text = formatted("%s %s", text,
                         depth && below(2) ? compound_statement(depth, is_in_loop)
                                           : simple_statement(is_in_loop));
    return text;
}

static bool check_body(uint64_t seed)
{
    new_subject();
    subject.random = seed;
    do
        body = formatted(
            "double r = a[i], s = u[i], t = 0.3, v[3] = {r * s, y[i], table[0]}; int n = 0;"
            " %s end: y[i] += r * s + t * v[0] + v[1] * v[2]; bins[i %% 4] += s; *sum += t;",
            statements(2, false));
    while (strlen(body) > LONGEST_BODY);
    const weft_buffer a = input(doubles(N)), u = doubles(N), table = doubles(4);
    const weft_buffer y = in_and_out(doubles(N)), bins = doubles(4), sum = doubles(1);
    if (below(4))
        input(u);
    if (below(4))
        input(table);
    if (below(4))
        in_and_out(bins);
    if (below(4))
        output(sum);
    return CHECK_DERIVATIVES(RECORD(generated(q, weft_span(1, N - 1), a, u, table, y, bins, sum)));
}

TEST_EVERYWHERE(random_bodies_have_the_right_derivatives)
{
    const char *const chosen = getenv("WEFT_TEST_SEED");
    uint64_t seed = chosen ? strtoull(chosen, NULL, 10) : 1;
    for (int64_t left = rounds_of(3); left; left--, seed++) {
        name_progress("seed", seed);
        if (!check_body(seed)) {
            note("the body of seed %llu is: %s", (unsigned long long)seed, body);
            return;
        }
    }
}
