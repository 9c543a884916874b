/* The compiler has accepted the text and evaluates it. This only follows where the indices go. */
#include "plan/subscript.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "codegen/source.h"
#include "plan/trap.h"
#include "util/error.h"

static const struct {
    const char *expanded, *written;
} spellings[] = {[WF_EXACT] = {"", ""},
                 [WF_NEAR] = {"weft_near_", "WEFT_NEAR"},
                 [WF_PERIODIC] = {"weft_periodic_", "WEFT_PERIODIC"},
                 [WF_SPAN] = {"weft_between_", "WEFT_SPAN"},
                 [WF_ALL] = {"weft_all_", "WEFT_ALL"}};

enum { FORBIDDEN = 1 << WEFT_MAX_RANK }; /* as one more index: an array, or an interval */

typedef struct {
    uint32_t indices;
    bool is_stepped, is_crooked, is_known;
    int64_t value;
} term;

typedef struct {
    const weft_kernel_ *kernel;
    const void *args;
    const char *at;
    bool divides_by_name, has_bad_divisor, may_trap;
} reader;

static size_t word_length(const char *at)
{
    size_t length = 0;
    while (isalnum((unsigned char)at[length]) || at[length] == '_' || at[length] == '$' ||
           (unsigned char)at[length] >= 0x80)
        length++;
    return length;
}

static bool is_word(const char *at, const char *word)
{
    return word_length(at) == strlen(word) && strncmp(at, word, strlen(word)) == 0;
}

static char peek(reader *in)
{
    while (*in->at == ' ')
        in->at++;
    return *in->at;
}

static bool accept(reader *in, const char *token)
{
    peek(in);
    if (strncmp(in->at, token, strlen(token)) != 0)
        return false;
    in->at += strlen(token);
    return true;
}

static wf_form form_at(const char *at)
{
    for (wf_form form = WF_NEAR; form <= WF_ALL; form++)
        if (is_word(at, spellings[form].expanded))
            return form;
    return WF_EXACT;
}

static term integer_at(const void *bytes, const weft_type *type)
{
    const bool is_signed = type->kind_ == WEFT_KIND_SIGNED_;
    if (!is_signed && type->kind_ != WEFT_KIND_UNSIGNED_)
        return (term){0};
    term number = {.is_known = true};
    if (type->size == sizeof(int8_t))
        number.value = is_signed ? (int64_t) * (const int8_t *)bytes : *(const uint8_t *)bytes;
    else if (type->size == sizeof(int16_t))
        number.value = is_signed ? (int64_t) * (const int16_t *)bytes : *(const uint16_t *)bytes;
    else if (type->size == sizeof(int32_t))
        number.value = is_signed ? (int64_t) * (const int32_t *)bytes : *(const uint32_t *)bytes;
    else
        memcpy(&number.value, bytes, sizeof number.value);
    return number;
}

static term name_at(const reader *in, const char *at)
{
    for (uint32_t d = 0; d < in->kernel->rank; d++)
        if (is_word(at, in->kernel->index[d]))
            return (term){.indices = 1U << d};
    for (uint32_t k = 0; k < in->kernel->parameter_count; k++) {
        const weft_parameter_ *const parameter = &in->kernel->parameters[k];
        if (!is_word(at, parameter->name))
            continue;
        if (parameter->role != WEFT_ROLE_VALUE_)
            return (term){.indices = FORBIDDEN, .is_crooked = true};
        return in->args ? integer_at((const char *)in->args + parameter->offset, &parameter->type)
                        : (term){0};
    }
    return form_at(at) ? (term){.indices = FORBIDDEN, .is_crooked = true} : (term){0};
}

/* Passes over text up to a comma or bracket that is not its own. Any index in it is crooked. */
static term skip(reader *in)
{
    uint32_t indices = 0;
    bool is_member = false;
    for (int32_t depth = 0; peek(in) && (depth || !strchr(",)]}", *in->at));) {
        const size_t length = word_length(in->at);
        if (length && !is_member)
            indices |= name_at(in, in->at).indices;
        depth += (strchr("([{", *in->at) != NULL) - (strchr(")]}", *in->at) != NULL);
        in->may_trap |= strchr("/%(", *in->at) != NULL;
        is_member = *in->at == '.' || (*in->at == '>' && in->at[-1] == '-');
        in->at += length ? length : 1;
    }
    return (term){.indices = indices, .is_crooked = indices != 0};
}

/* Any operation but the few below. */
static term opaque(term a, term b)
{
    const uint32_t indices = a.indices | b.indices;
    return (term){.indices = indices, .is_crooked = indices != 0};
}

static term linear(term a, term b)
{
    return (term){a.indices | b.indices, a.is_stepped || b.is_stepped, a.is_crooked || b.is_crooked,
                  a.is_known && b.is_known, 0};
}

static term read_expression(reader *in);

static term read_postfixes(reader *in, term value)
{
    for (;;) {
        if (accept(in, ".") || accept(in, "->")) {
            peek(in);
            in->at += word_length(in->at);
            value = opaque(value, value);
        } else if (accept(in, "(") || accept(in, "[")) {
            in->may_trap |= in->at[-1] == '(';
            do
                value = opaque(value, skip(in));
            while (accept(in, ","));
            in->at += *in->at != '\0';
        } else {
            return value;
        }
    }
}

/* Casts that keep an index's value. One that does not is caught by the check of the far corner. */
static bool accept_cast(reader *in)
{
    static const char *const casts[] = {"(int64_t)",   "(uint64_t)", "(size_t)", "(ptrdiff_t)",
                                        "(long long)", "(long)",     "(int)",    "(int32_t)"};
    for (size_t k = 0; k < WF_COUNT(casts); k++)
        if (accept(in, casts[k]))
            return true;
    return false;
}

/* WEFT_EXTENT(x, d) has become weft_extent_x[d]. */
static term read_extent(reader *in)
{
    const char *const array = in->at;
    in->at += word_length(in->at);
    accept(in, "[");
    const term d = read_expression(in);
    accept(in, "]");
    for (uint32_t k = 0; k < in->kernel->parameter_count && in->args && d.is_known; k++) {
        const weft_parameter_ *const parameter = &in->kernel->parameters[k];
        if (is_word(array, parameter->name) && (uint64_t)d.value < parameter->rank)
            return (term){.is_known = true,
                          .value = wf_argument_extents(in->args, parameter)[d.value]};
    }
    return opaque(d, d);
}

static term read_operand(reader *in)
{
    if (accept(in, "+") || accept_cast(in))
        return read_operand(in);
    if (accept(in, "-")) {
        term value = read_operand(in);
        value.value = (int64_t)(0 - (uint64_t)value.value);
        return value;
    }
    term value = {0};
    if (accept(in, "(")) {
        value = read_expression(in);
        while (accept(in, ","))
            value = opaque(value, skip(in));
        accept(in, ")");
        if (peek(in) && word_length(in->at)) /* it was some other cast */
            return opaque(value, read_operand(in));
    } else if (accept(in, "weft_extent_")) {
        value = read_extent(in);
    } else if (isdigit((unsigned char)*in->at)) {
        char *end = NULL;
        value = (term){.value = strtoll(in->at, &end, 0)};
        value.is_known = strspn(end, "uUlL") == word_length(end) && *end != '.';
        in->at += word_length(in->at);
    } else {
        value = name_at(in, in->at);
        in->at += word_length(in->at);
    }
    return read_postfixes(in, value);
}

static term divide(reader *in, term a, term b, bool wants_remainder)
{
    in->divides_by_name |= !b.is_known;
    in->may_trap |= !b.is_known || b.value <= 0;
    in->has_bad_divisor |= b.is_known && (b.value == 0 || (a.indices && b.value < 0));
    term result = b.indices || wants_remainder ? opaque(a, b) : linear(a, b);
    result.is_stepped = a.indices != 0;
    result.is_known = a.is_known && b.is_known && b.value > 0;
    if (result.is_known)
        result.value = wants_remainder ? a.value % b.value : a.value / b.value;
    return result;
}

static term read_product(reader *in)
{
    term a = read_operand(in);
    for (char sign; (sign = peek(in)) && strchr("*/%", sign);) {
        in->at++;
        const term b = read_operand(in);
        if (sign != '*') {
            a = divide(in, a, b, sign == '%');
            continue;
        }
        const uint64_t product = (uint64_t)a.value * (uint64_t)b.value;
        a = a.indices && b.indices ? opaque(a, b) : linear(a, b);
        a.value = (int64_t)product;
    }
    return a;
}

static term read_sum(reader *in)
{
    term a = read_product(in);
    for (char sign; (sign = peek(in)) == '+' || sign == '-';) {
        in->at++;
        const term b = read_product(in);
        const uint64_t step = sign == '+' ? (uint64_t)b.value : 0 - (uint64_t)b.value;
        const uint64_t sum = (uint64_t)a.value + step;
        /* i - i / 2 * 2 is a remainder. */
        a = (a.is_stepped || b.is_stepped) && a.indices && b.indices ? opaque(a, b) : linear(a, b);
        a.value = (int64_t)sum;
    }
    return a;
}

static term read_expression(reader *in)
{
    const bool had_bad_divisor = in->has_bad_divisor;
    term a = read_sum(in);
    for (bool down; (down = accept(in, ">>")) || accept(in, "<<");) {
        const term b = read_sum(in);
        const uint32_t places = (uint32_t)b.value % 64;
        const int64_t shifted = down ? a.value >> places : (int64_t)((uint64_t)a.value << places);
        a = b.indices ? opaque(a, b) : linear(a, b);
        a.is_stepped |= down && a.indices;
        a.value = shifted;
    }
    if (!peek(in) || strchr(",)]", *in->at))
        return a;
    in->has_bad_divisor = had_bad_divisor; /* a condition may guard it */
    return opaque(a, skip(in));
}

weft_status wf_subscript_read(wf_subscript *subscript, const weft_kernel_ *kernel, const void *args)
{
    reader in = {kernel, args,  subscript->text + strspn(subscript->text, "( "),
                 false,  false, false};
    subscript->form = form_at(in.at);
    term whole = {0};
    if (subscript->form == WF_EXACT) {
        in.at = subscript->text;
        whole = read_expression(&in);
    } else if (subscript->form != WF_ALL) {
        in.at = strchr(in.at, '(') + 1;
        const term first = read_expression(&in);
        accept(&in, ",");
        const term second = read_expression(&in);
        whole = linear(first, second);
        whole.is_crooked |=
            subscript->form != WF_SPAN && whole.is_stepped && first.indices & second.indices;
    }
    subscript->is_stepped = whole.is_stepped;
    subscript->indices = whole.indices;
    subscript->mixes_indices = whole.indices & (whole.indices - 1);
    subscript->divides_by_name = in.divides_by_name || in.may_trap;
    subscript->may_trap = in.may_trap;
    if (whole.is_crooked)
        return wf_invalid(
            "the subscript '%s' of '%s' is not affine in the indices; say what it can "
            "touch with WEFT_NEAR, WEFT_PERIODIC, WEFT_SPAN or WEFT_ALL",
            wf_subscript_describe(subscript).text, subscript->parameter->name);
    if (in.has_bad_divisor)
        return wf_invalid("the subscript '%s' of '%s' has a divisor that is not positive",
                          wf_subscript_describe(subscript).text, subscript->parameter->name);
    return WEFT_OK;
}

typedef struct {
    const weft_kernel_ *kernel;
    const void *args;
    const weft_box *range;
} trial;

/* No divisor has an index in it, so any one will do. */
static void evaluate_subscripts(void *self)
{
    const trial *const what = self;
    weft_reach_ found[WF_MAX_PARAMETERS * WEFT_MAX_RANK];
    int64_t at[WEFT_MAX_RANK] = {0};
    for (int32_t d = 0; d < what->range->rank; d++)
        at[d] = what->range->dim[d].lo;
    what->kernel->reach(what->args, at, found);
}

weft_status wf_subscripts_try(const wf_subscript *suspect, const weft_kernel_ *kernel,
                              const void *args, const weft_box *range)
{
    if (!wf_traps(evaluate_subscripts, &(trial){kernel, args, range}))
        return WEFT_OK;
    return wf_invalid("a subscript divides by zero; the first that might is '%s' of '%s'",
                      wf_subscript_describe(suspect).text, suspect->parameter->name);
}

static void evaluate_scratch(void *self)
{
    const trial *const what = self;
    (void)what->kernel->scratch(what->args);
}

/* Its text has a cast and brackets for each extent, so only a word before a bracket is a call. */
weft_status wf_scratch_try(const weft_kernel_ *kernel, const void *args)
{
    bool may_trap = strpbrk(kernel->scratch_text, "/%");
    for (const char *at = kernel->scratch_text; *at && !may_trap;
         at += wf_max((int64_t)word_length(at), 1))
        may_trap = word_length(at) && at[word_length(at)] == '(' && !is_word(at, "WEFT_SCRATCH");
    return may_trap && wf_traps(evaluate_scratch, &(trial){kernel, args, NULL})
               ? wf_invalid("an extent of its scratch memory divides by zero")
               : WEFT_OK;
}

wf_subscript_words wf_subscript_describe(const wf_subscript *subscript)
{
    const wf_form form = form_at(subscript->text);
    wf_subscript_words words;
    (void)snprintf(words.text, sizeof words.text, "%s%s", spellings[form].written,
                   form == WF_ALL ? "" : subscript->text + strlen(spellings[form].expanded));
    return words;
}
