/* Runs the claims of expanded.c, which it reads in preprocessed form from its standard input. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "text.h"

enum { LANGUAGE, SIGN_OF_CHAR, COMMON, BODY, STRING_COUNT };

/* Unescapes the next string literal in place. Stringizing escapes only quotes and backslashes. */
static const char *next_string(char **at)
{
    char *const start = *at ? strchr(*at, '"') : NULL;
    *at = start;
    if (!start)
        return "";
    char *to = start;
    for (++*at; **at && **at != '"'; ++*at) {
        *at += **at == '\\';
        *to++ = **at;
    }
    *at += **at == '"';
    *to = '\0';
    return start;
}

int main(void)
{
    static char input[1 << 23];
    const char *strings[STRING_COUNT];
    int64_t given[1] = {0};
    int64_t counts[2] = {0, 0}; /* of the claims, and the number of the last that is false */
    input[fread(input, 1, sizeof input - 2, stdin)] = '\0';
    char *at = strstr(input, "expanded_texts");
    for (int k = 0; k < STRING_COUNT; k++)
        strings[k] = next_string(&at);
    const uint32_t flags =
        (strcmp(strings[LANGUAGE], "C++") == 0 ? WEFT_IS_CXX_ : 0) |
        (strcmp(strings[SIGN_OF_CHAR], "unsigned") == 0 ? WEFT_UNSIGNED_CHAR_ : 0);

    weft_context *const context = weft_open(NULL);
    launch_text(weft_queue_create(context, NULL, 0),
                kernel_of_text(strings[COMMON], strings[BODY], flags), 1,
                weft_buffer_wrap(context, "in", WEFT_TYPE(int64_t), weft_shape(1, 1), given),
                weft_buffer_wrap(context, "out", WEFT_TYPE(int64_t), weft_shape(1, 2), counts));
    if (weft_close(context) != WEFT_OK)
        return printf("%s\n", weft_error()), EXIT_FAILURE;
    if (counts[1])
        printf("claim %" PRId64 " is false in: %s\n", counts[1], strings[BODY]);
    return counts[0] && !counts[1] ? EXIT_SUCCESS : EXIT_FAILURE;
}
