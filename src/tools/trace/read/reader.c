/* Passes on one event of a file at a time. json-c builds a tree of all that it parses, which for a
 * whole trace would take many times the size of the file. So this file steps through the outer
 * object and the list of events, and gives json-c each value in them by itself. */
#include <inttypes.h>
#include <string.h>

#include "tools/trace/read/fields.h"
#include "tools/trace/read/input.h"

enum { PIECE_BYTES = 1 << 18, END = -1 };

/* These limits make sure that a large file of another kind is refused quickly. */
enum { HEADER_WITHIN_EVENTS = 10000, HEADER_WITHIN_BYTES = 16 << 20, LONGEST_STRING = 4 << 20 };

/* This has room for all the dependencies that Weft remembers at one time. */
enum { LONGEST_EVENT = 256 << 20 };

/* A function that returns false has either refused the run, or reached the end of the file. */
typedef struct {
    wf_source source;
    wf_input *input;
    json_tokener *parser;
    /* The bytes from `at` up to `end` are yet to be parsed. `offset` is that of `text` in the
     * file. */
    char *text;
    size_t at, end, room;
    uint64_t offset, events;
    wf_event event;
} reader;

static bool refuse_for_no_header(const reader *self)
{
    return wf_run_refuse(self->source.run,
                         "it is no Weft trace: it does not start with a weft_trace event");
}

/* `place` counts from `at`. */
static bool refuse_syntax(const reader *self, size_t place, const char *reason)
{
    return wf_run_refuse(self->source.run, "%s at byte %" PRIu64 " (%s)",
                         self->source.has_header ? "its JSON is damaged"
                                                 : "it is no Weft trace: no JSON",
                         self->offset + self->at + place, reason);
}

/* Appends to the text that is yet to be parsed, which may move. */
static bool read_more(reader *self)
{
    if (!self->source.has_header && self->offset + self->end > HEADER_WITHIN_BYTES)
        return refuse_for_no_header(self);
    if (self->end - self->at > LONGEST_EVENT)
        return wf_run_refuse(self->source.run, "it has an event longer than the limit of %d MiB",
                             LONGEST_EVENT >> 20);
    if (self->at)
        memmove(self->text, self->text + self->at, self->end - self->at);
    self->offset += self->at;
    self->end -= self->at;
    self->at = 0;
    if (self->end + PIECE_BYTES > self->room) {
        char *const larger = realloc(self->text, self->room *= 2);
        if (!larger)
            wf_out_of_memory();
        self->text = larger;
    }
    const size_t count = wf_input_read(self->input, self->text + self->end, PIECE_BYTES);
    self->end += count;
    return count > 0;
}

static bool is_space(char byte)
{
    return byte == ' ' || byte == '\n' || byte == '\t' || byte == '\r';
}

/* Skips spaces. Returns the next byte, or END. */
static int peek(reader *self)
{
    for (; self->at < self->end || read_more(self); self->at++)
        if (!is_space(self->text[self->at]))
            return (unsigned char)self->text[self->at];
    return END;
}

static bool accept(reader *self, char wanted)
{
    const bool is_there = peek(self) == wanted;
    self->at += is_there;
    return is_there;
}

static bool expect(reader *self, char wanted, const char *complaint)
{
    return accept(self, wanted) || (self->at < self->end && refuse_syntax(self, 0, complaint));
}

/* `*length` is the place after the opening quote, and becomes that after the closing quote. */
static bool pass_string(reader *self, size_t *length)
{
    bool is_escaped = false;
    for (size_t k = *length; self->at + k < self->end || read_more(self); k++) {
        const char byte = self->text[self->at + k];
        if (byte == '"' && !is_escaped) {
            *length = k + 1;
            return true;
        }
        if ((unsigned char)byte < ' ')
            return refuse_syntax(self, k, "a control character in a string");
        if (k - *length > LONGEST_STRING)
            return wf_run_refuse(self->source.run,
                                 "it is no Weft trace: it has a value longer than %d MiB",
                                 LONGEST_STRING >> 20);
        is_escaped = byte == '\\' && !is_escaped;
    }
    return false;
}

/* Finds the length of the value at `at`, around which `outer` objects and lists are open. */
static bool measure_value(reader *self, uint32_t outer, size_t *length)
{
    uint32_t depth = outer;
    for (size_t k = 0; self->at + k < self->end || read_more(self);) {
        const char byte = self->text[self->at + k];
        const bool closes = byte == '}' || byte == ']';
        *length = k++;
        if (depth == outer && (closes || byte == ','))
            return *length || refuse_syntax(self, 0, "a value is missing");
        if (!byte)
            return refuse_syntax(self, *length, "a zero byte");
        if ((byte == '{' || byte == '[') && ++depth > WF_DEEPEST_NESTING)
            return wf_run_refuse(self->source.run,
                                 "it is nested deeper than the limit of %d levels",
                                 WF_DEEPEST_NESTING);
        if (byte == '"' && !pass_string(self, &k))
            return false;
        depth -= closes;
        *length = k;
        if (depth == outer && (closes || byte == '"'))
            return true;
    }
    return false;
}

/* Parses `length` bytes at `at`. The caller releases the value, which is NULL for a null. */
static bool parse(reader *self, size_t length, json_object **value)
{
    json_tokener_reset(self->parser);
    *value = json_tokener_parse_ex(self->parser, self->text + self->at, (int)length);
    const size_t parsed = json_tokener_get_parse_end(self->parser);
    /* json-c cannot know that a number has ended until it sees a zero byte. */
    if (json_tokener_get_error(self->parser) == json_tokener_continue)
        *value = json_tokener_parse_ex(self->parser, "", 1);
    const enum json_tokener_error error = json_tokener_get_error(self->parser);
    return error == json_tokener_success ||
           refuse_syntax(self, parsed, json_tokener_error_desc(error));
}

/* The file has ended inside a value. Unless that was cut off, a bracket is missing in it. */
static bool check_remainder(reader *self)
{
    if (*self->source.run->error)
        return false;
    json_tokener_reset(self->parser);
    json_object_put(
        json_tokener_parse_ex(self->parser, self->text + self->at, (int)(self->end - self->at)));
    const enum json_tokener_error error = json_tokener_get_error(self->parser);
    if (error != json_tokener_continue && error != json_tokener_success)
        refuse_syntax(self, json_tokener_get_parse_end(self->parser),
                      json_tokener_error_desc(error));
    return false;
}

static bool read_value(reader *self, uint32_t outer, bool is_event, json_object **value)
{
    size_t length = 0;
    *value = NULL;
    if (peek(self) == END || !measure_value(self, outer, &length))
        return check_remainder(self);
    const size_t left = is_event ? wf_fields_take_lists(self->source.run, &self->event,
                                                        self->text + self->at, length)
                                 : length;
    if (!parse(self, left, value))
        return false;
    self->at += length;
    return true;
}

static bool read_event(reader *self, uint32_t outer)
{
    json_object *value = NULL;
    bool is_read = read_value(self, outer, true, &value);
    if (json_object_is_type(value, json_type_object)) {
        wf_fields_take(self->source.run, &self->event, value);
        is_read = wf_event_take(&self->source, &self->event);
    }
    json_object_put(value);
    return is_read && (self->source.has_header || ++self->events < HEADER_WITHIN_EVENTS ||
                       refuse_for_no_header(self));
}

/* The opening bracket has been read, and counts in `outer`. */
static bool read_events(reader *self, uint32_t outer)
{
    if (accept(self, ']'))
        return true;
    do {
        if (!read_event(self, outer))
            return false;
    } while (accept(self, ','));
    return expect(self, ']', "',' or ']' expected");
}

static bool read_member(reader *self)
{
    json_object *value = NULL;
    if (!read_value(self, 1, false, &value))
        return false;
    const bool is_key = json_object_is_type(value, json_type_string);
    const bool has_events = is_key && strcmp(json_object_get_string(value), "traceEvents") == 0;
    json_object_put(value);
    if (!is_key)
        return refuse_syntax(self, 0, "a key expected");
    if (!expect(self, ':', "':' expected"))
        return false;
    if (has_events && accept(self, '['))
        return read_events(self, 2);
    const bool is_read = read_value(self, 1, false, &value);
    json_object_put(value);
    return is_read;
}

/* A trace is an object with a list of events, or only that list. */
static bool read_outermost(reader *self)
{
    if (accept(self, '['))
        return read_events(self, 1);
    if (!expect(self, '{', "'{' or '[' expected"))
        return false;
    if (accept(self, '}'))
        return true;
    do {
        if (!read_member(self))
            return false;
    } while (accept(self, ','));
    return expect(self, '}', "',' or '}' expected");
}

static bool read_trace(reader *self)
{
    static const char byte_order_mark[] = {'\xef', '\xbb', '\xbf'};
    wf_run *const run = self->source.run;
    if (!read_more(self))
        return wf_run_refuse(run, "it is no Weft trace: it is empty");
    if (self->end >= sizeof byte_order_mark &&
        memcmp(self->text, byte_order_mark, sizeof byte_order_mark) == 0)
        self->at = sizeof byte_order_mark;
    const bool is_whole = read_outermost(self);
    if (is_whole && peek(self) != END)
        return refuse_syntax(self, 0, "more text after the end");
    run->processes.at[self->source.process].is_complete = self->source.has_end && is_whole;
    return !*run->error && (self->source.has_header || refuse_for_no_header(self));
}

bool wf_run_read(wf_run *run, FILE *file, const char *path)
{
    if (run->processes.count == WF_MAX_FILES)
        return wf_run_refuse(run, "it is one more than the limit of %d files", WF_MAX_FILES);
    wf_pool_add(&run->names, "", 0);
    wf_pool_add(&run->boxes, "", 0);
    reader self = {.source = {run, (uint16_t)run->processes.count, false, false},
                   .input = wf_input_open(run, file),
                   .parser = json_tokener_new_ex(WF_DEEPEST_NESTING + 1),
                   .text = wf_zeroed(PIECE_BYTES, 1),
                   .room = PIECE_BYTES};
    WF_PUSH(run->processes) = (wf_process){.path = path};
    if (!self.parser)
        wf_out_of_memory();
    json_tokener_set_flags(self.parser, JSON_TOKENER_STRICT);
    const bool is_read = read_trace(&self);
    json_tokener_free(self.parser);
    wf_input_close(self.input);
    free(self.text);
    free(self.event.uses.at);
    free(self.event.after.at);
    return is_read;
}
