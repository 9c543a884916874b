/* PNG files, with libpng. A function that returns false has noted why. */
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

/* Reads the header only. `why` must last until the reader is closed, which is due after a failure
 * too. */
bool reader_open(picture_reader *reader, const char *path, problem *why);

/* Decodes to 8-bit RGB, in rows that are `pitch` bytes apart. Alpha is dropped, gamma is ignored,
 * and a 16-bit sample keeps its high byte. */
bool reader_decode(picture_reader *reader, uint8_t *pixels, int64_t pitch);

void reader_close(picture_reader *reader);

/* Writes 8-bit grey to a file that must not exist yet. A failure may leave part of it behind. */
bool write_grey_png(const char *path, const uint8_t *pixels, int64_t width, int64_t height,
                    int64_t pitch, problem *why);

#endif
