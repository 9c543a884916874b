#include "util/options.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "util/arguments.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/quantity.h"
#include "util/switch.h"

typedef enum { COUNT, SIZE, SECONDS, SWITCH, SWITCH_OR_AUTO, DEVICE, FAULT, PATH } value_form;

typedef struct {
    const char *name, *variable, *initial;
    value_form form;
    size_t offset;
    int64_t least, most; /* `least` is WF_AUTOMATIC if the option takes `auto` */
} option;

#define AT(field) offsetof(wf_options, field)
static const option table[WF_OPTION_COUNT] = {
    {"threads", "WEFT_THREADS", NULL, COUNT, AT(threads), 1, WF_MAX_THREADS},
    {"bind", "WEFT_BIND", "1", SWITCH, AT(bind), 0, 1},
    {"device", "WEFT_DEVICE", "auto", DEVICE, AT(device), 0, 0},
    {"device_memory", "WEFT_DEVICE_MEMORY", "0", SIZE, AT(device_memory), 0, INT64_MAX},
    {"tape_memory", "WEFT_TAPE_MEMORY", "0", SIZE, AT(tape_memory), 0, INT64_MAX},
    {"split", "WEFT_SPLIT", "1", SWITCH, AT(split), 0, 1},
    {"chunk", "WEFT_CHUNK", "0", SIZE, AT(chunk), 0, INT64_MAX},
    {"fuse", "WEFT_FUSE", "1", SWITCH, AT(fuse), 0, 1},
    {"cache_block", "WEFT_CACHE_BLOCK", "0", SIZE, AT(cache_block), 0, INT64_MAX},
    {"pin", "WEFT_PIN", "auto", SWITCH_OR_AUTO, AT(pin), WF_AUTOMATIC, 1},
    {"sim", "WEFT_SIM", "0", COUNT, AT(sim), 0, WF_MAX_ORDINAL},
    {"sim_bandwidth", "WEFT_SIM_BANDWIDTH", "0", SIZE, AT(sim_bandwidth), 0, INT64_MAX},
    {"sim_memory", "WEFT_SIM_MEMORY", "0", SIZE, AT(sim_memory), 0, INT64_MAX},
    {"sim_fault", "WEFT_SIM_FAULT", "off", FAULT, AT(sim_fault), 0, 0},
    {"trace", "WEFT_TRACE", "off", PATH, AT(trace), 0, 0},
    {"roofline", "WEFT_ROOFLINE", "auto", SWITCH_OR_AUTO, AT(roofline), WF_AUTOMATIC, 1},
    {"cache", "WEFT_CACHE", "on", PATH, AT(cache.folder), 0, 0},
    {"cache_size", "WEFT_CACHE_SIZE", "256M", SIZE, AT(cache.limit), 0, INT64_MAX},
    {"sources", "WEFT_SOURCES", "off", PATH, AT(sources), 0, 0},
    {"cc", "WEFT_CC", "cc", PATH, AT(cc), 0, 0},
    {"check", "WEFT_CHECK", "0", SWITCH, AT(check), 0, 1},
    {"stall", "WEFT_STALL", "auto", SECONDS, AT(stall), WF_AUTOMATIC, INT32_MAX},
    {"exit_wait", "WEFT_EXIT_WAIT", "30s", SECONDS, AT(exit_wait), 0, INT32_MAX},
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

static char *trim(char *text)
{
    text += strspn(text, WF_BLANKS);
    for (size_t end = strlen(text); end && strchr(WF_BLANKS, text[end - 1]); end--)
        text[end - 1] = '\0';
    return text;
}

/* Looks up the text before the first colon among the names. Returns its index, or -1. */
static int32_t read_name(const char *text, const char *const *names, size_t count)
{
    const size_t length = strcspn(text, ":");
    for (size_t k = 0; k < count; k++)
        if (strlen(names[k]) == length && strncasecmp(text, names[k], length) == 0)
            return (int32_t)k;
    return -1;
}

static bool read_device(const char *text, size_t length, wf_device_name *name)
{
    char copy[64] = "";
    if (length >= sizeof copy)
        return false;
    const char *const word = trim(memcpy(copy, text, length));
    const int32_t kind = read_name(word, kind_names, WF_COUNT(kind_names));
    const char *const colon = strchr(word, ':');
    const bool numbered = kind == WF_CUDA || kind == WF_HIP || kind == WF_SIM;
    int64_t ordinal = WF_OWN_ORDINAL;
    if (kind < 0 || (colon && !(numbered && wf_count_parse(colon + 1, &ordinal))) ||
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
        if (names->count == WF_MAX_CHOICES)
            return wf_invalid("'%s' names more than %d devices", text, WF_MAX_CHOICES);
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
        (colon && (!wf_count_parse(colon + 1, &nth) || nth < 1)))
        return wf_invalid("'%s' is not off, alloc:N, copy:N, launch:N or device:N, with N from 1",
                          text);
    *fault = (wf_fault){(wf_fault_kind)kind, nth};
    return WEFT_OK;
}

static weft_status read_value(const option *about, const char *text, void *field)
{
    int64_t number = WF_AUTOMATIC;
    if (about->least == WF_AUTOMATIC && strcmp(text, "auto") == 0) {
        *(int64_t *)field = number;
        return WEFT_OK;
    }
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
        if (!wf_size_parse(text, &number))
            return wf_invalid("'%s' is not a size such as 4096, 64M or 1.5G", text);
        break;
    case SECONDS:
        if (!wf_time_parse(text, &number) || number / WF_SECOND > about->most)
            return wf_invalid("'%s' is not a number of seconds, a time such as 500ms, 10s or 2min, "
                              "or off",
                              text);
        break;
    case SWITCH:
    case SWITCH_OR_AUTO:
        if (!wf_count_parse(text, &number) || number > 1)
            return wf_invalid("'%s' is not %s", text,
                              about->form == SWITCH ? "on or off" : "on, off or auto");
        break;
    case COUNT:
        if (!wf_count_parse(text, &number) || number < about->least || number > about->most)
            return wf_invalid("'%s' is not a whole number from %" PRId64 " to %" PRId64, text,
                              about->least, about->most);
    }
    if (about->form == SWITCH)
        *(bool *)field = number != 0;
    else
        *(int64_t *)field = number;
    return WEFT_OK;
}

/* The result is from malloc, or is NULL if there is no memory. */
static char *default_cache(void)
{
    const char *const xdg = secure_getenv("XDG_CACHE_HOME");
    const char *const home = secure_getenv("HOME");
    char *path = NULL;
    if (xdg && *xdg == '/')
        return asprintf(&path, "%s/weft", xdg) < 0 ? NULL : path;
    if (home && *home == '/')
        return asprintf(&path, "%s/.cache/weft", home) < 0 ? NULL : path;
    return strdup("off");
}

/* Replaces each synonym of "on", "off" and "auto" by the one spelling that read_value knows. So the
 * value `false` is never taken for the name of a file. The result is from malloc, or is NULL if
 * there is no memory. */
static char *normal_spelling(const option *about, const char *value)
{
    bool is_on = false;
    const bool is_switch = wf_switch_parse(value, &is_on);
    const bool takes_on = about->form == SWITCH || about->form == SWITCH_OR_AUTO;
    char *text = NULL;
    if (is_switch && !is_on && (about->form == PATH || about->form == FAULT))
        text = strdup("off");
    else if (is_switch && about->offset == AT(cache.folder))
        text = default_cache();
    else if (is_switch && about->offset == AT(cc))
        text = strdup("cc");
    else if (is_switch && about->form == PATH)
        text = strdup(about->offset == AT(trace) ? "weft-trace.json" : "weft-sources");
    else if (is_switch && (takes_on || about->offset == AT(sim)))
        text = strdup(is_on ? "1" : "0");
    else if (is_switch && !is_on && about->form != DEVICE && about->least <= 0)
        text = strdup("0");
    else if (about->least == WF_AUTOMATIC && wf_is_word(value, "auto"))
        text = strdup("auto");
    else
        text = strdup(value + strspn(value, WF_BLANKS));
    return text ? trim(text) : NULL;
}

/* A name may have any letter case, and dashes in place of underscores. */
static bool is_named(const option *about, const char *name)
{
    char copy[64] = "";
    if (strlen(name) >= sizeof copy)
        return false;
    for (size_t k = 0; name[k]; k++)
        copy[k] = (char)(name[k] == '-' ? '_' : name[k]);
    return wf_is_word(copy, about->name);
}

static int32_t find(const char *name)
{
    for (int32_t k = 0; k < WF_OPTION_COUNT; k++)
        if (is_named(&table[k], name))
            return k;
    wf_set_message("unknown option '%s'; the options are", name);
    for (int32_t k = 0; k < WF_OPTION_COUNT; k++)
        wf_set_message("%s%s %s", wf_message(), k ? "," : "", table[k].name);
    return -1;
}

weft_status wf_options_set(wf_options *options, const char *name, const char *value)
{
    const int32_t k = find(name);
    if (k < 0)
        return WEFT_ERR_INVALID;
    const option *const about = &table[k];
    if (!value)
        return wf_invalid("option %s has no value: write %s=...", about->name, about->name);
    char *const text = normal_spelling(about, value);
    if (!text)
        return wf_no_memory();
    const weft_status status = read_value(about, text, (char *)options + about->offset);
    if (status != WEFT_OK) {
        free(text);
        return wf_fail(status, "option %s: %s%s", about->name, wf_message(),
                       strchr(value, '=') ? "; put a comma between options" : "");
    }
    free(options->text[k]);
    options->text[k] = text;
    return WEFT_OK;
}

const char *wf_options_get(const wf_options *options, const char *name)
{
    const int32_t k = find(name);
    return k < 0 ? NULL : options->text[k];
}

bool wf_is_trace_of_environment(const char *path)
{
    const option *const about = &table[find("trace")];
    const char *const variable = secure_getenv(about->variable);
    char *const text = variable ? normal_spelling(about, variable) : NULL;
    const bool is_same = text && strcmp(text, path) == 0;
    free(text);
    return is_same;
}

static weft_status read_pairs(wf_options *options, char *rest)
{
    while (rest) {
        char *value = trim(strsep(&rest, ","));
        if (!*value)
            continue;
        const char *const name = trim(strsep(&value, "="));
        WF_TRY(wf_options_set(options, name, value));
    }
    return WEFT_OK;
}

/* OMP_NUM_THREADS is a list, with a number for each level of nesting. The variable does not belong
 * to Weft, so a malformed value is ignored. */
static weft_status threads_from_openmp(wf_options *options)
{
    const char *const variable = secure_getenv("OMP_NUM_THREADS");
    char *const list = strdup(variable ? variable : "");
    if (!list)
        return wf_no_memory();
    int64_t first = 0;
    bool is_valid = true;
    for (char *rest = list; rest && is_valid;) {
        int64_t number = 0;
        is_valid = wf_count_parse(trim(strsep(&rest, ",")), &number) && number > 0;
        first = first ? first : number;
    }
    free(list);
    char text[32];
    (void)snprintf(text, sizeof text, "%" PRId64, wf_min(first, WF_MAX_THREADS));
    return is_valid ? wf_options_set(options, "threads", text) : WEFT_OK;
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
        if (variable && !wf_is_word(variable, "")) {
            status = wf_options_set(options, table[k].name, variable);
            if (status != WEFT_OK)
                wf_set_message("%s (from %s)", wf_message(), table[k].variable);
        } else if (table[k].initial) {
            status = wf_options_set(options, table[k].name, table[k].initial);
        }
    }
    if (status == WEFT_OK && !options->threads)
        status = threads_from_openmp(options);
    return status;
}

void wf_options_free(wf_options *options)
{
    for (int32_t k = 0; k < WF_OPTION_COUNT; k++)
        free(options->text[k]);
}
