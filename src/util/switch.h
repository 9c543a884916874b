/* The words that people use for "on" and "off". */
#ifndef WF_UTIL_SWITCH_H
#define WF_UTIL_SWITCH_H

#include <string.h>
#include <strings.h>

#include "util/basics.h"

#define WF_BLANKS " \t\r\n\f\v"

/* Whether the text is the word, in any letter case and with any blanks around it. */
static inline bool wf_is_word(const char *text, const char *word)
{
    const char *const start = text + strspn(text, WF_BLANKS);
    const size_t length = strlen(word);
    return strncasecmp(start, word, length) == 0 &&
           start[length + strspn(start + length, WF_BLANKS)] == '\0';
}

/* Returns false, and leaves *is_on alone, if the text is none of these words. */
static inline bool wf_switch_parse(const char *text, bool *is_on)
{
    static const struct {
        const char *word;
        bool is_on;
    } words[] = {{"1", true},    {"on", true},     {"true", true}, {"yes", true},  {"0", false},
                 {"off", false}, {"false", false}, {"no", false},  {"none", false}};
    for (size_t k = 0; k < WF_COUNT(words); k++)
        if (wf_is_word(text, words[k].word)) {
            *is_on = words[k].is_on;
            return true;
        }
    return false;
}

#endif
