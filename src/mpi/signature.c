#include "mpi/signature.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_TEXT = 400 };

/* In the record a value is one of these bytes, and then 8 bytes for each of its parts. */
typedef enum { NO_NUMBER, SIGNED, UNSIGNED, REAL, LONG_REAL, COMPLEX } value_form;

/* ---- Making a signature */

WF_INLINE void append(wf_signature *signature, const void *bytes, size_t size)
{
    signature->is_cut |= size > sizeof signature->record - signature->size;
    if (signature->is_cut)
        return;
    memcpy(signature->record + signature->size, bytes, size);
    signature->size += (uint32_t)size;
}

WF_INLINE void add_byte(wf_signature *signature, uint8_t byte)
{
    wf_signature_mix(signature, byte);
    append(signature, &byte, sizeof byte);
}

void wf_signature_mix(wf_signature *signature, uint64_t number)
{
    signature->hash = wf_hash_step(signature->hash, number);
}

void wf_signature_start(wf_signature *signature, wf_phrase phrase)
{
    signature->hash = 0;
    signature->size = 0;
    signature->is_cut = false;
    wf_signature_add_phrase(signature, phrase);
}

void wf_signature_add_phrase(wf_signature *signature, wf_phrase phrase)
{
    add_byte(signature, (uint8_t)phrase);
}

void wf_signature_add_label(wf_signature *signature, const char *text)
{
    append(signature, text, strnlen(text, LONGEST_TEXT));
    append(signature, "", 1);
}

void wf_signature_add_text(wf_signature *signature, const char *text)
{
    for (const char *at = text; *at; at++)
        wf_signature_mix(signature, (uint8_t)*at);
    wf_signature_add_label(signature, text);
}

void wf_signature_add_integer(wf_signature *signature, int64_t integer)
{
    wf_signature_mix(signature, (uint64_t)integer);
    append(signature, &integer, sizeof integer);
}

void wf_signature_add_box(wf_signature *signature, const weft_box *box)
{
    add_byte(signature, (uint8_t)box->rank);
    for (int32_t d = 0; d < box->rank; d++) {
        wf_signature_mix(signature, (uint64_t)box->dim[d].lo);
        wf_signature_mix(signature, (uint64_t)box->dim[d].hi);
        append(signature, &box->dim[d], sizeof box->dim[d]);
    }
}

void wf_signature_add_type(wf_signature *signature, const weft_type *type)
{
    wf_signature_mix(signature, type->size << 8 | type->kind_);
    wf_signature_add_label(signature, type->name ? type->name : "");
}

/* All NaNs count as one value, and so do the two zeros. */
static void add_real(wf_signature *signature, double real)
{
    const double plain = isnan(real) ? (double)NAN : fpclassify(real) == FP_ZERO ? 0 : real;
    int64_t bits = 0;
    memcpy(&bits, &plain, sizeof bits);
    wf_signature_add_integer(signature, bits);
}

static double real_at(const char *bytes, size_t size)
{
    float single = 0;
    double twice = 0;
    if (size == sizeof single)
        memcpy(&single, bytes, sizeof single);
    else
        memcpy(&twice, bytes, sizeof twice);
    return size == sizeof single ? (double)single : twice;
}

static int64_t integer_at(const void *bytes, const weft_type *type)
{
    union {
        uint8_t of_1;
        uint16_t of_2;
        uint32_t of_4;
        uint64_t of_8;
    } value = {.of_8 = 0};
    memcpy(&value, bytes, type->size);
    const uint64_t bits = type->size == 1   ? value.of_1
                          : type->size == 2 ? value.of_2
                          : type->size == 4 ? value.of_4
                                            : value.of_8;
    const uint64_t sign =
        type->kind_ == WEFT_KIND_SIGNED_ ? UINT64_C(1) << (8 * type->size - 1) : 0;
    return (int64_t)((bits ^ sign) - sign);
}

/* A weft_type has no kind for long double, so only its name distinguishes it from a struct. */
static value_form form_of(const weft_type *type)
{
    static const value_form forms[] = {
        [WEFT_KIND_SIGNED_] = SIGNED, [WEFT_KIND_UNSIGNED_] = UNSIGNED, [WEFT_KIND_FLOAT_] = REAL};
    if (type->kind_ == WEFT_KIND_COMPLEX_)
        return COMPLEX;
    if (type->kind_ && type->kind_ < WF_COUNT(forms) && type->size <= sizeof(uint64_t))
        return forms[type->kind_];
    if (type->name && type->size == sizeof(long double) && strcmp(type->name, "long double") == 0)
        return LONG_REAL;
    return NO_NUMBER;
}

void wf_signature_add_value(wf_signature *signature, const weft_type *type, const void *value)
{
    const value_form form = form_of(type);
    add_byte(signature, (uint8_t)form);
    if (form == SIGNED || form == UNSIGNED) {
        wf_signature_add_integer(signature, integer_at(value, type));
    } else if (form == REAL) {
        add_real(signature, real_at(value, type->size));
    } else if (form == COMPLEX) {
        add_real(signature, real_at(value, type->size / 2));
        add_real(signature, real_at((const char *)value + type->size / 2, type->size / 2));
    } else if (form == LONG_REAL) {
        /* The value is stored as the nearest double and the remainder, which leaves out the
         * padding bytes. */
        long double whole = 0;
        memcpy(&whole, value, sizeof whole);
        const double nearest = (double)whole;
        add_real(signature, nearest);
        add_real(signature, isfinite(nearest) ? (double)(whole - (long double)nearest) : 0);
    }
}

/* ---- Formatting a signature as text */

typedef struct {
    const unsigned char *at, *end;
    bool is_spent; /* The record was cut short, and lacks something that a phrase needs. */
    char *text;
    size_t length;
} reader;

static void take(reader *from, void *bytes, size_t size)
{
    from->is_spent |= size > (size_t)(from->end - from->at);
    if (from->is_spent)
        return;
    memcpy(bytes, from->at, size);
    from->at += size;
}

WF_PRINTF(2, 3) static void say(reader *from, const char *format, ...)
{
    if (from->is_spent)
        return;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(from->text + from->length, WF_CALL_TEXT_SIZE - from->length, format, arguments);
    va_end(arguments);
    from->length += strlen(from->text + from->length);
}

/* A line break in a name must not start a line of the message. */
static void say_text(reader *from)
{
    for (uint8_t byte = 0; take(from, &byte, 1), byte && !from->is_spent;)
        say(from, byte < ' ' ? "\\x%02x" : "%c", byte);
}

static void say_box(reader *from)
{
    uint8_t rank = 0;
    take(from, &rank, sizeof rank);
    weft_box box = {.rank = rank};
    take(from, box.dim, rank * sizeof *box.dim);
    say(from, "%s", wf_box_describe(&box).text);
}

static void say_integer(reader *from, bool is_signed)
{
    int64_t integer = 0;
    take(from, &integer, sizeof integer);
    if (is_signed)
        say(from, "%" PRId64, integer);
    else
        say(from, "%" PRIu64, (uint64_t)integer);
}

static void say_value(reader *from)
{
    uint8_t form = NO_NUMBER;
    double parts[2] = {0, 0};
    take(from, &form, sizeof form);
    if (form >= REAL)
        take(from, parts, form == REAL ? sizeof *parts : sizeof parts);
    if (form == NO_NUMBER)
        say(from, "{...}");
    else if (form == REAL)
        say(from, "%.17g", parts[0]);
    else if (form == LONG_REAL)
        say(from, "%.21Lg", (long double)parts[0] + (long double)parts[1]);
    else if (form == COMPLEX)
        say(from, "%.17g%+.17gi", parts[0], parts[1]);
    else
        say_integer(from, form == SIGNED);
}

static void say_phrase(reader *from, const char *words)
{
    for (const char *at = words; *at; at++) {
        if (*at != '%')
            say(from, "%c", *at);
        else if (*++at == 's')
            say_text(from);
        else if (*at == 'b')
            say_box(from);
        else if (*at == 'd')
            say_integer(from, true);
        else
            say_value(from);
    }
}

void wf_signature_describe(const wf_signature *signature, char text[WF_CALL_TEXT_SIZE])
{
#define WORDS(name, words) [name] = (words),
    static const char *const phrases[] = {WF_PHRASES(WORDS)};
    reader from = {signature->record, signature->record + signature->size, false, text, 0};
    text[0] = '\0';
    while (from.at < from.end && !from.is_spent)
        say_phrase(&from, phrases[*from.at++]);
    from.is_spent = false;
    if (signature->is_cut)
        say(&from, " ...");
}
