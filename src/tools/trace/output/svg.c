/* A timeline for print. Bars narrower than a point are merged with their neighbours, so the
 * file's size depends on the picture's size and not on the run's. */
#include <math.h>
#include <string.h>

#include "tools/trace/output/output.h"

enum { MARGIN = 12, ROW = 22, BAR = 16, AXIS = 24, KEY = 18, NAME = 24, MAX_MESSAGES = 2000 };
#define LETTER 6.4
#define NARROWEST 0.6

/* Okabe and Ito's colours, which stay apart for readers who are colour-blind. Copies take the
 * first two, and the longest kernels the others. */
static const char *const colours[] = {"#E69F00", "#CC79A7", "#0072B2", "#009E73", "#56B4E9",
                                      "#D55E00", "#F0E442", "#9A9A9A", "#D9D9D9"};
enum { UP, DOWN, FIRST_KERNEL, OTHER = WF_COUNT(colours) - 2, WAITING };

typedef struct {
    FILE *out;
    const wf_run *run;
    double left, right;
    double *row_y; /* 0 for a row that is left out */
    const char *keys[WF_COUNT(colours)];
    bool is_used[WF_COUNT(colours)];
    struct {
        double from, to, y;
        size_t colour;
    } open; /* a bar that may yet grow */
} picture;

static double x_of(const picture *self, double time)
{
    const double part = wf_ratio(time, self->run->makespan);
    return self->left + (self->right - self->left) * fmin(fmax(part, 0), 1);
}

static bool is_within(const picture *self, double start, double end)
{
    return end >= 0 && start <= self->run->makespan;
}

static void put_text(const picture *self, double x, double y, const char *more, const char *visible)
{
    (void)fprintf(self->out, "<text x=\"%.1f\" y=\"%.1f\"%s>", x, y, more);
    wf_put_xml(self->out, visible);
    (void)fputs("</text>\n", self->out);
}

static void close_bar(picture *self)
{
    const double width = self->open.to - self->open.from;
    if (self->open.y > 0)
        (void)fprintf(
            self->out, "<rect x=\"%.2f\" y=\"%.0f\" width=\"%.2f\" height=\"%d\" fill=\"%s\"/>\n",
            self->open.from, self->open.y, width > 3 ? width - 0.5 : fmax(width, NARROWEST), BAR,
            colours[self->open.colour]);
    self->open.y = 0;
}

static void put_bar(picture *self, double y, double start, double end, size_t colour,
                    const char *name)
{
    if (!is_within(self, start, end))
        return;
    const double from = x_of(self, start), to = x_of(self, end);
    const bool is_narrow = to - from < NARROWEST;
    self->is_used[colour] = true;
    if (is_narrow && self->open.y == y && from < self->open.to + NARROWEST &&
        (self->open.colour == colour || to < self->open.from + NARROWEST)) {
        self->open.to = fmax(self->open.to, to);
        return;
    }
    close_bar(self);
    self->open.from = from;
    self->open.to = to;
    self->open.y = y;
    self->open.colour = colour;
    if (is_narrow)
        return;
    close_bar(self);
    const wf_words label = wf_visible(name, NAME);
    const bool is_dark =
        colour == FIRST_KERNEL || colour == FIRST_KERNEL + 1 || colour == FIRST_KERNEL + 3;
    if (LETTER * (double)wf_width(label.text) + 6 < to - from)
        put_text(self, from + 3, y + BAR - 4, is_dark ? " fill=\"#fff\"" : "", label.text);
}

static size_t colour_of(const picture *self, const wf_operation *operation)
{
    const wf_run *const run = self->run;
    if (operation->kind == WF_TRANSFER && operation->copy != WF_NONE)
        return strcmp(wf_name(run, run->copies.at[operation->copy].to), "cpu") ? UP : DOWN;
    for (size_t k = FIRST_KERNEL; k < OTHER && wf_computes(operation); k++)
        if (self->keys[k] == wf_name(run, operation->name))
            return k;
    return OTHER;
}

static void put_row(picture *self, const wf_row *row, double y)
{
    const wf_run *const run = self->run;
    put_text(self, self->left - 8, y + BAR - 4, " text-anchor=\"end\"",
             wf_row_words(run, row).text);
    for (uint32_t k = row->first_span; k < row->first_span + row->span_count; k++) {
        const wf_operation *const operation = &run->operations.at[run->spans.at[k].operation];
        put_bar(self, y, run->spans.at[k].start, run->spans.at[k].end, colour_of(self, operation),
                wf_name(run, operation->name));
    }
    for (uint32_t k = row->first_activity; k < row->first_activity + row->activity_count; k++) {
        const wf_activity *const activity = &run->activities.at[k];
        if (activity->kind != WF_ACCESS)
            put_bar(self, y, activity->start, activity->end,
                    activity->kind <= WF_STALL ? WAITING : OTHER,
                    activity->kind == WF_COMPILE    ? "compile"
                    : activity->kind == WF_ALLOCATE ? "allocate"
                                                    : wf_name(run, activity->name));
    }
    close_bar(self);
}

static void put_axis(const picture *self, double bottom)
{
    static const char *const units[] = {"ns", WF_MICROSECONDS, "ms", "s"};
    const double length = fmax(self->run->makespan, 1);
    const double rough = length / fmax((self->right - self->left) / 90, 1),
                 power = pow(10, floor(log10(rough)));
    const double step = power * (rough > 5 * power   ? 10
                                 : rough > 2 * power ? 5
                                 : rough > power     ? 2
                                                     : 1);
    const size_t unit = (size_t)fmin(floor(log10(length) / 3), 3);
    for (int32_t k = 0; k * step <= length; k++) {
        const double x = self->left + (self->right - self->left) * k * step / length;
        char label[64];
        (void)snprintf(label, sizeof label, "%g %s", k * step / pow(1000, (double)unit),
                       units[unit]);
        (void)fprintf(self->out, "<path d=\"M%.1f %dV%.0f\" stroke=\"#ddd\"/>\n", x, MARGIN,
                      bottom + 3);
        put_text(self, x, bottom + 15, " text-anchor=\"middle\" fill=\"#555\"", k ? label : "0");
    }
}

static void put_messages(const picture *self)
{
    const wf_run *const run = self->run;
    for (uint32_t k = 0; k < run->messages.count; k += 1 + run->messages.count / MAX_MESSAGES) {
        const wf_message *const message = &run->messages.at[k];
        const double from = self->row_y[message->sent.row], to = self->row_y[message->received.row];
        if (from > 0 && to > 0)
            (void)fprintf(self->out,
                          "<path class=\"message\" d=\"M%.1f %.0fL%.1f %.0f\" stroke=\"#222\" "
                          "stroke-width=\"0.7\" marker-end=\"url(#arrow)\"/>\n",
                          x_of(self, message->sent.time), from + BAR / 2.0,
                          x_of(self, message->received.time), to + BAR / 2.0);
    }
}

/* Draws the legend, and returns its height. If `out` is NULL, it only measures. */
static double put_key(const picture *self, double top)
{
    double x = self->left, y = top;
    for (size_t k = 0; k < WF_COUNT(colours); k++) {
        if (!self->is_used[k])
            continue;
        const wf_words label = wf_visible(self->keys[k], NAME);
        const double width = 15 + LETTER * (double)wf_width(label.text);
        if (x > self->left && x + width > self->right) {
            x = self->left;
            y += KEY;
        }
        if (self->out) {
            (void)fprintf(self->out,
                          "<rect x=\"%.0f\" y=\"%.0f\" width=\"10\" height=\"10\" fill=\"%s\"/>\n",
                          x, y + 2, colours[k]);
            put_text(self, x + 15, y + 11, "", label.text);
        }
        x += width + 14;
    }
    return y + KEY - top;
}

static int compare_names(const void *first, const void *second)
{
    return strcmp(*(const char *const *)first, *(const char *const *)second);
}

/* Chooses the rows and the colours, and returns where the rows end. */
static double lay_out(picture *self, const wf_analysis *analysis)
{
    const wf_run *const run = self->run;
    size_t next = FIRST_KERNEL;
    WF_EACH (const wf_group_total, group, analysis->groups)
        if (next < OTHER && wf_group_computes(run, group) &&
            colour_of(self, &run->operations.at[group->longest]) == OTHER)
            self->keys[next++] = wf_name(run, group->name);
    /* Sorting by name gives a kernel the same colour in every picture of one program. */
    qsort(&self->keys[FIRST_KERNEL], next - FIRST_KERNEL, sizeof *self->keys, compare_names);
    WF_EACH (const wf_run_span, span, run->spans) {
        const bool is_held = run->rows.at[span->row].role == WF_HELD_ROW;
        if (is_held && analysis->row_busy[span->row] < run->makespan / self->right)
            continue; /* less than a point in all */
        self->row_y[span->row] = 1;
        self->is_used[colour_of(self, &run->operations.at[span->operation])] = true;
    }
    WF_EACH (const wf_activity, activity, run->activities) {
        if (activity->kind == WF_ACCESS || !is_within(self, activity->start, activity->end))
            continue;
        self->row_y[activity->row] = 1;
        self->is_used[activity->kind <= WF_STALL ? WAITING : OTHER] = true;
    }
    WF_EACH (const wf_message, message, run->messages)
        self->row_y[message->sent.row] = self->row_y[message->received.row] = 1;
    double y = MARGIN + 3;
    WF_EACH (const uint32_t, index, run->shown_rows) {
        if (self->row_y[*index] <= 0)
            continue;
        self->row_y[*index] = y;
        y += ROW;
        self->left = fmax(
            self->left,
            MARGIN + 8 + LETTER * (double)wf_width(wf_row_words(run, &run->rows.at[*index]).text));
    }
    self->left = fmin(self->left, self->right / 2);
    return y;
}

void wf_write_svg(FILE *out, const wf_analysis *analysis, double width)
{
    const wf_run *const run = analysis->run;
    picture self = {.run = run,
                    .left = MARGIN,
                    .right = width - 2 * MARGIN,
                    .row_y = wf_zeroed(run->rows.count, sizeof(double)),
                    .keys = {[UP] = "copy to a device",
                             [DOWN] = "copy to the host",
                             [OTHER] = "other",
                             [WAITING] = "waiting"}};
    const double bottom = lay_out(&self, analysis);
    const double height = bottom + AXIS + put_key(&self, 0) + MARGIN / 2.0;
    self.out = out;
    (void)fprintf(out,
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%.0f\" height=\"%.0f\" "
                  "viewBox=\"0 0 %.0f %.0f\" font-family=\"Helvetica, Arial, sans-serif\" "
                  "font-size=\"11\" fill=\"#111\">\n"
                  "<defs><marker id=\"arrow\" viewBox=\"0 0 8 8\" refX=\"8\" refY=\"4\" "
                  "markerWidth=\"8\" markerHeight=\"8\" orient=\"auto\"><path d=\"M0 1L8 4L0 7z\"/>"
                  "</marker></defs>\n<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
                  width, height, width, height);
    put_axis(&self, bottom);
    WF_EACH (const uint32_t, index, run->shown_rows)
        if (self.row_y[*index] > 0)
            put_row(&self, &run->rows.at[*index], self.row_y[*index]);
    put_messages(&self);
    put_key(&self, bottom + AXIS);
    (void)fputs("</svg>\n", out);
    free(self.row_y);
}
