#include "edges_png.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

enum { SIGNATURE_BYTES = 8, BEST_DEFLATE_RATIO = 1032 };

static void on_error(png_structp png, png_const_charp message)
{
    note_problem(png_get_error_ptr(png), "%s", message);
    png_longjmp(png, 1);
}

static void ignore_warning(png_structp png, png_const_charp message)
{
    (void)png;
    (void)message;
}

/* libpng's own reading and writing would say only "Read Error" and "Write Error". */
static void read_bytes(png_structp png, png_bytep bytes, size_t count)
{
    FILE *file = png_get_io_ptr(png);
    if (fread(bytes, 1, count, file) != count)
        png_error(png, ferror(file) ? strerror(errno) : "the file is cut short");
}

static void write_bytes(png_structp png, png_bytep bytes, size_t count)
{
    if (fwrite(bytes, 1, count, png_get_io_ptr(png)) != count)
        png_error(png, strerror(errno));
}

static bool read_signature(FILE *file, problem *why)
{
    png_byte signature[SIGNATURE_BYTES];
    const size_t count = fread(signature, 1, sizeof signature, file);
    if (ferror(file))
        note_problem(why, "%s", strerror(errno));
    else if (count == 0)
        note_problem(why, "the file is empty");
    else if (png_sig_cmp(signature, 0, count) != 0)
        note_problem(why, "not a PNG file");
    return !has_problem(why);
}

static bool read_header(picture_reader *reader)
{
    if (setjmp(png_jmpbuf(reader->png)))
        return false;
    png_set_read_fn(reader->png, reader->file, read_bytes);
    png_set_sig_bytes(reader->png, SIGNATURE_BYTES);
    png_set_user_limits(reader->png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_keep_unknown_chunks(reader->png, PNG_HANDLE_CHUNK_NEVER, NULL, -1); /* all metadata */
    png_set_keep_unknown_chunks(reader->png, PNG_HANDLE_CHUNK_AS_DEFAULT, (png_const_bytep) "bKGD",
                                1);
    png_read_info(reader->png, reader->info);
    reader->width = png_get_image_width(reader->png, reader->info);
    reader->height = png_get_image_height(reader->png, reader->info);
    return true;
}

/* Refuses a small file whose header claims gigabytes of pixels, before any memory is allocated for
 * them. */
static bool could_hold_its_pixels(const picture_reader *reader, problem *why)
{
    struct stat status;
    if (fstat(fileno(reader->file), &status) != 0 || !S_ISREG(status.st_mode))
        return true;
    const int64_t row_bytes = (int64_t)png_get_rowbytes(reader->png, reader->info);
    if (row_bytes <= status.st_size * BEST_DEFLATE_RATIO / reader->height)
        return true;
    note_problem(why, "the file is too short for %" PRId64 "x%" PRId64 " pixels", reader->width,
                 reader->height);
    return false;
}

bool reader_open(picture_reader *reader, const char *path, problem *why)
{
    *reader = (picture_reader){.file = fopen(path, "rb")};
    if (!reader->file) {
        note_problem(why, "%s", strerror(errno));
        return false;
    }
    if (!read_signature(reader->file, why))
        return false;
    reader->png = png_create_read_struct(PNG_LIBPNG_VER_STRING, why, on_error, ignore_warning);
    reader->info = png_create_info_struct(reader->png);
    if (!reader->info) {
        note_problem(why, "out of memory");
        return false;
    }
    return read_header(reader) && could_hold_its_pixels(reader, why);
}

/* The colour of a transparent pixel is arbitrary, and is often that of the shapes beside it. So the
 * picture is composited on a background, as a viewer would show it. */
static void composite_on_background(const picture_reader *reader)
{
    static const png_color_16 white = {.red = 255, .green = 255, .blue = 255, .gray = 255};
    if (!(png_get_color_type(reader->png, reader->info) & PNG_COLOR_MASK_ALPHA) &&
        !png_get_valid(reader->png, reader->info, PNG_INFO_tRNS))
        return;
    png_color_16p own = NULL;
    const bool has_own = png_get_bKGD(reader->png, reader->info, &own) != 0;
    png_set_background(reader->png, has_own ? own : &white, PNG_BACKGROUND_GAMMA_FILE, has_own,
                       1.0);
}

bool reader_decode(picture_reader *reader, uint8_t *pixels, int64_t pitch)
{
    if (setjmp(png_jmpbuf(reader->png)))
        return false;
    png_set_expand(reader->png);
    png_set_strip_16(reader->png);
    composite_on_background(reader);
    png_set_gray_to_rgb(reader->png);
    const int passes = png_set_interlace_handling(reader->png);
    png_read_update_info(reader->png, reader->info);
    for (int pass = 0; pass < passes; pass++)
        for (int64_t y = 0; y < reader->height; y++)
            png_read_row(reader->png, pixels + y * pitch, NULL);
    png_read_end(reader->png, NULL);
    return true;
}

void reader_close(picture_reader *reader)
{
    png_destroy_read_struct(&reader->png, &reader->info, NULL);
    if (reader->file)
        fclose(reader->file);
    *reader = (picture_reader){0};
}

static void write_rows(png_structp png, png_infop info, const uint8_t *pixels, int64_t width,
                       int64_t height, int64_t pitch)
{
    if (setjmp(png_jmpbuf(png)))
        return;
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_IHDR(png, info, (png_uint_32)width, (png_uint_32)height, 8, PNG_COLOR_TYPE_GRAY,
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, info);
    for (int64_t y = 0; y < height; y++)
        png_write_row(png, pixels + y * pitch);
    png_write_end(png, NULL);
}

bool write_grey_png(const char *path, const uint8_t *pixels, int64_t width, int64_t height,
                    int64_t pitch, problem *why)
{
    FILE *file = fopen(path, "wbx");
    if (!file) {
        note_problem(why, "%s", strerror(errno));
        return false;
    }
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, why, on_error, ignore_warning);
    png_infop info = png_create_info_struct(png);
    if (info) {
        png_set_write_fn(png, file, write_bytes, NULL);
        write_rows(png, info, pixels, width, height, pitch);
    } else {
        note_problem(why, "out of memory");
    }
    png_destroy_write_struct(&png, &info);
    if (fclose(file) != 0)
        note_problem(why, "%s", strerror(errno));
    return !has_problem(why);
}
