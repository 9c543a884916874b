/* Reads and writes PNG files with libpng. A function that returns false has stored the reason in
 * `why`. */
#ifndef EDGES_PNG_H
#define EDGES_PNG_H

#include <png.h>
#include <stdint.h>

#include "edges_problem.h"

typedef struct picture_reader {
    int64_t width, height;
    FILE *file;
    png_structp png;
    png_infop info;
} picture_reader;

/* Reads only the header. `why` must stay valid until reader_close, which must be called even if
 * this function fails. */
bool reader_open(picture_reader *reader, const char *path, problem *why);

/* Decodes to 8-bit RGB, in rows that are `pitch` bytes apart. Transparent pixels are composited
 * on the picture's background colour, or on white if it has none. Gamma is ignored,
 * and a 16-bit sample keeps its high byte. */
bool reader_decode(picture_reader *reader, uint8_t *pixels, int64_t pitch);

void reader_close(picture_reader *reader);

/* Writes 8-bit grey to a file that must not exist yet. A failure may leave part of it behind. */
bool write_grey_png(const char *path, const uint8_t *pixels, int64_t width, int64_t height,
                    int64_t pitch, problem *why);

#endif
