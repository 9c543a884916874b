#include "util/quantity.h"

#include <ctype.h>

#include "util/clock.h"
#include "util/switch.h"

typedef struct {
    int64_t whole;
    double fraction;
    const char *unit; /* all the text after the number */
} decimal;

typedef struct {
    const char *names[5];
    int64_t scale;
} unit;

/* Returns where the digits end, or NULL when there are too many. */
static const char *read_digits(const char *text, int64_t *number)
{
    for (*number = 0; isdigit((unsigned char)*text); text++)
        if (__builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, *text - '0', number))
            return NULL;
    return text;
}

bool wf_count_parse(const char *text, int64_t *count)
{
    const char *const end = read_digits(text, count);
    return end && end != text && !*end;
}

/* This does not call strtod, because its decimal point depends on the program's locale. */
static bool read_decimal(const char *text, decimal *number)
{
    const char *at = read_digits(text, &number->whole);
    number->fraction = 0;
    if (at && at[0] == '.' && isdigit((unsigned char)at[1])) {
        double weight = 1;
        for (at++; isdigit((unsigned char)*at); at++) {
            weight /= 10;
            number->fraction += (*at - '0') * weight;
        }
    }
    number->unit = at;
    return at && at != text;
}

/* Returns 0 for a name that is no unit. */
static int64_t scale_of(const char *name, const unit *units, size_t count)
{
    for (size_t k = 0; k < count; k++)
        for (size_t n = 0; n < WF_COUNT(units[k].names) && units[k].names[n]; n++)
            if (wf_is_word(name, units[k].names[n]))
                return units[k].scale;
    return 0;
}

static bool read_with_unit(const char *text, const unit *units, size_t count, int64_t *value)
{
    decimal number;
    if (!read_decimal(text, &number))
        return false;
    const int64_t scale = scale_of(number.unit, units, count);
    if (scale == 0 || (scale == 1 && number.fraction > 0))
        return false;
    return !__builtin_mul_overflow(number.whole, scale, value) &&
           !__builtin_add_overflow(*value, (int64_t)(number.fraction * (double)scale), value);
}

bool wf_size_parse(const char *text, int64_t *bytes)
{
    static const unit units[] = {
        {{"", "B"}, 1},
        {{"K", "KB", "KiB"}, INT64_C(1) << 10},
        {{"M", "MB", "MiB"}, INT64_C(1) << 20},
        {{"G", "GB", "GiB"}, INT64_C(1) << 30},
        {{"T", "TB", "TiB"}, INT64_C(1) << 40},
    };
    return read_with_unit(text, units, WF_COUNT(units), bytes);
}

bool wf_time_parse(const char *text, int64_t *nanoseconds)
{
    static const unit units[] = {
        {{"ms"}, WF_MILLISECOND},
        {{"", "s", "sec", "second", "seconds"}, WF_SECOND},
        {{"m", "min", "minute", "minutes"}, INT64_C(60) * WF_SECOND},
        {{"h", "hour", "hours"}, INT64_C(3600) * WF_SECOND},
    };
    return read_with_unit(text, units, WF_COUNT(units), nanoseconds);
}
