/* The checks of the slices of scans, sorts and compactions. */
#include <inttypes.h>

#include "plan/launch.h"
#include "plan/pattern/pattern.h"

static int64_t length_of(const wf_slice *slice)
{
    const weft_box shape = wf_slice_shape(slice);
    return wf_box_volume(&shape);
}

weft_status wf_check_vector(const wf_slice *slice)
{
    const int32_t rank = wf_slice_shape(slice).rank;
    return rank == 1 ? WEFT_OK
                     : wf_invalid("buffer '%s' has rank %d, and it takes only rank 1: use "
                                  "weft_reshape or weft_select",
                                  slice->buffer->name, rank);
}

weft_status wf_check_integers(const wf_slice *slice, const char *role)
{
    const weft_type *const type = &slice->buffer->type;
    if ((type->kind_ != WEFT_KIND_SIGNED_ && type->kind_ != WEFT_KIND_UNSIGNED_) ||
        type->size > sizeof(int64_t))
        return wf_invalid("the %s must be of an integer type, but buffer '%s' holds %s", role,
                          slice->buffer->name, type->name);
    return WEFT_OK;
}

weft_status wf_check_count(const wf_slice *slice, const char *role)
{
    WF_TRY(wf_check_integers(slice, role));
    if (slice->buffer->type.size < sizeof(int32_t))
        return wf_invalid("the %s must have 32 or 64 bits, but buffer '%s' holds %s", role,
                          slice->buffer->name, slice->buffer->type.name);
    if (length_of(slice) != 1)
        return wf_invalid("the %s must be one element, but is %" PRId64 " of buffer '%s'", role,
                          length_of(slice), slice->buffer->name);
    return WEFT_OK;
}

weft_status wf_check_operator(weft_operator how, const wf_slice *slice)
{
    const weft_type *const type = &slice->buffer->type;
    if ((uint32_t)how > WEFT_MAXIMUM)
        return wf_invalid("%d is no weft_operator", (int)how);
    if (!wf_is_plain_number(type->kind_) ||
        (type->size != sizeof(uint32_t) && type->size != sizeof(uint64_t)))
        return wf_invalid("buffer '%s' holds %s, and a scan takes float, double, or integers of 32 "
                          "or 64 bits",
                          slice->buffer->name, type->name);
    return WEFT_OK;
}

static weft_status check_sort(const wf_slice *keys, const wf_slice *values)
{
    const weft_type *const type = &keys->buffer->type;
    if (!wf_is_plain_number(type->kind_) || type->size > sizeof(uint64_t))
        return wf_invalid("buffer '%s' holds %s, and keys are float, double, or integers of up to "
                          "64 bits",
                          keys->buffer->name, type->name);
    if (!values)
        return WEFT_OK;
    if (length_of(keys) != length_of(values))
        return wf_invalid(
            "there are %" PRId64 " keys in buffer '%s', but %" PRId64 " values in buffer '%s'",
            length_of(keys), keys->buffer->name, length_of(values), values->buffer->name);
    if (wf_slices_overlap(keys, values))
        return wf_invalid("the keys %s and the values %s of buffer '%s' overlap",
                          wf_box_describe(keys->box).text, wf_box_describe(values->box).text,
                          keys->buffer->name);
    return WEFT_OK;
}

static weft_status check_compaction(const wf_slice *slices, size_t count)
{
    static const char *const roles[] = {"result", "elements", "flags", "count", "limit"};
    const wf_slice *const from = &slices[WF_COMPACT_FROM];
    const wf_slice *const flags = &slices[WF_COMPACT_FLAGS];
    const wf_slice *const total = &slices[WF_COMPACT_TOTAL];
    WF_TRY(wf_copy_check(&slices[WF_COMPACT_TO], from));
    WF_TRY(wf_check_integers(flags, "flags"));
    for (size_t k = WF_COMPACT_TOTAL; k < count; k++)
        WF_TRY(wf_check_count(&slices[k], roles[k]));
    if (length_of(flags) != length_of(from))
        return wf_invalid(
            "there are %" PRId64 " elements in buffer '%s', but %" PRId64 " flags in buffer '%s'",
            length_of(from), from->buffer->name, length_of(flags), flags->buffer->name);
    if (total->buffer->type.size == sizeof(int32_t) && length_of(from) > INT32_MAX)
        return wf_invalid("the count of %" PRId64
                          " elements needs 64 bits, but buffer '%s' holds %s",
                          length_of(from), total->buffer->name, total->buffer->type.name);
    for (size_t k = WF_COMPACT_FROM; k < count; k++) {
        const bool meets_total = k < WF_COMPACT_TOTAL && wf_slices_overlap(total, &slices[k]);
        if (meets_total || wf_slices_overlap(&slices[WF_COMPACT_TO], &slices[k]))
            return wf_invalid("the %s and the %s overlap in buffer '%s'",
                              roles[meets_total ? WF_COMPACT_TOTAL : WF_COMPACT_TO], roles[k],
                              slices[k].buffer->name);
    }
    return WEFT_OK;
}

weft_status wf_pattern_check(const wf_submission *submission, const wf_slice *slices)
{
    const wf_pattern *const pattern = submission->args;
    for (size_t k = 0; k < submission->count && k < WF_COMPACT_TOTAL; k++)
        WF_TRY(wf_check_vector(&slices[k]));
    if (wf_pattern_compacts(pattern))
        return check_compaction(slices, submission->count);
    if (wf_pattern_sorts(pattern))
        return check_sort(&slices[0], pattern->kind == WF_SORT_BY_KEY ? &slices[1] : NULL);
    WF_TRY(wf_check_operator(pattern->how, &slices[1]));
    return wf_slices_are_same(&slices[0], &slices[1]) ? WEFT_OK
                                                      : wf_copy_check(&slices[0], &slices[1]);
}
