#include "util/options.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "util/arguments.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/text.h"

typedef enum { COUNT, SIZE, SECONDS, FLAG, DEVICE, FAULT, PATH } value_form;

typedef struct {
    const char *name, *variable, *initial;
    value_form form;
    size_t offset;
    int64_t least, most;
} option;

#define AT(field) offsetof(wf_options, field)
static const option table[WF_OPTION_COUNT] = {
    {"threads", "WEFT_THREADS", NULL, COUNT, AT(threads), 1, WF_MAX_THREADS},
    {"bind", "WEFT_BIND", "1", FLAG, AT(bind), 0, 1},
    {"device", "WEFT_DEVICE", "auto", DEVICE, AT(device), 0, 0},
    {"device_memory", "WEFT_DEVICE_MEMORY", "0", SIZE, AT(device_memory), 0, INT64_MAX},
    {"split", "WEFT_SPLIT", "1", FLAG, AT(split), 0, 1},
    {"chunk", "WEFT_CHUNK", "0", SIZE, AT(chunk), 0, INT64_MAX},
    {"fuse", "WEFT_FUSE", "1", FLAG, AT(fuse), 0, 1},
    {"cache_block", "WEFT_CACHE_BLOCK", "0", SIZE, AT(cache_block), 0, INT64_MAX},
    {"pin", "WEFT_PIN", "1", FLAG, AT(pin), 0, 1},
    {"sim", "WEFT_SIM", "0", COUNT, AT(sim), 0, WF_MAX_ORDINAL},
    {"sim_bandwidth", "WEFT_SIM_BANDWIDTH", "0", SIZE, AT(sim_bandwidth), 0, INT64_MAX},
    {"sim_memory", "WEFT_SIM_MEMORY", "0", SIZE, AT(sim_memory), 0, INT64_MAX},
    {"sim_fault", "WEFT_SIM_FAULT", "off", FAULT, AT(sim_fault), 0, 0},
    {"trace", "WEFT_TRACE", "off", PATH, AT(trace), 0, 0},
    {"cache", "WEFT_CACHE", NULL, PATH, AT(cache.folder), 0, 0},
    {"cache_size", "WEFT_CACHE_SIZE", "256M", SIZE, AT(cache.limit), 0, INT64_MAX},
    {"sources", "WEFT_SOURCES", "off", PATH, AT(sources), 0, 0},
    {"check", "WEFT_CHECK", "0", FLAG, AT(check), 0, 1},
    {"stall", "WEFT_STALL", "0", SECONDS, AT(stall), 0, INT32_MAX},
};

static const char *const kind_names[] = {"cpu",    "cuda", "hip",  "sim", "openmp",
                                         "serial", "gpu",  "auto", "any"};

const char *wf_option_name(int32_t index)
{
    return index >= 0 && index < WF_OPTION_COUNT ? table[index].name : NULL;
}

const char *wf_device_kind_name(wf_device_kind kind)
{
    return kind_names[kind];
}

/* Returns where the digits end, or NULL when there are none or too many. */
static const char *read_digits(const char *text, int64_t *number)
{
    const char *at = text;
    for (*number = 0; isdigit((unsigned char)*at); at++)
        if (__builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, *at - '0', number))
            return NULL;
    return at == text ? NULL : at;
}

static bool read_count(const char *text, int64_t *number)
{
    const char *const end = read_digits(text, number);
    return end && !*end;
}

/* By hand, since strtod's decimal point follows the locale. */
static const char *read_decimal(const char *text, int64_t *whole, double *fraction)
{
    const char *at = read_digits(text, whole);
    *fraction = 0;
    if (!at || at[0] != '.' || !isdigit((unsigned char)at[1]))
        return at;
    double weight = 1;
    for (at++; isdigit((unsigned char)*at); at++) {
        weight /= 10;
        *fraction += (*at - '0') * weight;
    }
    return at;
}

static bool read_seconds(const char *text, int64_t most, int64_t *nanoseconds)
{
    int64_t whole = 0;
    double fraction = 0;
    const char *const end = read_decimal(text, &whole, &fraction);
    if (!end || *end || whole > most)
        return false;
    *nanoseconds = whole * WF_SECOND + (int64_t)(fraction * (double)WF_SECOND);
    return true;
}

static bool read_size(const char *text, int64_t *size)
{
    static const char units[] = "KMGT";
    double fraction = 0;
    const char *at = read_decimal(text, size, &fraction);
    if (!at)
        return false;
    if (!*at)
        return fraction <= 0;
    const char *const unit = strchr(units, toupper((unsigned char)*at++));
    if (!unit || (*at && strcasecmp(at, "B") != 0 && strcasecmp(at, "iB") != 0))
        return false;
    const int64_t scale = INT64_C(1) << (10 * (unit - units + 1));
    return !__builtin_mul_overflow(*size, scale, size) &&
           !__builtin_add_overflow(*size, (int64_t)(fraction * (double)scale), size);
}

/* Matches the text up to a colon, and returns the name's index or -1. */
static int32_t read_name(const char *text, const char *const *names, size_t count)
{
    const size_t length = strcspn(text, ":");
    for (size_t k = 0; k < count; k++)
        if (strlen(names[k]) == length && strncmp(text, names[k], length) == 0)
            return (int32_t)k;
    return -1;
}

static bool read_device(const char *text, size_t length, wf_device_name *name)
{
    char word[32] = "";
    if (length >= sizeof word)
        return false;
    memcpy(word, text, length);
    const int32_t kind = read_name(word, kind_names, WF_COUNT(kind_names));
    const char *const colon = strchr(word, ':');
    const bool numbered = kind == WF_CUDA || kind == WF_HIP || kind == WF_SIM;
    int64_t ordinal = WF_OWN_ORDINAL;
    if (kind < 0 || (colon && !(numbered && read_count(colon + 1, &ordinal))) ||
        ordinal > INT32_MAX)
        return false;
    *name = (wf_device_name){(wf_device_kind)kind, (int32_t)ordinal};
    return true;
}

weft_status wf_device_names_parse(const char *text, wf_device_names *names)
{
    names->count = 0;
    for (const char *at = text;; at++) {
        const size_t length = strcspn(at, "+");
        if (names->count == WF_MOST_CHOICES)
            return wf_invalid("'%s' names more than %d devices", text, WF_MOST_CHOICES);
        if (!read_device(at, length, &names->of[names->count++]))
            return wf_invalid("'%s' is no device: use cpu, openmp, serial, cuda[:N], hip[:N], "
                              "sim[:N], gpu, auto or any, or several joined by '+'",
                              text);
        at += length;
        if (!*at)
            return WEFT_OK;
    }
}

static weft_status read_fault(const char *text, wf_fault *fault)
{
    static const char *const names[] = {"off", "alloc", "copy", "launch", "device"};
    const int32_t kind = read_name(text, names, WF_COUNT(names));
    const char *const colon = strchr(text, ':');
    int64_t nth = 0;
    if (kind < 0 || (kind == WF_FAULT_NONE) != !colon ||
        (colon && (!read_count(colon + 1, &nth) || nth < 1)))
        return wf_invalid("'%s' is not off, alloc:N, copy:N, launch:N or device:N, with N from 1",
                          text);
    *fault = (wf_fault){(wf_fault_kind)kind, nth};
    return WEFT_OK;
}

static weft_status read_value(const option *about, const char *text, void *field)
{
    int64_t number = 0;
    switch (about->form) {
    case DEVICE:
        return wf_device_names_parse(text, field);
    case FAULT:
        return read_fault(text, field);
    case PATH:
        if (!*text)
            return wf_invalid("the value is empty: give a path, or off");
        *(const char **)field = strcmp(text, "off") == 0 ? NULL : text;
        return WEFT_OK;
    case SIZE:
        if (!read_size(text, &number))
            return wf_invalid("'%s' is not a size such as 4096, 64M or 1.5G", text);
        break;
    case SECONDS:
        if (!read_seconds(text, about->most, &number))
            return wf_invalid("'%s' is not a number of seconds such as 10 or 0.5, or 0 for off",
                              text);
        break;
    default:
        if (!read_count(text, &number) || number < about->least || number > about->most)
            return wf_invalid("'%s' is not a whole number from %" PRId64 " to %" PRId64, text,
                              about->least, about->most);
    }
    if (about->form == FLAG)
        *(bool *)field = number != 0;
    else
        *(int64_t *)field = number;
    return WEFT_OK;
}

static int32_t find(const char *name)
{
    for (int32_t k = 0; k < WF_OPTION_COUNT; k++)
        if (strcmp(name, table[k].name) == 0)
            return k;
    wf_say("unknown option '%s'; the options are", name);
    for (int32_t k = 0; k < WF_OPTION_COUNT; k++)
        wf_say("%s%s %s", wf_message(), k ? "," : "", table[k].name);
    return -1;
}

weft_status wf_options_set(wf_options *options, const char *name, const char *value)
{
    const int32_t k = find(name);
    if (k < 0)
        return WEFT_ERR_INVALID;
    if (!value)
        return wf_invalid("option %s has no value: write %s=...", name, name);
    char *const copy = strdup(value);
    if (!copy)
        return wf_no_memory();
    const weft_status status = read_value(&table[k], copy, (char *)options + table[k].offset);
    if (status != WEFT_OK) {
        free(copy);
        return wf_fail(status, "option %s: %s%s", name, wf_message(),
                       strchr(value, '=') ? "; put a comma between options" : "");
    }
    free(options->text[k]);
    options->text[k] = copy;
    return WEFT_OK;
}

const char *wf_options_get(const wf_options *options, const char *name)
{
    const int32_t k = find(name);
    return k < 0 ? NULL : options->text[k];
}

static char *trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (size_t end = strlen(text); end && isspace((unsigned char)text[end - 1]); end--)
        text[end - 1] = '\0';
    return text;
}

static weft_status read_pairs(wf_options *options, char *rest)
{
    while (rest) {
        char *value = trim(strsep(&rest, ","));
        if (!*value)
            continue;
        const char *const name = trim(strsep(&value, "="));
        WF_TRY(wf_options_set(options, name, value ? trim(value) : NULL));
    }
    return WEFT_OK;
}

static weft_status default_cache(wf_options *options)
{
    const char *const xdg = secure_getenv("XDG_CACHE_HOME");
    const char *const home = secure_getenv("HOME");
    wf_text path = {0};
    if (xdg && *xdg == '/')
        wf_text_format(&path, "%s/weft", xdg);
    else if (home && *home == '/')
        wf_text_format(&path, "%s/.cache/weft", home);
    else
        wf_text_add(&path, "off");
    const weft_status status =
        path.failed ? wf_no_memory() : wf_options_set(options, "cache", path.data);
    wf_text_free(&path);
    return status;
}

/* The variable is a list, with a number for each level of nesting. It is not Weft's, so one that is
 * malformed is no error. */
static weft_status threads_from_openmp(wf_options *options)
{
    const char *const variable = secure_getenv("OMP_NUM_THREADS");
    char *const list = strdup(variable ? variable : "");
    if (!list)
        return wf_no_memory();
    int64_t first = 0;
    bool is_sound = true;
    for (char *rest = list; rest && is_sound;) {
        int64_t number = 0;
        is_sound = read_count(trim(strsep(&rest, ",")), &number) && number > 0;
        first = first ? first : number;
    }
    free(list);
    char text[32];
    (void)snprintf(text, sizeof text, "%" PRId64, wf_min(first, WF_MAX_THREADS));
    return is_sound ? wf_options_set(options, "threads", text) : WEFT_OK;
}

weft_status wf_options_read(wf_options *options, const char *string, const wf_arguments *arguments)
{
    *options = (wf_options){0};
    char *const pairs = strdup(string ? string : "");
    weft_status status = pairs ? read_pairs(options, pairs) : wf_no_memory();
    free(pairs);
    if (status == WEFT_OK)
        status = wf_arguments_read(*arguments, options);

    for (int32_t k = 0; k < WF_OPTION_COUNT && status == WEFT_OK; k++) {
        const char *const variable = secure_getenv(table[k].variable);
        if (options->text[k])
            continue;
        if (variable && *variable) {
            status = wf_options_set(options, table[k].name, variable);
            if (status != WEFT_OK)
                wf_say("%s (from %s)", wf_message(), table[k].variable);
        } else if (table[k].initial) {
            status = wf_options_set(options, table[k].name, table[k].initial);
        }
    }
    if (status == WEFT_OK && !options->threads)
        status = threads_from_openmp(options);
    if (status == WEFT_OK && !wf_options_get(options, "cache"))
        status = default_cache(options);
    return status;
}

void wf_options_free(wf_options *options)
{
    for (int32_t k = 0; k < WF_OPTION_COUNT; k++)
        free(options->text[k]);
}
