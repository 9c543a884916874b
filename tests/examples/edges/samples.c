/* Sample pictures for the tests of examples/edges.
 *
 *   samples write DIR     writes a PNG of every kind, and prints the line that edges should print
 *   samples compare DIR   checks the edge pictures in DIR against the reference
 *   samples claim FILE N  writes a tiny file whose header claims N x N pixels
 *
 * The expected results come from the samples' values, and never from a decoder. On an error,
 * libpng's default handler ends the program. */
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
    bool interlaced, transparent, has_background; /* the last two are the chunks tRNS and bKGD */
} sample;

typedef bool sample_action(const sample *picture, const char *path, const edge_result *expected);

static const sample kinds[] = {
    {"grey", PNG_COLOR_TYPE_GRAY, 1, 45, 31, false, false, false},
    {"grey", PNG_COLOR_TYPE_GRAY, 2, 45, 31, false, false, false},
    {"grey", PNG_COLOR_TYPE_GRAY, 4, 45, 31, false, false, false},
    {"grey", PNG_COLOR_TYPE_GRAY, 8, 45, 31, false, false, false},
    {"grey", PNG_COLOR_TYPE_GRAY, 16, 45, 31, false, false, false},
    {"grey-keyed", PNG_COLOR_TYPE_GRAY, 2, 45, 31, false, true, false},
    {"grey-alpha", PNG_COLOR_TYPE_GRAY_ALPHA, 8, 33, 70, false, false, false},
    {"grey-alpha", PNG_COLOR_TYPE_GRAY_ALPHA, 16, 33, 70, false, false, false},
    {"palette", PNG_COLOR_TYPE_PALETTE, 1, 67, 29, false, false, false},
    {"palette", PNG_COLOR_TYPE_PALETTE, 2, 67, 29, false, false, false},
    {"palette", PNG_COLOR_TYPE_PALETTE, 4, 67, 29, false, false, false},
    {"palette", PNG_COLOR_TYPE_PALETTE, 8, 67, 29, false, false, false},
    {"palette-alpha", PNG_COLOR_TYPE_PALETTE, 4, 67, 29, false, true, false},
    {"rgb", PNG_COLOR_TYPE_RGB, 8, 160, 120, false, false, false},
    {"rgb", PNG_COLOR_TYPE_RGB, 16, 51, 52, false, false, false},
    {"rgb-keyed", PNG_COLOR_TYPE_RGB, 8, 51, 52, false, true, false},
    {"rgba", PNG_COLOR_TYPE_RGB_ALPHA, 8, 51, 52, false, false, false},
    {"rgba", PNG_COLOR_TYPE_RGB_ALPHA, 16, 51, 52, false, false, false},
    {"grey-keyed", PNG_COLOR_TYPE_GRAY, 16, 45, 31, false, true, false},
    {"rgb-keyed", PNG_COLOR_TYPE_RGB, 16, 45, 31, false, true, false},
    {"grey-keyed", PNG_COLOR_TYPE_GRAY, 8, 45, 31, false, true, false},
    {"grey-keyed-on-colour", PNG_COLOR_TYPE_GRAY, 1, 45, 31, false, true, true},
    {"grey-keyed-on-colour", PNG_COLOR_TYPE_GRAY, 2, 45, 31, false, true, true},
    {"grey-keyed-on-colour", PNG_COLOR_TYPE_GRAY, 4, 45, 31, false, true, true},
    {"grey-keyed-on-colour", PNG_COLOR_TYPE_GRAY, 8, 45, 31, false, true, true},
    {"grey-keyed-on-colour", PNG_COLOR_TYPE_GRAY, 16, 45, 31, false, true, true},
    {"grey-alpha-on-colour", PNG_COLOR_TYPE_GRAY_ALPHA, 8, 45, 31, false, false, true},
    {"grey-alpha-on-colour", PNG_COLOR_TYPE_GRAY_ALPHA, 16, 45, 31, false, false, true},
    {"palette-alpha-on-colour", PNG_COLOR_TYPE_PALETTE, 2, 45, 31, false, true, true},
    {"palette-alpha-on-colour", PNG_COLOR_TYPE_PALETTE, 8, 45, 31, false, true, true},
    {"rgb-keyed-on-colour", PNG_COLOR_TYPE_RGB, 8, 45, 31, false, true, true},
    {"rgb-keyed-on-colour", PNG_COLOR_TYPE_RGB, 16, 45, 31, false, true, true},
    {"rgba-on-colour", PNG_COLOR_TYPE_RGB_ALPHA, 8, 45, 31, false, false, true},
    {"rgba-on-colour", PNG_COLOR_TYPE_RGB_ALPHA, 16, 45, 31, false, false, true},
    {"rgb-on-colour", PNG_COLOR_TYPE_RGB, 8, 45, 31, false, false, true},
    {"dot", PNG_COLOR_TYPE_RGB, 8, 1, 1, false, false, false},
    {"tiny", PNG_COLOR_TYPE_RGB, 8, 2, 3, false, false, false},
    {"column", PNG_COLOR_TYPE_RGB, 8, 1, 300, false, false, false},
    {"large", PNG_COLOR_TYPE_RGB, 8, 701, 533, false, false, false},
    {"row", PNG_COLOR_TYPE_GRAY, 1, 1000003, 1, false, false,
     false}, /* past libpng's default limit */
};

static uint32_t scramble(uint32_t value)
{
    value = (value ^ value >> 16) * 0x7feb352dU;
    value = (value ^ value >> 15) * 0x846ca68bU;
    return value ^ value >> 16;
}

/* Every sample of the transparent colour has this value. It is also an index of the palette. */
enum { COLOUR_KEY = 1 };

/* The picture has patches of one colour, so that there are edges, with noise in the low bits. */
static uint32_t value_at(const sample *picture, int32_t x, int32_t y, int channel)
{
    if (picture->transparent && (x / 9 + y / 7) % 3 == 0)
        return COLOUR_KEY;
    const uint32_t patch = scramble((uint32_t)(x / 9 * 7919 + y / 7 * 4 + channel + 1));
    const uint32_t noise = scramble((uint32_t)x * 31U + scramble((uint32_t)(y * 4 + channel)));
    return (patch ^ noise >> 4) >> (32 - picture->depth);
}

static png_color palette_entry(uint32_t index)
{
    const uint32_t bits = scramble(index + 1);
    return (png_color){(png_byte)bits, (png_byte)(bits >> 8), (png_byte)(bits >> 16)};
}

/* The opacity of the palette's first entries, in a picture that is `transparent`. */
static const png_byte palette_alphas[] = {0, 60, 200};

/* Returns the red, green or blue of a colour in the file, which is a palette index or up to three
 * samples. The result has 16 bits if the picture does, and otherwise 8. */
static uint32_t component(const sample *picture, const uint32_t *colour, int channel)
{
    if (picture->colour_type == PNG_COLOR_TYPE_PALETTE) {
        const png_color entry = palette_entry(colour[0]);
        return channel == 0 ? entry.red : channel == 1 ? entry.green : entry.blue;
    }
    const uint32_t value = colour[picture->colour_type & PNG_COLOR_MASK_COLOR ? channel : 0];
    return picture->depth == 16 ? value : value * 255 / ((1U << picture->depth) - 1);
}

static uint32_t background_sample(const sample *picture, int channel)
{
    return scramble((uint32_t)channel + 77) >> (32 - picture->depth);
}

static uint32_t opacity(const sample *picture, const uint32_t *samples, uint32_t opaque)
{
    const int colours = picture->colour_type & PNG_COLOR_MASK_COLOR ? 3 : 1;
    if (picture->colour_type & PNG_COLOR_MASK_ALPHA)
        return samples[colours];
    if (!picture->transparent)
        return opaque;
    if (picture->colour_type == PNG_COLOR_TYPE_PALETTE)
        return samples[0] < sizeof palette_alphas ? palette_alphas[samples[0]] : opaque;
    for (int channel = 0; channel < colours; channel++)
        if (samples[channel] != COLOUR_KEY)
            return opaque;
    return 0;
}

static void composite_pixel(const sample *picture, int32_t x, int32_t y, uint8_t *rgb)
{
    const uint32_t full = picture->depth == 16 ? UINT16_MAX : UINT8_MAX;
    uint32_t samples[4], background[4];
    for (int channel = 0; channel < 4; channel++) {
        samples[channel] = value_at(picture, x, y, channel);
        background[channel] = background_sample(picture, channel);
    }
    const uint64_t alpha = opacity(picture, samples, full);
    for (int channel = 0; channel < 3; channel++) {
        const uint32_t behind =
            picture->has_background ? component(picture, background, channel) : full;
        const uint64_t mixed =
            (alpha * component(picture, samples, channel) + (full - alpha) * behind + full / 2) /
            full;
        rgb[channel] = (uint8_t)(picture->depth == 16 ? mixed >> 8 : mixed);
    }
}

static edge_result expected_edges(const sample *picture)
{
    uint8_t *rgb = allocate((int64_t)picture->width * picture->height * 3), *next = rgb;
    for (int32_t y = 0; y < picture->height; y++)
        for (int32_t x = 0; x < picture->width; x++, next += 3)
            composite_pixel(picture, x, y, next);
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
        static const png_color_16 key = {0, COLOUR_KEY, COLOUR_KEY, COLOUR_KEY, COLOUR_KEY};
        png_set_tRNS(png, *info, palette_alphas, sizeof palette_alphas, &key);
    }
    if (picture->has_background) {
        const png_uint_16 first = (png_uint_16)background_sample(picture, 0);
        const png_color_16 colour = {.index = (png_byte)first,
                                     .gray = first,
                                     .red = first,
                                     .green = (png_uint_16)background_sample(picture, 1),
                                     .blue = (png_uint_16)background_sample(picture, 2)};
        png_set_bKGD(png, *info, &colour);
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
    const sample picture = {"claim", PNG_COLOR_TYPE_RGB_ALPHA, 16, side, side, false, false, false};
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
