#include "reference.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct plane {
    int32_t *values;
    int32_t width, height;
} plane;

void *allocate(int64_t bytes)
{
    void *memory = calloc((size_t)bytes, 1);
    if (!memory) {
        perror("calloc");
        exit(EXIT_FAILURE);
    }
    return memory;
}

static int32_t at(const plane *from, int32_t x, int32_t y)
{
    x = x < 0 ? 0 : x >= from->width ? from->width - 1 : x;
    y = y < 0 ? 0 : y >= from->height ? from->height - 1 : y;
    return from->values[(int64_t)y * from->width + x];
}

static int32_t blurred_at(const plane *grey, int32_t x, int32_t y)
{
    static const int32_t weight[5] = {1, 4, 6, 4, 1};
    int32_t sum = 0;
    for (int32_t dy = -2; dy <= 2; dy++)
        for (int32_t dx = -2; dx <= 2; dx++)
            sum += weight[dy + 2] * weight[dx + 2] * at(grey, x + dx, y + dy);
    return (sum + 128) >> 8;
}

static int32_t slope_at(const plane *blurred, int32_t x, int32_t y)
{
    int32_t gx = 0, gy = 0;
    for (int32_t dy = -1; dy <= 1; dy++) {
        for (int32_t dx = -1; dx <= 1; dx++) {
            gx += dx * (2 - abs(dy)) * at(blurred, x + dx, y + dy);
            gy += dy * (2 - abs(dx)) * at(blurred, x + dx, y + dy);
        }
    }
    return abs(gx) + abs(gy);
}

static void apply(plane *image, int32_t (*filter)(const plane *, int32_t, int32_t))
{
    int32_t *values = allocate((int64_t)sizeof *values * image->width * image->height);
    for (int32_t y = 0; y < image->height; y++)
        for (int32_t x = 0; x < image->width; x++)
            values[(int64_t)y * image->width + x] = filter(image, x, y);
    free(image->values);
    image->values = values;
}

edge_result reference_edges(const uint8_t *rgb, int32_t width, int32_t height)
{
    const int64_t pixels = (int64_t)width * height;
    plane image = {allocate((int64_t)sizeof(int32_t) * pixels), width, height};
    edge_result result = {0, 0, allocate(pixels)};

    for (int64_t k = 0; k < pixels; k++)
        image.values[k] = (77 * rgb[3 * k] + 150 * rgb[3 * k + 1] + 29 * rgb[3 * k + 2] + 128) >> 8;
    apply(&image, blurred_at);
    apply(&image, slope_at);
    for (int64_t k = 0; k < pixels; k++)
        if (image.values[k] > result.peak)
            result.peak = image.values[k];
    for (int64_t k = 0; k < pixels; k++) {
        if (4 * image.values[k] > result.peak) {
            result.mask[k] = 255;
            result.count++;
        }
    }
    free(image.values);
    return result;
}
