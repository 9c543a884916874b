#include "compiler/parse/lexer.h"

#include <stdlib.h>
#include <string.h>

#include "util/error.h"

typedef struct {
    const char *spellings; /* each followed by a space */
    wf_keyword keyword;
} keyword_entry;

static const keyword_entry keywords[] = {
    {"void ", WF_KEY_VOID},
    {"_Bool ", WF_KEY_BOOL},
    {"char ", WF_KEY_CHAR},
    {"short ", WF_KEY_SHORT},
    {"int ", WF_KEY_INT},
    {"long ", WF_KEY_LONG},
    {"__int128 ", WF_KEY_INT128},
    {"float ", WF_KEY_FLOAT},
    {"double ", WF_KEY_DOUBLE},
    {"signed __signed __signed__ ", WF_KEY_SIGNED},
    {"unsigned ", WF_KEY_UNSIGNED},
    {"_Complex __complex__ ", WF_KEY_COMPLEX},
    {"struct ", WF_KEY_STRUCT},
    {"union ", WF_KEY_UNION},
    {"enum ", WF_KEY_ENUM},
    {"__typeof__ __typeof ", WF_KEY_TYPEOF},
    {"weft_rows_ ", WF_KEY_ROWS},
    {"__auto_type auto ", WF_KEY_AUTO_TYPE},
    {"const __const __const__ ", WF_KEY_CONST},
    {"volatile __volatile __volatile__ ", WF_KEY_VOLATILE},
    {"inline __inline __inline__ __restrict __restrict__ register _Noreturn ", WF_KEY_IGNORED},
    {"typedef ", WF_KEY_TYPEDEF},
    {"static ", WF_KEY_STATIC},
    {"extern ", WF_KEY_EXTERN},
    {"_Alignas ", WF_KEY_ALIGNAS},
    {"__attribute__ __attribute ", WF_KEY_ATTRIBUTE},
    {"_Atomic _Thread_local __thread _Float16 _Float128 __float128 _Float64x __asm__ __asm ",
     WF_KEY_UNSUPPORTED},
    {"_Static_assert ", WF_KEY_STATIC_ASSERT},
    {"if ", WF_KEY_IF},
    {"else ", WF_KEY_ELSE},
    {"for ", WF_KEY_FOR},
    {"while ", WF_KEY_WHILE},
    {"do ", WF_KEY_DO},
    {"switch ", WF_KEY_SWITCH},
    {"case ", WF_KEY_CASE},
    {"default ", WF_KEY_DEFAULT},
    {"goto ", WF_KEY_GOTO},
    {"break ", WF_KEY_BREAK},
    {"continue ", WF_KEY_CONTINUE},
    {"return ", WF_KEY_RETURN},
    {"sizeof ", WF_KEY_SIZEOF},
    {"_Alignof __alignof__ __alignof ", WF_KEY_ALIGNOF},
    {"_Generic ", WF_KEY_GENERIC},
    {"__real__ __real ", WF_KEY_REAL},
    {"__imag__ __imag ", WF_KEY_IMAGINARY},
};

/* C has macros for most of these, so the library sees them only in the text of a C++ file. */
static const keyword_entry cxx_keywords[] = {
    {"bool ", WF_KEY_BOOL},
    {"decltype ", WF_KEY_TYPEOF},
    {"constexpr ", WF_KEY_CONST},
    {"noexcept ", WF_KEY_IGNORED},
    {"alignas ", WF_KEY_ALIGNAS},
    {"alignof ", WF_KEY_ALIGNOF},
    {"thread_local ", WF_KEY_UNSUPPORTED},
    {"static_assert ", WF_KEY_STATIC_ASSERT},
    {"static_cast reinterpret_cast const_cast ", WF_KEY_CAST},
};

static const keyword_entry c_keywords[] = {{"restrict ", WF_KEY_IGNORED}};

typedef struct {
    const char *spelling, *usual;
} synonym;

static const synonym cxx_synonyms[] = {{"and", "&&"},   {"or", "||"},     {"not", "!"},
                                       {"xor", "^"},    {"bitand", "&"},  {"bitor", "|"},
                                       {"compl", "~"},  {"not_eq", "!="}, {"and_eq", "&="},
                                       {"or_eq", "|="}, {"xor_eq", "^="}};

/* These are keywords since C23, and may be any name before it: see usual_form_of. */
static const synonym c23_synonyms[] = {{"static_assert", "_Static_assert"},
                                       {"alignas", "_Alignas"},
                                       {"alignof", "_Alignof"},
                                       {"constexpr", "const"}};

static const synonym digraphs[] = {{"<:", "["}, {":>", "]"}, {"<%", "{"}, {"%>", "}"}};

static wf_name **bucket_of(const wf_lexer *lexer, const char *text, size_t length)
{
    uint64_t hash = 0;
    for (size_t k = 0; k < length; k++)
        hash = (hash ^ (unsigned char)text[k]) * UINT64_C(0x100000001b3);
    return &lexer->buckets[wf_mix(hash) & (lexer->bucket_count - 1)];
}

static void add_to_bucket(wf_name **bucket, wf_name *name)
{
    name->next = *bucket;
    *bucket = name;
}

static void add_buckets(wf_lexer *lexer)
{
    enum { FIRST_BUCKETS = 1024 };
    wf_name *const *const old = lexer->buckets;
    const size_t old_count = lexer->bucket_count;
    const size_t count = old_count ? 4 * old_count : FIRST_BUCKETS;
    lexer->buckets = WF_NEW(lexer->workspace, wf_name *, count);
    lexer->bucket_count = count;
    for (size_t k = 0; k < old_count; k++) {
        for (wf_name *name = old[k], *next; name; name = next) {
            next = name->next;
            add_to_bucket(bucket_of(lexer, name->text, strlen(name->text)), name);
        }
    }
}

wf_name *wf_intern(wf_lexer *lexer, const char *text, size_t length)
{
    if (lexer->name_count == lexer->bucket_count)
        add_buckets(lexer);
    wf_name **const bucket = bucket_of(lexer, text, length);
    for (wf_name *name = *bucket; name; name = name->next)
        if (strncmp(name->text, text, length) == 0 && !name->text[length])
            return name;
    wf_name *const name = WF_NEW(lexer->workspace, wf_name, 1);
    name->text = memcpy(WF_NEW(lexer->workspace, char, length + 1), text, length);
    add_to_bucket(bucket, name);
    lexer->name_count++;
    return name;
}

static void add_synonyms(wf_lexer *lexer, const synonym *synonyms, size_t count)
{
    for (const synonym *one = synonyms; one < synonyms + count; one++)
        wf_intern(lexer, one->spelling, strlen(one->spelling))->stands_for = one->usual;
}

static void add_keywords(wf_lexer *lexer, const keyword_entry *entries, size_t count)
{
    for (const keyword_entry *entry = entries; entry < entries + count; entry++)
        for (const char *at = entry->spellings; *at; at += strcspn(at, " ") + 1)
            wf_intern(lexer, at, strcspn(at, " "))->keyword = entry->keyword;
}

void wf_lexer_start(wf_lexer *lexer)
{
    add_keywords(lexer, keywords, WF_COUNT(keywords));
    if (lexer->is_cxx) {
        add_keywords(lexer, cxx_keywords, WF_COUNT(cxx_keywords));
        add_synonyms(lexer, cxx_synonyms, WF_COUNT(cxx_synonyms));
    } else {
        add_keywords(lexer, c_keywords, WF_COUNT(c_keywords));
        add_synonyms(lexer, c23_synonyms, WF_COUNT(c23_synonyms));
    }
}

/* <ctype.h> follows the program's locale, and C's tokens do not. */
static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

static bool is_in_name(char letter)
{
    return is_digit(letter) || ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z') ||
           letter == '_' || letter == '$' || letter == '\\' || (unsigned char)letter >= 0x80;
}

static size_t length_of_number(const char *text)
{
    size_t length = 1;
    while (is_in_name(text[length]) || text[length] == '.' ||
           (text[length] == '\'' && is_in_name(text[length + 1])) ||
           ((text[length] == '+' || text[length] == '-') && strchr("eEpP", text[length - 1])))
        length++;
    return length;
}

/* A quote that is never closed ends with the text. */
static size_t length_of_quoted(const char *text)
{
    size_t length = 1;
    while (text[length] && text[length] != text[0])
        length += text[length] == '\\' && text[length + 1] ? 2 : 1;
    return length + (text[length] != '\0');
}

/* NULL if the text starts with no digraph. */
static const char *bracket_spelt_at(const char *text)
{
    for (size_t k = 0; k < WF_COUNT(digraphs); k++)
        if (text[0] == digraphs[k].spelling[0] && text[1] == digraphs[k].spelling[1])
            return digraphs[k].usual;
    return NULL;
}

static size_t length_of_punctuator(const char *text)
{
    const char first = text[0];
    const char second = text[1];
    if (second != '=' && second != first && second != '>' && first != '<')
        return 1;
    if (bracket_spelt_at(text) || (first == '-' && second == '>'))
        return 2;
    if (second == first && (first == '.' ? text[2] == '.' : strchr("<>", first) && text[2] == '='))
        return 3;
    const bool is_doubled = second == first && strchr("+-<>&|", first);
    return is_doubled || (second == '=' && strchr("+-*/%&|^<>=!", first)) ? 2 : 1;
}

static wf_token next_token(wf_lexer *lexer, const char *text)
{
    while (*text == ' ' || (*text >= '\t' && *text <= '\r'))
        text++;
    text += text[0] == 'u' && text[1] == '8' && text[2] == '"' ? 2 : 0;
    wf_token token = {.text = text};
    size_t length = 0;
    if (is_digit(text[0]) || (text[0] == '.' && is_digit(text[1]))) {
        token.kind = WF_TOKEN_NUMBER;
        length = length_of_number(text);
    } else if (text[0] == '"' || text[0] == '\'') {
        token.kind = text[0] == '"' ? WF_TOKEN_STRING : WF_TOKEN_CHARACTER;
        length = length_of_quoted(text);
    } else if (is_in_name(text[0])) {
        while (is_in_name(text[length]))
            length++;
        token.kind = WF_TOKEN_NAME;
        token.name = wf_intern(lexer, text, length);
    } else if (text[0]) {
        token.kind = WF_TOKEN_PUNCTUATOR;
        length = length_of_punctuator(text);
    }
    token.length = (uint32_t)length;
    return token;
}

static wf_token token_after(wf_lexer *lexer, const wf_token *token)
{
    return next_token(lexer, token->text + token->length);
}

/* pack ( [ push | pop ] [ , ] [ number ] ) */
static void note_packing(wf_lexer *lexer, const wf_token *pragma)
{
    enum { GREATEST_PACKING = 16, TOP = 0xff };
    const char *const start = pragma->text + strspn(pragma->text, "\" ");
    if (strncmp(start, "pack", strlen("pack")) != 0)
        return;
    const bool pushes = memmem(pragma->text, pragma->length, "push", strlen("push"));
    const long number = strtol(start + strcspn(start, "0123456789\""), NULL, 10);
    if (memmem(pragma->text, pragma->length, "pop", strlen("pop")))
        lexer->packings >>= 8;
    else if (pushes)
        lexer->packings = lexer->packings << 8 | (number ? 0 : lexer->packings & TOP);
    else
        lexer->packings &= ~(uint64_t)TOP;
    if (number <= GREATEST_PACKING && !(number & (number - 1)) && !(lexer->packings & TOP))
        lexer->packings |= (uint64_t)number;
}

/* The other pragmas change no result, so only the one that matters for speed is kept. */
static int32_t unrolling_of(const wf_token *pragma)
{
    enum { MAX_UNROLLED = 1024 };
    const char *const word = memmem(pragma->text, pragma->length, "unroll", strlen("unroll"));
    if (!word)
        return 0;
    if (memmem(pragma->text, pragma->length, "nounroll", strlen("nounroll")) ||
        memmem(pragma->text, pragma->length, "(disable", strlen("(disable")))
        return 1;
    const char *const digits = word + strcspn(word, "0123456789\"");
    return is_digit(*digits) ? (int32_t)wf_clamp(strtol(digits, NULL, 10), 1, MAX_UNROLLED) : -1;
}

static wf_token usual_form_of(wf_lexer *lexer, const wf_token *token)
{
    const bool may_be_digraph = token->kind == WF_TOKEN_PUNCTUATOR && token->length == 2;
    const char *usual = may_be_digraph ? bracket_spelt_at(token->text)
                        : token->name  ? token->name->stands_for
                                       : NULL;
    if (usual && token->name && !lexer->is_cxx) {
        const wf_token next = token_after(lexer, token);
        const bool is_keyword = usual[0] == '_' ? next.text[0] == '(' : next.name != NULL;
        usual = is_keyword ? usual : NULL;
    }
    return usual ? next_token(lexer, usual) : *token;
}

int32_t wf_bracket_of(const wf_token *token)
{
    if (token->kind != WF_TOKEN_PUNCTUATOR)
        return 0;
    const char letter = token->text[0];
    return (letter == '(' || letter == '[' || letter == '{') -
           (letter == ')' || letter == ']' || letter == '}');
}

/* Until a bracket is closed, its span holds the number, from 1, of the one around it. */
static void match_brackets(wf_token *tokens, uint32_t count)
{
    uint32_t open = 0;
    for (uint32_t k = 0; k < count || open; k++) {
        const int32_t bracket = k < count ? wf_bracket_of(&tokens[k]) : -1;
        if (bracket > 0) {
            tokens[k].span = open;
            open = k + 1;
        } else if (bracket < 0 && open) {
            const uint32_t start = open - 1;
            open = tokens[start].span;
            tokens[start].span = k < count ? k - start : 0;
        }
    }
}

const wf_token *wf_tokenize(wf_lexer *lexer, const char *text)
{
    const wf_name *const pragma = wf_intern(lexer, "_Pragma", strlen("_Pragma"));
    const wf_name *const extension = wf_intern(lexer, "__extension__", strlen("__extension__"));
    /* Few texts have more tokens than this, and each move of the list takes new pages. */
    size_t capacity = strlen(text) / 2 + 4;
    wf_token *tokens = WF_NEW(lexer->workspace, wf_token, capacity);
    int32_t unroll = 0;
    size_t count = 0;
    for (wf_token token = next_token(lexer, text);; token = token_after(lexer, &token)) {
        if (token.name == pragma) {
            const wf_token parenthesis = token_after(lexer, &token);
            const wf_token string = token_after(lexer, &parenthesis);
            unroll = unrolling_of(&string) ? unrolling_of(&string) : unroll;
            note_packing(lexer, &string);
            token = token_after(lexer, &string);
        } else if (token.name != extension) {
            if (count == capacity) {
                capacity *= 2;
                tokens = memcpy(WF_NEW(lexer->workspace, wf_token, capacity), tokens,
                                count * sizeof *tokens);
            }
            tokens[count] = usual_form_of(lexer, &token);
            tokens[count].packing = (uint8_t)lexer->packings;
            tokens[count++].unroll = unroll;
            unroll = 0;
            if (token.kind == WF_TOKEN_END)
                break;
        }
    }
    match_brackets(tokens, (uint32_t)count);
    return tokens;
}

/* Reads up to `most` digits of the base. */
static uint32_t read_digits(const char **at, uint32_t base, int32_t most)
{
    static const char digits[] = "0123456789abcdef";
    uint32_t value = 0;
    for (const char *digit;
         most-- > 0 && (digit = memchr(digits, **at | 0x20, base)) && **at >= '0'; ++*at)
        value = value * base + (uint32_t)(digit - digits);
    return value;
}

static size_t encode_utf8(uint32_t point, char *bytes)
{
    const size_t length = point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
    for (size_t k = length - 1; k > 0; k--, point >>= 6)
        bytes[k] = (char)(0x80 | (point & 0x3f));
    bytes[0] = (char)(length == 1 ? point : (0xf00U >> length | point) & 0xff);
    return length;
}

size_t wf_unescape(const wf_token *token, char *bytes)
{
    static const char letters[] = "abefnrtv";
    static const char meanings[] = "\a\b\033\f\n\r\t\v";
    const char *const end = token->text + token->length - 1;
    size_t count = 0;
    for (const char *at = token->text + 1; at < end;) {
        if (*at++ != '\\') {
            bytes[count++] = at[-1];
        } else if (*at >= '0' && *at <= '7') {
            bytes[count++] = (char)read_digits(&at, 8, 3);
        } else {
            const char letter = *at++;
            const char *const known = strchr(letters, letter);
            if (letter == 'x')
                bytes[count++] = (char)read_digits(&at, 16, INT32_MAX);
            else if (letter == 'u' || letter == 'U')
                count += encode_utf8(read_digits(&at, 16, letter == 'u' ? 4 : 8), bytes + count);
            else
                bytes[count++] = (char)(known ? meanings[known - letters] : letter);
        }
    }
    return count;
}
