/* What the text of a kernel's body says about its cost. */
#include <ctype.h>
#include <string.h>

#include "codegen/fusion.h"
#include "codegen/source.h"

static bool is_in_name(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_';
}

static bool has_word(const char *text, const char *word)
{
    for (const char *at = text; (at = strstr(at, word)); at++)
        if ((at == text || !is_in_name(at[-1])) && !is_in_name(at[strlen(word)]))
            return true;
    return false;
}

static bool has_loop(const char *text)
{
    return has_word(text, "for") || has_word(text, "while") || has_word(text, "goto");
}

static bool is_simple(const weft_kernel_ *kernel)
{
    enum { LONGEST_SIMPLE_BODY = 1000 };
    return !kernel->scratch && strlen(kernel->body) <= LONGEST_SIMPLE_BODY &&
           !has_loop(kernel->body);
}

bool wf_body_is_simple(const weft_kernel_ *kernel)
{
    const wf_fusion *const fusion = wf_fusion_of(kernel);
    for (uint32_t m = 0; fusion && m < fusion->recipe.member_count; m++)
        if (!is_simple(fusion->recipe.members[m].kernel))
            return false;
    return is_simple(kernel);
}

/* The next name that a bracket follows, and its length; or NULL. */
static const char *next_call(const char *text, size_t *length)
{
    for (const char *at = text; *at; at += *length ? *length : 1) {
        for (*length = 0; is_in_name(at[*length]);)
            ++*length;
        if (*length && at[*length + strspn(at + *length, " ")] == '(')
            return at;
    }
    return NULL;
}

static bool is_keyword(const char *name, size_t length)
{
    static const char *const keywords[] = {"if", "return", "sizeof", "switch"};
    for (size_t k = 0; k < WF_COUNT(keywords); k++)
        if (strlen(keywords[k]) == length && memcmp(keywords[k], name, length) == 0)
            return true;
    return false;
}

static bool have_a_call_in_common(const char *body, const char *common)
{
    size_t length = 0;
    size_t other_length = 0;
    for (const char *name = body; (name = next_call(name, &length)); name += length)
        for (const char *other = common; (other = next_call(other, &other_length));
             other += other_length)
            if (length == other_length && memcmp(name, other, length) == 0 &&
                !is_keyword(name, length))
                return true;
    return false;
}

bool wf_body_is_brief(const weft_kernel_ *kernel)
{
    if (wf_fusion_of(kernel) || !is_simple(kernel))
        return false;
    bool helpers_loop = false;
    bool calls_helpers = false;
    for (const weft_common_ *common = *kernel->common; common; common = common->next) {
        helpers_loop |= has_loop(common->text);
        calls_helpers |= have_a_call_in_common(kernel->body, common->text);
    }
    return !helpers_loop || !calls_helpers;
}

uint32_t wf_packable(const weft_kernel_ *kernel)
{
    if (kernel->rank != 1 || strstr(kernel->body, "weft_atomic_"))
        return 0;
    uint32_t packed = 0;
    for (uint32_t n = 0, k = 0; n < kernel->parameter_count; n++) {
        const weft_parameter_ *const parameter = &kernel->parameters[n];
        const char *const subscript = parameter->subscript[0];
        if (parameter->role == WEFT_ROLE_VALUE_)
            continue;
        if (parameter->rank != 1)
            return 0;
        if (strcmp(subscript, kernel->index[0]) == 0 && sizeof(float) % parameter->type.size == 0)
            packed |= 1U << k;
        else if (parameter->role != WEFT_ROLE_IN_ || subscript[strspn(subscript, "0123456789")])
            return 0;
        k++;
    }
    return packed;
}
