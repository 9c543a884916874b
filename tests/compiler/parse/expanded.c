/* dialects.sh only preprocesses this file. It then ends with four strings: the language, the sign
 * of char, and the texts that a kernel would keep for WEFT_COMMON and for its body. */
#include <assert.h>
#include <float.h>
#include <limits.h>
#include <stdalign.h>
#include <stdio.h>
#include <weft.h>

#include "library.h"

#ifdef WITH_TGMATH
#include <tgmath.h>
#define COMMON GENERIC_COMMON
#define CLAIMS GENERIC_CLAIMS
#else
#define COMMON LIBRARY_COMMON
#define CLAIMS LIBRARY_CLAIMS
#endif

#define COUNTED(...)                                                                               \
    out[0][0]++;                                                                                   \
    if (!(__VA_ARGS__))                                                                            \
        out[0][1] = out[0][0];

const char *const expanded_texts[] = {
#ifdef __cplusplus
    "C++",
#else
    "C",
#endif
#if CHAR_MIN < 0
    "signed",
#else
    "unsigned",
#endif
    WEFT_QUOTE_(COMMON), WEFT_QUOTE_(CLAIMS(COUNTED))};
