#include "tools/trace/read/fields.h"

#include <math.h>
#include <string.h>

static uint32_t box_of(wf_run *run, const wf_bounds *bounds)
{
    return wf_pool_add(&run->boxes, bounds->at, bounds->count / 2 * 2 * sizeof(double));
}

/* ---- Lists as Weft writes them. Each function returns false if the text has any other form. The
 * text ends with a closing brace, at which all of them stop. */

static bool skip(const char **at, const char *wanted)
{
    size_t k = 0;
    while (wanted[k] && (*at)[k] == wanted[k])
        k++;
    *at += wanted[k] ? 0 : k;
    return !wanted[k];
}

static bool scan_integer(const char **at, double *number)
{
    enum { EXACT_DIGITS = 15 };
    const char *const start = *at;
    int64_t value = 0;
    for (; **at >= '0' && **at <= '9' && *at - start < EXACT_DIGITS; ++*at)
        value = 10 * value + (**at - '0');
    *number = (double)value;
    return *at > start && (*start != '0' || *at == start + 1);
}

static bool scan_word(const char **at, wf_event_item *item)
{
    if (!skip(at, ",\""))
        return false;
    for (size_t k = 0; k + 1 < sizeof item->word && (**at | ' ') >= 'a' && (**at | ' ') <= 'z'; k++)
        item->word[k] = *(*at)++;
    return skip(at, "\"");
}

static bool scan_box(wf_run *run, const char **at, uint32_t *box)
{
    wf_bounds bounds = {0};
    do {
        if (bounds.count == WF_MAX_BOUNDS || !scan_integer(at, &bounds.at[bounds.count++]))
            return false;
    } while (skip(at, ","));
    *box = box_of(run, &bounds);
    return skip(at, "]");
}

static bool scan_item(wf_run *run, const char **at, wf_event_item *item)
{
    *item = (wf_event_item){.number_count = 1};
    if (!skip(at, "[") || !scan_integer(at, &item->numbers[0]) || !scan_word(at, item))
        return false;
    if (**at == ',' && (*at)[1] != '[') {
        ++*at;
        if (!scan_integer(at, &item->numbers[item->number_count++]))
            return false;
    }
    return (!skip(at, ",[") || scan_box(run, at, &item->box)) && skip(at, "]");
}

static bool scan_list(wf_run *run, const char **at, wf_event_items *items)
{
    do {
        if (!scan_item(run, at, &WF_PUSH(*items)))
            return false;
    } while (skip(at, ","));
    return skip(at, "]");
}

size_t wf_fields_take_lists(wf_run *run, wf_event *event, char *text, size_t length)
{
    static const char uses[] = ",\"uses\":[", after[] = ",\"after\":[", ending[] = {'}', '}'};
    event->uses.count = event->after.count = 0;
    char *const bracket = memchr(text, '[', length);
    char *const start = bracket ? memrchr(text, ',', (size_t)(bracket - text)) : NULL;
    if (!start || start[-1] == '{' || text[length - 1] != '}')
        return length;
    const char *at = start;
    if ((!skip(&at, uses) || scan_list(run, &at, &event->uses)) &&
        (!skip(&at, after) || scan_list(run, &at, &event->after)) &&
        at + sizeof ending == text + length && *at == '}') {
        memcpy(start, ending, sizeof ending);
        return (size_t)(start - text) + sizeof ending;
    }
    event->uses.count = event->after.count = 0;
    return length;
}

/* ---- What json-c has parsed */

bool wf_fields_number(json_object *value, double *number)
{
    const json_type type = json_object_get_type(value);
    if (type != json_type_int && type != json_type_double && type != json_type_boolean)
        return false;
    const double exact = json_object_get_double(value);
    *number = exact > 0 ? fmin(exact, 0x1p53) : 0;
    return true;
}

uint32_t wf_fields_text(wf_run *run, json_object *value)
{
    return json_object_is_type(value, json_type_string)
               ? wf_name_add(run, json_object_get_string(value),
                             (size_t)json_object_get_string_len(value))
               : WF_NO_NAME;
}

static size_t length_of(json_object *list)
{
    return json_object_is_type(list, json_type_array) ? json_object_array_length(list) : 0;
}

static uint32_t take_box(wf_run *run, json_object *list)
{
    wf_bounds bounds = {0};
    for (size_t k = 0; k < length_of(list) && bounds.count < WF_MAX_BOUNDS; k++)
        bounds.count +=
            wf_fields_number(json_object_array_get_idx(list, k), &bounds.at[bounds.count]);
    return box_of(run, &bounds);
}

static wf_event_item take_item(wf_run *run, json_object *list)
{
    wf_event_item item = {0};
    for (size_t k = 0; k < length_of(list); k++) {
        json_object *const value = json_object_array_get_idx(list, k);
        const size_t letters = (size_t)json_object_get_string_len(value);
        if (json_object_is_type(value, json_type_array))
            item.box = take_box(run, value);
        else if (letters && letters < sizeof item.word)
            memcpy(item.word, json_object_get_string(value), letters);
        else if (item.number_count < WF_COUNT(item.numbers))
            item.number_count += wf_fields_number(value, &item.numbers[item.number_count]);
    }
    return item;
}

static void take_list(wf_run *run, json_object *list, wf_event_items *items)
{
    for (size_t k = 0; k < length_of(list); k++) {
        json_object *const value = json_object_array_get_idx(list, k);
        if (json_object_is_type(value, json_type_array))
            WF_PUSH(*items) = take_item(run, value);
    }
}

/* Returns WF_KEY_COUNT if no key from `key` up to `end` has this name. */
static wf_event_key key_named(const char *name, wf_event_key key, wf_event_key end)
{
#define KEY_TEXT(constant, literal) literal,
    static const char *const names[] = {WF_EVENT_KEYS(KEY_TEXT) WF_ARGS_KEYS(KEY_TEXT)};
    while (key < end && (*names[key] != *name || strcmp(names[key], name) != 0))
        key++;
    return key < end ? key : WF_KEY_COUNT;
}

static void take_value(wf_run *run, wf_event *event, wf_event_key key, json_object *value)
{
    if (key == WF_KEY_BOX) {
        event->box = take_box(run, value);
    } else if (key == WF_KEY_USES || key == WF_KEY_AFTER) {
        take_list(run, value, key == WF_KEY_USES ? &event->uses : &event->after);
    } else if (key != WF_KEY_COUNT && json_object_is_type(value, json_type_string)) {
        event->texts[key] = wf_fields_text(run, value);
        event->has_text |= UINT64_C(1) << key;
    } else if (key != WF_KEY_COUNT && wf_fields_number(value, &event->numbers[key])) {
        event->has_number |= UINT64_C(1) << key;
    }
}

void wf_fields_take(wf_run *run, wf_event *event, json_object *object)
{
    event->has_number = event->has_text = 0;
    event->box = WF_WHOLE;
    event->args = NULL;
    wf_event_key key = WF_KEY_COUNT;
    json_object_iter member;
    json_object_object_foreachC(object, member)
    {
        key = key_named(member.key, WF_KEY_TID, WF_KEY_ID);
        if (key == WF_KEY_ARGS && json_object_is_type(member.val, json_type_object))
            event->args = member.val;
        else
            take_value(run, event, key, member.val);
    }
    /* The lists that were cut out of the text belong to the event's last key. */
    if (key != WF_KEY_ARGS)
        event->uses.count = event->after.count = 0;
    if (!event->args)
        return;
    json_object_object_foreachC(event->args, member)
        take_value(run, event, key_named(member.key, WF_KEY_ID, WF_KEY_COUNT), member.val);
}
