/* Writes a picture as a PNG file, for the examples that draw their results. */
#ifndef EXAMPLES_PICTURE_H
#define EXAMPLES_PICTURE_H

#include <png.h>
#include <stdbool.h>
#include <stdio.h>
#include <weft.h>

/* clang-format off */
WEFT_COMMON(typedef struct { uint8_t red, green, blue; } colour;)
/* clang-format on */

/* The rows go from the top down. This tells the user where the picture is, or why it is missing. */
static inline bool write_picture(const char *path, const void *colours, uint32_t width,
                                 uint32_t height)
{
    png_image image = {
        .version = PNG_IMAGE_VERSION, .width = width, .height = height, .format = PNG_FORMAT_RGB};
    const bool written = png_image_write_to_file(&image, path, 0, colours, 0, NULL);
    if (written)
        printf("The picture is in %s\n", path);
    else
        (void)fprintf(stderr, "Cannot write %s: %s\n", path, image.message);
    return written;
}

#endif
