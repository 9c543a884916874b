/* Cuts preprocessed C into tokens. */
#ifndef WF_COMPILER_PARSE_LEXER_H
#define WF_COMPILER_PARSE_LEXER_H

#include "compiler/workspace.h"

typedef enum {
    WF_NO_KEYWORD,
    /* These start a declaration. */
    WF_KEY_VOID,
    WF_KEY_BOOL,
    WF_KEY_CHAR,
    WF_KEY_SHORT,
    WF_KEY_INT,
    WF_KEY_LONG,
    WF_KEY_INT128,
    WF_KEY_FLOAT,
    WF_KEY_DOUBLE,
    WF_KEY_SIGNED,
    WF_KEY_UNSIGNED,
    WF_KEY_COMPLEX,
    WF_KEY_STRUCT,
    WF_KEY_UNION,
    WF_KEY_ENUM,
    WF_KEY_TYPEOF,
    WF_KEY_ROWS, /* the template that C++ has in place of a pointer to rows */
    WF_KEY_AUTO_TYPE,
    WF_KEY_CONST,
    WF_KEY_VOLATILE,
    WF_KEY_IGNORED, /* inline, restrict, register and their kin */
    WF_KEY_TYPEDEF,
    WF_KEY_STATIC,
    WF_KEY_EXTERN,
    WF_KEY_ALIGNAS,
    WF_KEY_ATTRIBUTE,
    WF_KEY_UNSUPPORTED, /* C has it, and GPUs do not */
    /* These do not. */
    WF_KEY_STATIC_ASSERT,
    WF_KEY_IF,
    WF_KEY_ELSE,
    WF_KEY_FOR,
    WF_KEY_WHILE,
    WF_KEY_DO,
    WF_KEY_SWITCH,
    WF_KEY_CASE,
    WF_KEY_DEFAULT,
    WF_KEY_GOTO,
    WF_KEY_BREAK,
    WF_KEY_CONTINUE,
    WF_KEY_RETURN,
    WF_KEY_SIZEOF,
    WF_KEY_ALIGNOF,
    WF_KEY_GENERIC,
    WF_KEY_REAL,
    WF_KEY_IMAGINARY,
    WF_KEY_CAST, /* static_cast and its kin */
} wf_keyword;

/* Each spelling has one of these, so names are compared by address. */
typedef struct wf_name {
    struct wf_name *next;
    const char *text;
    wf_keyword keyword;
    const char *stands_for; /* the usual spelling of `and`, or of a keyword of C23; else NULL */

    /* These are the parser's: the innermost declarations. */
    struct wf_symbol *symbol, *tag;
    struct wf_label *label;
} wf_name;

typedef enum {
    WF_TOKEN_END,
    WF_TOKEN_NAME,
    WF_TOKEN_NUMBER,
    WF_TOKEN_CHARACTER,
    WF_TOKEN_STRING,
    WF_TOKEN_PUNCTUATOR,
} wf_token_kind;

typedef struct {
    wf_token_kind kind;
    uint32_t length;
    const char *text; /* in the source, without a null character */
    wf_name *name;
    int32_t unroll;   /* of a pragma before it, as in wf_stmt */
    uint32_t span;    /* of an opening bracket: how many tokens later it is closed; else 0 */
    uint32_t packing; /* the greatest alignment of a member that a pragma allows here; or 0 */
} wf_token;

typedef struct {
    wf_workspace *workspace;
    bool is_cxx;
    wf_name **buckets;
    size_t bucket_count, name_count;
    uint64_t packings; /* the stack of the pragma `pack`, with its top in the lowest byte */
} wf_lexer;

/* The lexer starts zeroed but for the first two members. */
void wf_lexer_start(wf_lexer *lexer);
wf_name *wf_intern(wf_lexer *lexer, const char *text, size_t length);

/* The list ends with a WF_TOKEN_END. The text must outlast it. */
const wf_token *wf_tokenize(wf_lexer *lexer, const char *text);

/* 1 for an opening bracket, -1 for a closing one, and else 0. */
int32_t wf_bracket_of(const wf_token *token);

/* Appends the bytes of a string or character token to `bytes`, which has room for the token's own
 * length. Returns their number. */
size_t wf_unescape(const wf_token *token, char *bytes);

#endif
