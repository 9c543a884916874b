/* The functions of the C library that a kernel may call. */
#include <stdio.h>
#include <string.h>

#include "compiler/parse/parser.h"

/* A signature has a letter for the result and one for each parameter: see type_of_letter. */
typedef struct {
    const char *signature;
    const char *names; /* each between two spaces */
} family;

/* Each of these has versions that end in f and l too. */
static const family floating[] = {
    {"rr", " acos asin atan cos sin tan acosh asinh atanh cosh sinh tanh exp exp2 exp10 expm1 log"
           " log10 log1p log2 logb cbrt fabs sqrt erf erfc lgamma tgamma ceil floor nearbyint rint"
           " round trunc j0 j1 y0 y1 "},
    {"rrr", " atan2 hypot pow fmod remainder copysign nextafter fdim fmax fmin "},
    {"rrrr", " fma "},
    {"rri", " ldexp scalbn "},
    {"rrl", " scalbln "},
    {"rir", " jn yn "},
    {"ir", " ilogb "},
    {"lr", " lrint lround "},
    {"qr", " llrint llround "},
    {"rrI", " frexp "},
    {"rrR", " modf "},
    {"rrrI", " remquo "},
    {"vrRR", " sincos "},
    {"rc", " creal cimag cabs carg "},
    {"cc", " conj cproj cexp clog csqrt csin ccos ctan csinh ccosh ctanh casin cacos catan casinh"
           " cacosh catanh "},
    {"ccc", " cpow "},
};

/* These exist only with the prefix __builtin_. Without it, the name is one of the program's own. */
static const family bit_functions[] = {
    {"ii", " clrsb "},
    {"il", " clrsbl clrsbll "},
    {"iu", " popcount clz ctz parity "},
    {"iw", " popcountl popcountll clzl clzll ctzl ctzll parityl parityll "},
    {"hh", " bswap16 "},
    {"uu", " bswap32 "},
    {"ww", " bswap64 "},
};

static const family others[] = {
    {"ii", " abs ffs "},
    {"ll", " labs imaxabs "},
    {"qq", " llabs "},
    {"il", " ffsl ffsll "},
    {"PPKw", " memcpy memmove "},
    {"PPiw", " memset "},
    {"iKKw", " memcmp "},
    {"wS", " strlen "},
    {"iSS", " strcmp "},
    {"fh", " weft_widen_half_ weft_widen_bfloat_ "},
    {"hf", " weft_narrow_half_ weft_narrow_bfloat_ "},
};

static const char *find(const family *families, size_t count, const char *name, size_t length)
{
    char key[32];
    if (length + 3 > sizeof key)
        return NULL;
    (void)snprintf(key, sizeof key, " %.*s ", (int)length, name);
    for (size_t k = 0; k < count; k++)
        if (strstr(families[k].names, key))
            return families[k].signature;
    return NULL;
}

bool wf_is_only_built_in(const char *name)
{
    return find(bit_functions, WF_COUNT(bit_functions), name, strlen(name)) != NULL;
}

static const char *signature_of(const char *name, wf_type_kind *real)
{
    const size_t length = strlen(name);
    const char *signature = find(others, WF_COUNT(others), name, length);
    *real = WF_DOUBLE;
    signature = signature ? signature : find(bit_functions, WF_COUNT(bit_functions), name, length);
    signature = signature ? signature : find(floating, WF_COUNT(floating), name, length);
    if (signature || !length || (name[length - 1] != 'f' && name[length - 1] != 'l'))
        return signature;
    *real = name[length - 1] == 'f' ? WF_FLOAT : WF_LONG_DOUBLE;
    return find(floating, WF_COUNT(floating), name, length - 1);
}

static const wf_type *type_of_letter(wf_parser *p, char letter, wf_type_kind real)
{
    static const char letters[] = "vhiulwqf";
    static const wf_type_kind kinds[] = {WF_VOID,     WF_UNSIGNED_SHORT, WF_INT,       WF_UNSIGNED,
                                         WF_LONG_INT, WF_UNSIGNED_LONG,  WF_LONG_LONG, WF_FLOAT};
    if (letter == 'r' || (letter == 'c' && real == WF_LONG_DOUBLE))
        return wf_basic_type(real);
    if (letter == 'c')
        return wf_basic_type(real == WF_FLOAT ? WF_COMPLEX_FLOAT : WF_COMPLEX_DOUBLE);
    if (strchr(letters, letter))
        return wf_basic_type(kinds[strchr(letters, letter) - letters]);
    const wf_type_kind target = letter == 'R'   ? real
                                : letter == 'I' ? WF_INT
                                : letter == 'S' ? WF_CHAR
                                                : WF_VOID;
    return wf_pointer_to(
        p, wf_qualified(p, wf_basic_type(target), letter == 'K' || letter == 'S', false));
}

const wf_type *wf_library_function(wf_parser *p, const char *name)
{
    wf_type_kind real = WF_DOUBLE;
    const char *const signature = signature_of(name, &real);
    if (!signature)
        return NULL;
    const size_t count = strlen(signature) - 1;
    const wf_type **const parameters = WF_NEW(p->workspace, const wf_type *, count);
    for (size_t k = 0; k < count; k++)
        parameters[k] = type_of_letter(p, signature[k + 1], real);
    wf_type *const type = WF_NEW(p->workspace, wf_type, 1);
    *type = (wf_type){.kind = WF_FUNCTION,
                      .base = type_of_letter(p, signature[0], real),
                      .length = (int64_t)count,
                      .parameters = parameters};
    return type;
}

/* A pointer argument that is a reference stays an access to known elements: the address of the
 * first, with the number of bytes as the call's last argument or as the size of the target. */
static wf_expr *pointer_argument(wf_parser *p, wf_expr *argument, const wf_type *type,
                                 bool is_string)
{
    while (argument->kind == WF_EXPR_CONVERT && argument->operand[0]->type->kind == WF_POINTER)
        argument = argument->operand[0];
    argument = wf_value(p, argument);
    if (argument->kind == WF_EXPR_ADDRESS && !is_string)
        argument->is_escape = false;
    const wf_expr *const root =
        argument->kind == WF_EXPR_ADDRESS ? wf_lvalue_root(argument->operand[0]) : NULL;
    if (root && root->kind == WF_EXPR_ELEMENT && root->array->is_input && !type->base->is_const)
        wf_refuse_mistake(p, "'%s' is written, but it is a WEFT_IN", root->array->name);
    return wf_convert(p, argument, type);
}

wf_expr *wf_call_library(wf_parser *p, const char *name, uint32_t count, wf_expr **arguments)
{
    const wf_type *const type = wf_library_function(p, name);
    if (!type || type->length != count)
        wf_syntax_error(p, "other arguments before this");
    bool has_pointers = false;
    for (uint32_t k = 0; k < count; k++) {
        const wf_type *const parameter = type->parameters[k];
        has_pointers |= parameter->kind == WF_POINTER;
        arguments[k] =
            parameter->kind == WF_POINTER
                ? pointer_argument(p, arguments[k], parameter, parameter->base->kind == WF_CHAR)
                : wf_convert(p, arguments[k], parameter);
    }
    /* The guards evaluate the number of bytes too, so it must have no effects. */
    wf_expr *first = wf_put_arguments_in_order(p, count, arguments);
    if (strncmp(name, "mem", strlen("mem")) == 0 && arguments[count - 1]->has_effects) {
        wf_expr *const bytes = wf_temporary(p, type->parameters[count - 1]);
        first = wf_then(p, first, wf_make_assign(p, bytes, arguments[count - 1]));
        arguments[count - 1] = bytes;
    }
    wf_expr *const call = wf_make_builtin(p, has_pointers ? WF_BUILTIN_MEMORY : WF_BUILTIN_PURE,
                                          name, type->base, count, arguments);
    return wf_then(p, first, call);
}

const char *wf_generic_version(wf_parser *p, const char *name, uint32_t count,
                               wf_expr *const *arguments)
{
    wf_type_kind real = WF_DOUBLE;
    const char *const signature = signature_of(name, &real);
    if (!signature || strlen(signature) != count + 1)
        wf_syntax_error(p, "a function of <tgmath.h> before this");
    bool is_complex = false;
    real = WF_FLOAT;
    for (uint32_t k = 0; k < count; k++) {
        const wf_type *const type = wf_real_type(arguments[k]->type);
        if (signature[k + 1] != 'r' && signature[k + 1] != 'c')
            continue;
        is_complex |= wf_is_complex(arguments[k]->type) && signature[k + 1] == 'r';
        real = (wf_type_kind)wf_max(real, wf_is_real(type) ? type->kind : WF_DOUBLE);
    }
    char version[40];
    const int length = snprintf(version, sizeof version, "%s%s%s", is_complex ? "c" : "",
                                is_complex && strcmp(name, "fabs") == 0 ? "abs" : name,
                                real == WF_FLOAT    ? "f"
                                : real == WF_DOUBLE ? ""
                                                    : "l");
    return wf_intern(&p->lexer, version, (size_t)length)->text;
}
