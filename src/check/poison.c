/* A stray read may feed an index, a bound or a divisor, so what surrounds a box is mild, and zero
 * comes last. It still has a high and a low value, which a maximum and a minimum let through. */
#include "check/poison.h"

#include <math.h>

static uint64_t repeated(uint64_t value, uint64_t size)
{
    for (; size < sizeof value; size *= 2)
        value |= value << 8 * size;
    return value;
}

static uint64_t real_poison(double value, uint64_t size)
{
    const float narrow[2] = {(float)value, (float)value};
    uint64_t word = 0;
    memcpy(&word, size == sizeof value ? (const void *)&value : narrow, sizeof word);
    return word;
}

uint64_t wf_surround_poison(const weft_type *type, wf_surround surround)
{
    static const double reals[] = {[WF_PLAIN] = NAN, [WF_HIGH] = 65521.5, [WF_REAL] = -65521.5};
    if (wf_is_compound(type))
        return surround == WF_PLAIN ? UINT64_MAX : 0;
    if (type->kind_ == WEFT_KIND_FLOAT_)
        return real_poison(reals[surround], type->size);
    const uint64_t high = type->size > 1 ? 1022 : type->kind_ == WEFT_KIND_SIGNED_ ? 126 : 254;
    return repeated(surround == WF_PLAIN ? 1 : surround == WF_HIGH ? high : 0, type->size);
}

/* A signalling NaN shows even the addition of zero. */
uint64_t wf_blank_poison(const weft_type *type, bool is_second)
{
    if (is_second)
        return repeated(0x55, 1);
    if (wf_is_compound(type) || type->kind_ != WEFT_KIND_FLOAT_)
        return UINT64_MAX;
    return type->size == sizeof(float) ? repeated(0xffbfffff, sizeof(float))
                                       : UINT64_C(0xfff7ffffffffffff);
}
