/* The partial derivatives of the library's functions. */
#include <math.h>
#include <string.h>

#include "compiler/derive/code.h"

/* The product must stay a call, and not become a branch. Otherwise a second derivative would be
 * zero wherever a first one is. The series for digamma is the asymptotic one. */
const char wf_derivative_helpers[] =
    "static inline double weft_scaled_(double seed, double partial)\n"
    "{ const double product = seed * partial; return seed != 0 ? product : 0; }\n"
    "static inline float weft_scaled_f(float seed, float partial)\n"
    "{ const float product = seed * partial; return seed != 0 ? product : 0; }\n"
    "static inline double weft_digamma_(double x) {\n"
    "double sum = 0;\n"
    "if (x < 0) { sum = -3.141592653589793 / tan(3.141592653589793 * x); x = 1 - x; }\n"
    "for (; x < 12; x += 1) sum -= 1 / x;\n"
    "const double s = 1 / (x * x);\n"
    "return sum + log(x) - 0.5 / x - s * (1.0 / 12 - s * (1.0 / 120 - s * (1.0 / 252 - s * "
    "(1.0 / 240 - s * (1.0 / 132 - s * (691.0 / 32760))))));\n}\n";

typedef struct {
    const char *name, *partials[3];
} rule;

static const rule real_rules[] = {
    {"sqrt", {"($T)0.5 / $4"}},
    {"cbrt", {"1 / (3 * $4 * $4)"}},
    {"exp", {"$4"}},
    {"exp2", {"$4 * ($T)0.6931471805599453"}},
    {"exp10", {"$4 * ($T)2.302585092994046"}},
    {"expm1", {"exp$f($0)"}},
    {"log", {"1 / $0"}},
    {"log2", {"($T)1.4426950408889634 / $0"}},
    {"log10", {"($T)0.4342944819032518 / $0"}},
    {"log1p", {"1 / (1 + $0)"}},
    {"sin", {"cos$f($0)"}},
    {"cos", {"-sin$f($0)"}},
    {"tan", {"1 + $4 * $4"}},
    {"asin", {"1 / sqrt$f((1 - $0) * (1 + $0))"}},
    {"acos", {"-1 / sqrt$f((1 - $0) * (1 + $0))"}},
    {"atan", {"1 / (1 + $0 * $0)"}},
    {"sinh", {"cosh$f($0)"}},
    {"cosh", {"sinh$f($0)"}},
    {"tanh", {"(1 - $4) * (1 + $4)"}},
    {"asinh", {"1 / hypot$f($0, 1)"}},
    {"acosh", {"1 / (sqrt$f($0 - 1) * sqrt$f($0 + 1))"}},
    {"atanh", {"1 / ((1 - $0) * (1 + $0))"}},
    {"erf", {"($T)1.1283791670955126 * exp$f(-$0 * $0)"}},
    {"erfc", {"($T)-1.1283791670955126 * exp$f(-$0 * $0)"}},
    {"lgamma", {"weft_digamma_($0)"}},
    {"tgamma", {"$4 * weft_digamma_($0)"}},
    {"j0", {"-j1$f($0)"}},
    {"j1", {"(j0$f($0) - jn$f(2, $0)) / 2"}},
    {"jn", {NULL, "(jn$f($0 - 1, $1) - jn$f($0 + 1, $1)) / 2"}},
    {"y0", {"-y1$f($0)"}},
    {"y1", {"(y0$f($0) - yn$f(2, $0)) / 2"}},
    {"yn", {NULL, "(yn$f($0 - 1, $1) - yn$f($0 + 1, $1)) / 2"}},
    {"fabs", {"copysign$f(1, $0)"}},
    {"copysign", {"copysign$f(1, $0) * copysign$f(1, $1)"}},
    {"fmax", {"$0 >= $1 || $1 != $1", "!($0 >= $1 || $1 != $1)"}},
    {"fmin", {"$0 <= $1 || $1 != $1", "!($0 <= $1 || $1 != $1)"}},
    {"fdim", {"$0 > $1", "-($0 > $1)"}},
    {"hypot", {"$4 != 0 ? $0 / $4 : 0", "$4 != 0 ? $1 / $4 : 0"}},
    {"cabs", {"$4 != 0 ? $0 / $4 : 0", "$4 != 0 ? $1 / $4 : 0"}},
    {"atan2", {"$1 / ($0 * $0 + $1 * $1)", "-$0 / ($0 * $0 + $1 * $1)"}},
    {"carg", {"-$1 / ($0 * $0 + $1 * $1)", "$0 / ($0 * $0 + $1 * $1)"}},
    {"pow", {"weft_scaled_$f($1, pow$f($0, $1 - 1))", "weft_scaled_$f($4, log$f($0))"}},
    {"fmod", {"1", "-round$f(($0 - $4) / $1)"}},
    {"remainder", {"1", "-round$f(($0 - $4) / $1)"}},
    {"fma", {"$1", "$0", "1"}},
    {"ldexp", {"ldexp$f(1, $1)"}},
    {"scalbn", {"scalbn$f(1, $1)"}},
    {"scalbln", {"scalbln$f(1, $1)"}},
    {"nextafter", {"1"}},
    {"ceil", {NULL}},
    {"floor", {NULL}},
    {"nearbyint", {NULL}},
    {"rint", {NULL}},
    {"round", {NULL}},
    {"trunc", {NULL}},
    {"logb", {NULL}},
};

#define Z "__builtin_complex($0, $1)"
#define W "__builtin_complex($2, $3)"

/* These are holomorphic, so one complex derivative gives all four real ones. */
static const rule complex_rules[] = {
    {"cexp", {"cexp$f(" Z ")"}},
    {"clog", {"1 / " Z}},
    {"csqrt", {"1 / (2 * csqrt$f(" Z "))"}},
    {"csin", {"ccos$f(" Z ")"}},
    {"ccos", {"-csin$f(" Z ")"}},
    {"ctan", {"1 / (ccos$f(" Z ") * ccos$f(" Z "))"}},
    {"csinh", {"ccosh$f(" Z ")"}},
    {"ccosh", {"csinh$f(" Z ")"}},
    {"ctanh", {"1 / (ccosh$f(" Z ") * ccosh$f(" Z "))"}},
    {"casin", {"1 / csqrt$f(1 - " Z " * " Z ")"}},
    {"cacos", {"-1 / csqrt$f(1 - " Z " * " Z ")"}},
    {"catan", {"1 / (1 + " Z " * " Z ")"}},
    {"casinh", {"1 / csqrt$f(1 + " Z " * " Z ")"}},
    {"cacosh", {"1 / (csqrt$f(" Z " - 1) * csqrt$f(" Z " + 1))"}},
    {"catanh", {"1 / (1 - " Z " * " Z ")"}},
    {"cproj", {"__builtin_complex(($T)1, ($T)0)"}},
    {"cpow", {W " * cpow$f(" Z ", " W " - 1)", "cpow$f(" Z ", " W ") * clog$f(" Z ")"}},
};

static const rule *find_rule(wf_code *code, const rule *rules, size_t count, const wf_expr *call)
{
    const size_t length = strlen(call->text) - (wf_real_type(call->type)->kind == WF_FLOAT);
    for (size_t k = 0; k < count; k++)
        if (strlen(rules[k].name) == length && strncmp(rules[k].name, call->text, length) == 0)
            return &rules[k];
    wf_refuse_derivative(code, "Weft knows no derivative of '%s'", call->text);
}

/* By the Cauchy-Riemann equations. */
static void describe_holomorphic(wf_code *code, const char *text, const char *const *derivatives,
                                 uint32_t part, wf_instruction *into)
{
    into->text = wf_code_string(code, "%s$f(%s)", part ? "cimag" : "creal", text);
    for (uint32_t k = 0; k < 2 && derivatives[k]; k++) {
        into->partials[2 * k] =
            wf_code_string(code, "%s$f(%s)", part ? "cimag" : "creal", derivatives[k]);
        into->partials[2 * k + 1] =
            wf_code_string(code, "%s$f(%s)", part ? "creal" : "-cimag", derivatives[k]);
    }
}

void wf_describe_complex_quotient(wf_code *code, uint32_t part, wf_instruction *into)
{
    describe_holomorphic(code, Z " / " W, (const char *const[]){"1 / " W, "-(" Z " / " W ") / " W},
                         part, into);
}

void wf_describe_call(wf_code *code, const wf_expr *call, uint32_t part, wf_instruction *into)
{
    static const char *const reals[] = {"", "$0", "$0, $1", "$0, $1, $2"};
    static const char *const complexes[] = {"", Z, Z ", " W};
    const bool takes_complex = call->count && wf_is_complex(call->operand[0]->type);
    into->text = wf_code_string(code, "__builtin_%s(%s)", call->text,
                                (takes_complex ? complexes : reals)[call->count]);
    if (wf_is_complex(call->type))
        describe_holomorphic(
            code, into->text,
            find_rule(code, complex_rules, WF_COUNT(complex_rules), call)->partials, part, into);
    else if (wf_is_real(call->type) && !strstr(call->text, "weft_widen_"))
        memcpy((void *)into->partials,
               (const void *)find_rule(code, real_rules, WF_COUNT(real_rules), call)->partials,
               sizeof real_rules->partials);
}

static bool is_finite_constant(const wf_instruction *partial)
{
    for (uint32_t k = 0; k < WF_MAX_OPERANDS; k++)
        if (wf_uses_operand(partial, k) &&
            (partial->operand[k].object || !isnormal(partial->operand[k].real)))
            return false;
    return !strchr(partial->text, '(');
}

/* Whether the operand may be left out of the result, even if it is NaN. Its partial derivative is
 * then zero, and must win over its seed. */
static bool chooses(const wf_instruction *instruction, uint32_t k)
{
    return (k == 1 && strstr(instruction->text, "weft_scaled_")) ||
           strstr(instruction->text, "fmax") || strstr(instruction->text, "fmin") ||
           strchr(instruction->text, '?');
}

wf_atom wf_times_partial(wf_code *code, const wf_instruction *instruction, uint32_t k, wf_atom seed,
                         bool is_guarded)
{
    const char *const text = instruction->partials[k];
    const wf_type *const type = instruction->result->type;
    seed = wf_converted(code, seed, type);
    if (strcmp(text, "1") == 0)
        return seed;
    if (strcmp(text, "-1") == 0)
        return wf_operate(code, WF_NEGATE, type, seed, (wf_atom){0});
    wf_instruction partial = {.kind = WF_DO_COMPUTE,
                              .text = text,
                              .result = wf_new_object(code, WF_TEMPORARY_OBJECT, type)};
    memcpy(partial.operand, instruction->operand, sizeof partial.operand);
    partial.operand[WF_RESULT_OPERAND] = wf_atom_of(instruction->result);
    wf_add_instruction(code, partial);
    /* The tangent of 1 / (1 + exp(-x)) is zero where the divisor and its tangent have overflowed.
     */
    if (chooses(instruction, k) || (!is_guarded && instruction->op == WF_DIVIDE && k == 1))
        return wf_add_compute(code, type, "weft_scaled_$f($0, $1)", wf_atom_of(partial.result),
                              seed);
    return wf_add_compute(code, type,
                          is_guarded && !is_finite_constant(&partial) ? "weft_scaled_$f($0, $1)"
                                                                      : "$0 * $1",
                          seed, wf_atom_of(partial.result));
}
