/* The picture of an optimisation: two fields side by side, and under them the cost in each round.
 */
#ifndef EXAMPLES_CHART_H
#define EXAMPLES_CHART_H

#include <math.h>
#include <string.h>

#include "picture.h"

enum { PANEL = 480, MARGIN = 16, BARS_HEIGHT = 160, CHART_WIDTH = 2 * PANEL + 3 * MARGIN };

/* A field has `rows` x `columns` colours, and is no taller than it is wide. */
typedef struct {
    const colour *left, *right;
    int64_t rows, columns;
    const double *costs;
    int64_t cost_count;
} chart;

/* A share of 0 or less gives `from`, and one of 1 or more gives `to`. */
static inline colour blend(colour from, colour to, double share)
{
    const double t = fmin(fmax(share, 0), 1);
    return (colour){(uint8_t)(from.red + t * (to.red - from.red)),
                    (uint8_t)(from.green + t * (to.green - from.green)),
                    (uint8_t)(from.blue + t * (to.blue - from.blue))};
}

/* Each cost is a bar. The tallest fills the height, and the baseline is zero. */
static inline void draw_costs(colour (*pixels)[CHART_WIDTH], const double *costs, int64_t count)
{
    const colour bar = {40, 90, 160}, ground = {236, 236, 236};
    const int64_t width = CHART_WIDTH - 2 * MARGIN;
    double largest = 0;
    for (int64_t k = 0; k < count; k++)
        largest = fmax(largest, costs[k]);
    for (int64_t x = 0; x < width; x++) {
        const int64_t k = x * count / width;
        const bool is_gap = 4 * count <= width && (x + 1) * count / width != k;
        const double height = is_gap ? 0 : BARS_HEIGHT * costs[k] / largest;
        for (int64_t y = 0; y < BARS_HEIGHT; y++)
            pixels[BARS_HEIGHT - 1 - y][MARGIN + x] = (double)y < height ? bar : ground;
    }
}

static inline bool write_chart(const char *path, const chart *c)
{
    static colour pixels[PANEL + BARS_HEIGHT + 3 * MARGIN][CHART_WIDTH];
    const int64_t height = PANEL * c->rows / c->columns;
    memset(pixels, UINT8_MAX, sizeof pixels);
    for (int64_t y = 0; y < height; y++) {
        for (int64_t x = 0; x < PANEL; x++) {
            const int64_t cell = y * c->rows / height * c->columns + x * c->columns / PANEL;
            pixels[MARGIN + y][MARGIN + x] = c->left[cell];
            pixels[MARGIN + y][2 * MARGIN + PANEL + x] = c->right[cell];
        }
    }
    draw_costs(&pixels[height + 2 * MARGIN], c->costs, c->cost_count);
    return write_picture(path, pixels, CHART_WIDTH, (uint32_t)(height + BARS_HEIGHT + 3 * MARGIN));
}

#endif
