/* Sample pictures for the tests of examples/edges.
 *
 *   samples write DIR      writes a PNG of every kind, and prints the line that edges owes each
 *   samples compare DIR    checks the edge pictures in DIR against the reference
 *   samples claim FILE N   writes a tiny file whose header claims N x N pixels
 *
 * What is expected comes from the samples' values and never from a decoder. libpng's default
 * handler ends the program on an error. */
#include <inttypes.h>
#include <limits.h>
#include <png.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "reference.h"

typedef struct sample {
    const char *kind;
    int colour_type, depth;
    int32_t width, height;
    bool interlaced, transparent;
} sample;

typedef bool sample_action(const sample *picture, const char *path, const edge_result *expected);

static const sample kinds[] = {
    {"grey", PNG_COLOR_TYPE_GRAY, 1, 45, 31, false, false},
    {"grey", PNG_COLOR_TYPE_GRAY, 2, 45, 31, false, false},
    {"grey", PNG_COLOR_TYPE_GRAY, 4, 45, 31, false, false},
    {"grey", PNG_COLOR_TYPE_GRAY, 8, 45, 31, false, false},
    {"grey", PNG_COLOR_TYPE_GRAY, 16, 45, 31, false, false},
    {"grey-keyed", PNG_COLOR_TYPE_GRAY, 2, 45, 31, false, true},
    {"grey-alpha", PNG_COLOR_TYPE_GRAY_ALPHA, 8, 33, 70, false, false},
    {"grey-alpha", PNG_COLOR_TYPE_GRAY_ALPHA, 16, 33, 70, false, false},
    {"palette", PNG_COLOR_TYPE_PALETTE, 1, 67, 29, false, false},
    {"palette", PNG_COLOR_TYPE_PALETTE, 2, 67, 29, false, false},
    {"palette", PNG_COLOR_TYPE_PALETTE, 4, 67, 29, false, false},
    {"palette", PNG_COLOR_TYPE_PALETTE, 8, 67, 29, false, false},
    {"palette-alpha", PNG_COLOR_TYPE_PALETTE, 4, 67, 29, false, true},
    {"rgb", PNG_COLOR_TYPE_RGB, 8, 160, 120, false, false},
    {"rgb", PNG_COLOR_TYPE_RGB, 16, 51, 52, false, false},
    {"rgb-keyed", PNG_COLOR_TYPE_RGB, 8, 51, 52, false, true},
    {"rgba", PNG_COLOR_TYPE_RGB_ALPHA, 8, 51, 52, false, false},
    {"rgba", PNG_COLOR_TYPE_RGB_ALPHA, 16, 51, 52, false, false},
    {"dot", PNG_COLOR_TYPE_RGB, 8, 1, 1, false, false},
    {"tiny", PNG_COLOR_TYPE_RGB, 8, 2, 3, false, false},
    {"column", PNG_COLOR_TYPE_RGB, 8, 1, 300, false, false},
    {"large", PNG_COLOR_TYPE_RGB, 8, 701, 533, false, false},
    {"row", PNG_COLOR_TYPE_GRAY, 1, 1000003, 1, false, false}, /* past libpng's default limit */
};

static uint32_t scramble(uint32_t value)
{
    value = (value ^ value >> 16) * 0x7feb352dU;
    value = (value ^ value >> 15) * 0x846ca68bU;
    return value ^ value >> 16;
}

/* Patches of one colour, so that there are edges, with noise in the low bits. */
static uint32_t value_at(const sample *picture, int32_t x, int32_t y, int channel)
{
    const uint32_t patch = scramble((uint32_t)(x / 9 * 7919 + y / 7 * 4 + channel + 1));
    const uint32_t noise = scramble((uint32_t)x * 31U + scramble((uint32_t)(y * 4 + channel)));
    return (patch ^ noise >> 4) >> (32 - picture->depth);
}

static png_color palette_entry(uint32_t index)
{
    const uint32_t bits = scramble(index + 1);
    return (png_color){(png_byte)bits, (png_byte)(bits >> 8), (png_byte)(bits >> 16)};
}

static uint8_t to_8_bits(const sample *picture, uint32_t value)
{
    return (uint8_t)(picture->depth == 16 ? value >> 8
                                          : value * 255 / ((1U << picture->depth) - 1));
}

static edge_result expected_edges(const sample *picture)
{
    uint8_t *rgb = allocate((int64_t)picture->width * picture->height * 3), *next = rgb;
    const bool coloured = picture->colour_type & PNG_COLOR_MASK_COLOR;
    for (int32_t y = 0; y < picture->height; y++) {
        for (int32_t x = 0; x < picture->width; x++) {
            if (picture->colour_type == PNG_COLOR_TYPE_PALETTE) {
                const png_color colour = palette_entry(value_at(picture, x, y, 0));
                *next++ = colour.red;
                *next++ = colour.green;
                *next++ = colour.blue;
            } else {
                for (int channel = 0; channel < 3; channel++)
                    *next++ = to_8_bits(picture, value_at(picture, x, y, coloured ? channel : 0));
            }
        }
    }
    const edge_result result = reference_edges(rgb, picture->width, picture->height);
    free(rgb);
    return result;
}

static FILE *open_or_exit(const char *path, const char *mode)
{
    FILE *file = fopen(path, mode);
    if (!file) {
        perror(path);
        exit(EXIT_FAILURE);
    }
    return file;
}

static png_structp write_header(const sample *picture, FILE *file, png_infop *info)
{
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
    *info = png_create_info_struct(png);
    png_init_io(png, file);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_IHDR(png, *info, (png_uint_32)picture->width, (png_uint_32)picture->height,
                 picture->depth, picture->colour_type,
                 picture->interlaced ? PNG_INTERLACE_ADAM7 : PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_set_gAMA(png, *info, 1.0); /* a decoder that applied it would get other edges */
    if (picture->colour_type == PNG_COLOR_TYPE_PALETTE) {
        png_color palette[PNG_MAX_PALETTE_LENGTH];
        for (uint32_t k = 0; k < PNG_MAX_PALETTE_LENGTH; k++)
            palette[k] = palette_entry(k);
        png_set_PLTE(png, *info, palette, 1 << picture->depth);
    }
    if (picture->transparent) {
        static const png_byte alphas[] = {0, 60, 200};
        static const png_color_16 key = {.red = 1, .green = 1, .blue = 1, .gray = 1};
        png_set_tRNS(png, *info, alphas, sizeof alphas, &key);
    }
    png_write_info(png, *info);
    return png;
}

static void fill_row(const sample *picture, int32_t y, int channels, png_byte *next)
{
    for (int32_t x = 0; x < picture->width; x++) {
        for (int channel = 0; channel < channels; channel++) {
            const uint32_t value = value_at(picture, x, y, channel);
            if (picture->depth == 16)
                *next++ = (png_byte)(value >> 8);
            *next++ = (png_byte)value;
        }
    }
}

static bool write_sample(const sample *picture, const char *path, const edge_result *expected)
{
    FILE *file = open_or_exit(path, "wb");
    png_infop info;
    png_structp png = write_header(picture, file, &info);
    const int channels = png_get_channels(png, info);
    png_byte *row = allocate((int64_t)picture->width * channels * 2);

    png_set_packing(png);
    for (int passes = png_set_interlace_handling(png); passes > 0; passes--) {
        for (int32_t y = 0; y < picture->height; y++) {
            fill_row(picture, y, channels, row);
            png_write_row(png, row);
        }
    }
    png_write_end(png, NULL);
    png_destroy_write_struct(&png, &info);
    free(row);
    printf("%s %" PRId32 "x%" PRId32 " peak %" PRId32 " edges %" PRId64 "\n",
           strrchr(path, '/') + 1, picture->width, picture->height, expected->peak,
           expected->count);
    return fclose(file) == 0;
}

static bool compare_sample(const sample *picture, const char *path, const edge_result *expected)
{
    FILE *file = open_or_exit(path, "rb");
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
    png_infop info = png_create_info_struct(png);
    png_init_io(png, file);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_read_png(png, info, PNG_TRANSFORM_IDENTITY, NULL);

    const size_t width = (size_t)picture->width, height = (size_t)picture->height;
    bool same = png_get_image_width(png, info) == width && png_get_rowbytes(png, info) == width &&
                png_get_image_height(png, info) == height;
    for (size_t y = 0; same && y < height; y++)
        same = memcmp(png_get_rows(png, info)[y], expected->mask + y * width, width) == 0;
    if (!same)
        fprintf(stderr, "%s differs from the reference\n", path);
    png_destroy_read_struct(&png, &info, NULL);
    fclose(file);
    return same;
}

static bool for_each_sample(const char *folder, sample_action *action)
{
    bool ok = true;
    for (size_t k = 0; k < sizeof kinds / sizeof *kinds; k++) {
        sample picture = kinds[k];
        const edge_result expected = expected_edges(&picture);
        for (int interlaced = 0; interlaced <= 1; interlaced++) {
            char path[PATH_MAX];
            picture.interlaced = interlaced;
            snprintf(path, sizeof path, "%s/%s-%d%s.png", folder, picture.kind, picture.depth,
                     interlaced ? "-interlaced" : "");
            ok &= action(&picture, path, &expected);
        }
        free(expected.mask);
    }
    return ok;
}

static bool write_claim(const char *path, int32_t side)
{
    const sample picture = {"claim", PNG_COLOR_TYPE_RGB_ALPHA, 16, side, side, false, false};
    FILE *file = open_or_exit(path, "wb");
    png_infop info;
    png_structp png = write_header(&picture, file, &info);
    png_write_chunk(png, (png_const_bytep) "IDAT", NULL, 0);
    png_write_chunk(png, (png_const_bytep) "IEND", NULL, 0);
    png_destroy_write_struct(&png, &info);
    return fclose(file) == 0;
}

int main(int argc, char **argv)
{
    bool ok = false;
    if (argc == 3 && strcmp(argv[1], "write") == 0)
        ok = for_each_sample(argv[2], write_sample);
    else if (argc == 3 && strcmp(argv[1], "compare") == 0)
        ok = for_each_sample(argv[2], compare_sample);
    else if (argc == 4 && strcmp(argv[1], "claim") == 0)
        ok = write_claim(argv[2], (int32_t)strtol(argv[3], NULL, 10));
    else
        fputs("Usage: samples write DIR | compare DIR | claim FILE SIDE\n", stderr);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
