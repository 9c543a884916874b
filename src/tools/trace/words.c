#include "tools/trace/words.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "util/utf8.h"

enum { WIDEST = 80, WIDTH_IN_A_SENTENCE = 48, TIME_COLUMN = 9 };

WF_PRINTF(1, 2) static wf_words format_words(const char *format, ...)
{
    wf_words words;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(words.text, sizeof words.text, format, arguments);
    va_end(arguments);
    return words;
}

/* Formats three significant digits, in the smallest unit that needs no more. */
static wf_words scaled(double value, double step, const char *const *units, size_t unit_count)
{
    size_t unit = 0;
    for (; fabs(value) >= 999.5 && unit + 1 < unit_count; unit++)
        value /= step;
    const int decimals = !unit || fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;
    return format_words("%.*f %s", decimals, value, units[unit]);
}

static const char *const time_units[] = {"ns", WF_MICROSECONDS, "ms", "s"};

wf_words wf_time_words(double nanoseconds)
{
    return scaled(nanoseconds, 1000, time_units, WF_COUNT(time_units));
}

wf_words wf_time_column(double nanoseconds)
{
    return wf_aligned(wf_time_words(nanoseconds).text, TIME_COLUMN);
}

/* The last digit is worth at most a hundredth of the interval, so its length can be read off. */
wf_words wf_interval_words(double start, double end)
{
    const double unit = fmin(floor(log10(fmax(end, 1)) / 3), 3), scale = pow(1000, unit);
    const int decimals = (int)fmax(ceil(3 * unit - log10(fmax((end - start) / 100, 1)) - 1e-9), 0);
    return format_words("from %.*f to %.*f %s", decimals, start / scale, decimals, end / scale,
                        time_units[(size_t)unit]);
}

wf_words wf_size_words(double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    return scaled(bytes, 1024, units, WF_COUNT(units));
}

wf_words wf_rate_words(double bytes, double nanoseconds)
{
    static const char *const units[] = {"B/s", "kB/s", "MB/s", "GB/s", "TB/s"};
    return bytes > 0 && nanoseconds > 0
               ? scaled(1e9 * bytes / nanoseconds, 1000, units, WF_COUNT(units))
               : format_words("-");
}

wf_words wf_count_words(double count)
{
    const wf_words digits = format_words("%.0f", fmin(count, 1e30));
    wf_words words = {""};
    for (size_t k = 0, length = strlen(digits.text), size = 0; k < length; k++) {
        if (k && (length - k) % 3 == 0)
            words.text[size++] = ',';
        words.text[size++] = digits.text[k];
    }
    return words;
}

wf_words wf_share_words(double part, double whole)
{
    const double percent = whole > 0 ? 100 * part / whole : 0;
    return percent > 0 && percent < 0.5 ? format_words("<1%%") : format_words("%.0f%%", percent);
}

wf_words wf_counted(double count, const char *one, const char *several)
{
    return format_words("%s %s", wf_count_words(count).text, count == 1 ? one : several);
}

size_t wf_width(const char *text)
{
    size_t width = 0;
    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

/* Escapes characters that are unsafe to show: terminals obey control characters, XML forbids
 * U+FFFE and U+FFFF, and some characters reverse the direction of text. */
static wf_words visible_character(const char *text, size_t length)
{
    const unsigned char *const bytes = (const unsigned char *)text;
    if (!length)
        return format_words("\xef\xbf\xbd");
    uint32_t point = length == 1 ? *bytes : *bytes & (0x7fU >> length);
    for (size_t k = 1; k < length; k++)
        point = point << 6 | (bytes[k] & 0x3fU);
    if (point == '\n' || point == '\t' || point == '\r')
        return format_words("\\%c", point == '\n' ? 'n' : point == '\t' ? 't' : 'r');
    if (point < 0x20 || (point >= 0x7f && point < 0xa0))
        return format_words("\\x%02x", point);
    if ((point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069) ||
        point == 0xfffe || point == 0xffff)
        return format_words("\\u%04x", point);
    return format_words("%.*s", (int)length, text);
}

wf_words wf_visible(const char *name, size_t width)
{
    static const char ellipsis[] = "...";
    wf_words words = {""};
    width = width < WIDEST ? width : WIDEST;
    size_t size = 0, used = 0, cut = 0;
    for (size_t left = strnlen(name, sizeof words.text); left;) {
        const size_t length = wf_utf8_length(name, left);
        const bool is_plain = length == 1 && *name >= ' ' && *name < 0x7f;
        const wf_words shown = is_plain ? (wf_words){{*name}} : visible_character(name, length);
        used += wf_width(shown.text);
        if (used > width) {
            memcpy(words.text + cut, ellipsis, sizeof ellipsis);
            break;
        }
        memcpy(words.text + size, shown.text, strlen(shown.text));
        size += strlen(shown.text);
        cut = used + strlen(ellipsis) <= width ? size : cut;
        name += length ? length : 1;
        left -= length ? length : 1;
    }
    return words;
}

wf_words wf_padded(const char *name, size_t width)
{
    const wf_words words = wf_visible(name, width);
    const size_t used = wf_width(words.text);
    return format_words("%s%*s", words.text, (int)(width > used ? width - used : 0), "");
}

wf_words wf_aligned(const char *text, size_t width)
{
    const size_t used = wf_width(text);
    return format_words("%*s%s", (int)(width > used ? width - used : 0), "", text);
}

wf_words wf_quoted(const wf_run *run, uint32_t name)
{
    return format_words("'%s'", wf_visible(wf_name(run, name), WIDTH_IN_A_SENTENCE).text);
}

wf_words wf_row_words(const wf_run *run, const wf_row *row)
{
    const wf_words name = wf_visible(wf_name(run, row->name), WIDTH_IN_A_SENTENCE);
    return run->processes.count > 1
               ? format_words("rank %u: %s", run->processes.at[row->process].rank, name.text)
               : name;
}

wf_words wf_link_words(const wf_run *run, const wf_link *link)
{
    static const char *const causes[] = {"read after write",
                                         "write after read",
                                         "write after write",
                                         "copy",
                                         "queue order",
                                         "event",
                                         "memory used again",
                                         "recorded order",
                                         "gate",
                                         "join",
                                         "message"};
    if (link->buffer == WF_NONE)
        return format_words("%s", causes[link->cause]);
    char box[160] = "";
    const wf_bounds bounds = wf_bounds_of(run, WF_NONE, link->box);
    for (size_t k = 0, size = 0; k < bounds.count && size < sizeof box; k += 2)
        size += (size_t)snprintf(box + size, sizeof box - size, "%s%.0f:%.0f%s", k ? ", " : "[",
                                 bounds.at[k], bounds.at[k + 1], k + 2 < bounds.count ? "" : "]");
    return format_words(
        "%s on %s%s", causes[link->cause],
        wf_visible(wf_name(run, run->buffers.at[link->buffer].name), WIDTH_IN_A_SENTENCE).text,
        box);
}

char *wf_formatted(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        wf_out_of_memory();
    return text;
}

void wf_put_json(FILE *out, const char *text)
{
    (void)putc('"', out);
    for (size_t left = strlen(text); left;) {
        const size_t length = wf_utf8_length(text, left);
        if (!length)
            (void)fputs("\\ufffd", out);
        else if (*text == '"' || *text == '\\')
            (void)fprintf(out, "\\%c", *text);
        else if (length == 1 && (*text < ' ' || *text == '<' || *text == 0x7f))
            (void)fprintf(out, "\\u%04x", (unsigned)*text);
        else
            (void)fwrite(text, 1, length, out);
        text += length ? length : 1;
        left -= length ? length : 1;
    }
    (void)putc('"', out);
}

void wf_put_xml(FILE *out, const char *visible)
{
    for (; *visible; visible++) {
        if (strchr("<>&\"'", *visible))
            (void)fprintf(out, "&#%d;", *visible);
        else
            (void)putc(*visible, out);
    }
}

/* Graphviz reads HTML's entities in plain labels too. */
void wf_put_dot(FILE *out, const char *visible)
{
    for (; *visible; visible++) {
        if (*visible == '"' || *visible == '\\')
            (void)putc('\\', out);
        if (*visible == '&')
            (void)fputs("&amp;", out);
        else
            (void)putc(*visible, out);
    }
}
