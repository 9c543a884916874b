/* Parses a file with yajl, and passes on one event at a time. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <yajl/yajl_parse.h>

#include "tools/trace/read/event.h"

enum { PIECE_BYTES = 1 << 18 };

/* These limits make sure that a large file of another kind is refused quickly. */
enum { HEADER_WITHIN_EVENTS = 10000, HEADER_WITHIN_BYTES = 16 << 20, LONGEST_VALUE = 4 << 20 };

/* What an open object or array is. */
typedef enum { OUTSIDE, TOP, EVENTS, EVENT, ARGS, ITEMS, ITEM, BOX, OTHER } place;

typedef struct {
    wf_source source;
    place places[WF_DEEPEST_NESTING + 1];
    uint32_t depth;
    /* The latest key of an event or its args. It is WF_KEY_COUNT for an unknown key. */
    wf_event_key key;
    bool is_at_events;
    uint64_t values, events;
    wf_event event;
    wf_event_item item;
    wf_bounds bounds;
} reader;

static place here(reader *self)
{
    self->values++;
    return self->places[self->depth];
}

static int take_key(void *context, const unsigned char *text, size_t length)
{
#define KEY_TEXT(constant, literal) {literal, sizeof(literal) - 1},
    static const struct {
        const char *text;
        size_t length;
    } keys[] = {WF_EVENT_KEYS(KEY_TEXT) WF_ARGS_KEYS(KEY_TEXT)};
    static const char events[] = "traceEvents";
    reader *const self = context;
    const place where = here(self);
    if (where == TOP)
        self->is_at_events = length == strlen(events) && memcmp(text, events, length) == 0;
    if (where != EVENT && where != ARGS)
        return true;
    const wf_event_key end = where == EVENT ? WF_KEY_ID : WF_KEY_COUNT;
    wf_event_key key = where == EVENT ? WF_KEY_TID : WF_KEY_ID;
    while (key < end && (keys[key].length != length || *keys[key].text != (char)*text ||
                         memcmp(keys[key].text, text, length) != 0))
        key++;
    self->key = key < end ? key : WF_KEY_COUNT;
    return true;
}

static int take_value(reader *self, double number)
{
    const place where = here(self);
    if ((where == EVENT || where == ARGS) && self->key != WF_KEY_COUNT) {
        self->event.numbers[self->key] = number;
        self->event.has_number |= UINT64_C(1) << self->key;
    } else if (where == ITEM && self->item.number_count < WF_COUNT(self->item.numbers)) {
        self->item.numbers[self->item.number_count++] = number;
    } else if (where == BOX && self->bounds.count < WF_MAX_BOUNDS) {
        self->bounds.at[self->bounds.count++] = number;
    }
    return true;
}

/* yajl has checked the syntax. Nearly all numbers are short plain decimals, which need no
 * strtod: one division of two exact numbers rounds in the same way. */
static int take_number(void *context, const char *text, size_t length)
{
    enum { EXACT_DIGITS = 15 };
    int64_t digits = 0, scale = 0;
    size_t k = 0;
    for (; k < length && length <= EXACT_DIGITS; k++) {
        if (text[k] == '.') {
            scale = 1;
        } else if (text[k] >= '0' && text[k] <= '9') {
            digits = 10 * digits + (text[k] - '0');
            scale *= 10;
        } else {
            break;
        }
    }
    if (k == length)
        return take_value(context, scale ? (double)digits / (double)scale : (double)digits);
    char *const copy = memcpy(wf_zeroed(length + 1, 1), text, length);
    const double number = strtod(copy, NULL);
    free(copy);
    return take_value(context, number > 0 ? fmin(number, 0x1p53) : 0);
}

static int take_boolean(void *context, int value)
{
    return take_value(context, value);
}

static int take_null(void *context)
{
    here(context);
    return true;
}

static int take_string(void *context, const unsigned char *text, size_t length)
{
    reader *const self = context;
    const place where = here(self);
    if ((where == EVENT || where == ARGS) && self->key != WF_KEY_COUNT && self->key != WF_KEY_BOX) {
        self->event.texts[self->key] = wf_name_add(self->source.run, (const char *)text, length);
        self->event.has_text |= UINT64_C(1) << self->key;
    } else if (where == ITEM && length < sizeof self->item.word) {
        memcpy(self->item.word, text, length);
    }
    return true;
}

static int enter(reader *self, place what)
{
    if (self->depth == WF_DEEPEST_NESTING)
        return wf_run_refuse(self->source.run, "it is nested deeper than the limit of %d levels",
                             WF_DEEPEST_NESTING);
    self->places[++self->depth] = what;
    return true;
}

static int start_object(void *context)
{
    reader *const self = context;
    const place where = here(self);
    if (where == EVENTS) {
        self->event.has_number = self->event.has_text = 0;
        self->event.box = WF_WHOLE;
        self->event.uses.count = self->event.after.count = 0;
    }
    return enter(self, where == OUTSIDE                             ? TOP
                       : where == EVENTS                            ? EVENT
                       : where == EVENT && self->key == WF_KEY_ARGS ? ARGS
                                                                    : OTHER);
}

static bool refuse_for_no_header(const reader *self)
{
    return wf_run_refuse(self->source.run,
                         "it is no Weft trace: it does not start with a weft_trace event");
}

static int end_object(void *context)
{
    reader *const self = context;
    if (self->places[self->depth--] != EVENT)
        return true;
    return wf_event_take(&self->source, &self->event) &&
           (self->source.has_header || ++self->events < HEADER_WITHIN_EVENTS ||
            refuse_for_no_header(self));
}

static int start_array(void *context)
{
    reader *const self = context;
    const place where = here(self);
    if (where == OUTSIDE || (where == TOP && self->is_at_events))
        return enter(self, EVENTS);
    if (where == ARGS && (self->key == WF_KEY_USES || self->key == WF_KEY_AFTER))
        return enter(self, ITEMS);
    if (where == ITEMS) {
        self->item = (wf_event_item){0};
        return enter(self, ITEM);
    }
    if (where != ITEM && (where != ARGS || self->key != WF_KEY_BOX))
        return enter(self, OTHER);
    self->bounds.count = 0;
    return enter(self, BOX);
}

static int end_array(void *context)
{
    reader *const self = context;
    const place ended = self->places[self->depth--];
    if (ended == BOX)
        *(here(self) == ITEM ? &self->item.box : &self->event.box) = wf_pool_add(
            &self->source.run->boxes, self->bounds.at, self->bounds.count / 2 * 2 * sizeof(double));
    else if (ended == ITEM && self->key == WF_KEY_USES)
        WF_PUSH(self->event.uses) = self->item;
    else if (ended == ITEM)
        WF_PUSH(self->event.after) = self->item;
    return true;
}

static bool refuse_syntax(const reader *self, yajl_handle parser, uint64_t offset)
{
    unsigned char *const reason = yajl_get_error(parser, 0, NULL, 0);
    const char *const words = reason ? (const char *)reason : "";
    wf_run_refuse(self->source.run, "%s at byte %" PRIu64 " (%.*s)",
                  self->source.has_header ? "its JSON is damaged" : "it is no Weft trace: no JSON",
                  offset + yajl_get_bytes_consumed(parser), (int)strcspn(words, "\n"), words);
    yajl_free_error(parser, reason);
    return false;
}

static bool parse(reader *self, yajl_handle parser, FILE *file, unsigned char *piece)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    wf_run *const run = self->source.run;
    uint64_t offset = 0, stuck = 0;
    for (size_t count; (count = fread(piece, 1, PIECE_BYTES, file)); offset += count) {
        const size_t mark = strlen(byte_order_mark);
        const size_t skipped =
            !offset && count >= mark && memcmp(piece, byte_order_mark, mark) == 0 ? mark : 0;
        const uint64_t values = self->values;
        if (yajl_parse(parser, piece + skipped, count - skipped) != yajl_status_ok)
            return refuse_syntax(self, parser, offset + skipped);
        stuck = values == self->values ? stuck + count : 0;
        if (stuck > LONGEST_VALUE)
            return wf_run_refuse(run, "it is no Weft trace: it has a value longer than %d MiB",
                                 LONGEST_VALUE >> 20);
        if (!self->source.has_header && offset > HEADER_WITHIN_BYTES)
            break;
    }
    if (ferror(file))
        return wf_run_refuse(run, "it cannot be read: %s", strerror(errno));
    if (!offset)
        return wf_run_refuse(run, "it is no Weft trace: it is empty");
    run->processes.at[self->source.process].is_complete = self->source.has_end && !self->depth;
    return self->source.has_header || refuse_for_no_header(self);
}

bool wf_run_read(wf_run *run, FILE *file, const char *path)
{
    static const yajl_callbacks callbacks = {.yajl_null = take_null,
                                             .yajl_boolean = take_boolean,
                                             .yajl_number = take_number,
                                             .yajl_string = take_string,
                                             .yajl_start_map = start_object,
                                             .yajl_map_key = take_key,
                                             .yajl_end_map = end_object,
                                             .yajl_start_array = start_array,
                                             .yajl_end_array = end_array};
    if (run->processes.count == WF_MAX_FILES)
        return wf_run_refuse(run, "it is one more than the limit of %d files", WF_MAX_FILES);
    wf_pool_add(&run->names, "", 0);
    wf_pool_add(&run->boxes, "", 0);
    reader self = {.source = {run, (uint16_t)run->processes.count, false, false}};
    WF_PUSH(run->processes) = (wf_process){.path = path};

    yajl_handle parser = yajl_alloc(&callbacks, NULL, &self);
    if (!parser)
        wf_out_of_memory();
    yajl_config(parser, yajl_dont_validate_strings, 1);
    unsigned char *const piece = wf_zeroed(PIECE_BYTES, 1);
    const bool is_read = parse(&self, parser, file, piece);
    free(piece);
    yajl_free(parser);
    free(self.event.uses.at);
    free(self.event.after.at);
    return is_read;
}
