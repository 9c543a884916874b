#include "tools/trace/read/input.h"

#include <errno.h>
#include <string.h>
#include <zlib.h>

enum { PIECE_BYTES = 1 << 16, GZIP_WINDOW = 16 + MAX_WBITS };

/* Passes on what `read` gives, but holds zero bytes back until another byte follows them. */
typedef struct {
    size_t (*read)(wf_input *input, char *to, size_t room);
    uint64_t held, released;
    bool has_started;
    size_t at, end;
    char piece[PIECE_BYTES];
} trimmer;

struct wf_input {
    wf_run *run;
    FILE *file;
    bool is_gzipped;
    z_stream stream;
    /* A padded file may have been gzipped, and a gzipped file may have been padded. */
    trimmer stored, inflated;
    char deflated[PIECE_BYTES];
};

static bool take_piece(wf_input *input, trimmer *self)
{
    const size_t count = self->read(input, self->piece, PIECE_BYTES);
    self->at = 0;
    self->end = count;
    while (self->end && !self->piece[self->end - 1])
        self->end--;
    /* A file that starts with a piece of zeros is no trace, and it may be endless. */
    if (!self->end && !self->has_started)
        self->end = count;
    self->has_started = true;
    if (self->end) {
        self->released = self->held;
        self->held = 0;
    }
    self->held += count - self->end;
    return count > 0;
}

static size_t read_trimmed(wf_input *input, trimmer *self, char *to, size_t room)
{
    while (self->at == self->end)
        if (!take_piece(input, self))
            return 0;
    const uint64_t ready = self->released ? self->released : self->end - self->at;
    const size_t count = ready < room ? (size_t)ready : room;
    if (self->released) {
        memset(to, 0, count);
        self->released -= count;
    } else {
        memcpy(to, self->piece + self->at, count);
        self->at += count;
    }
    return count;
}

static size_t read_file(wf_input *input, char *to, size_t room)
{
    const size_t count = fread(to, 1, room, input->file);
    if (ferror(input->file))
        wf_run_refuse(input->run, "it cannot be read: %s", strerror(errno));
    return *input->run->error ? 0 : count;
}

/* A stream that ends early is no error, since the JSON shows whether the trace is complete. */
static size_t read_inflated(wf_input *input, char *to, size_t room)
{
    z_stream *const stream = &input->stream;
    stream->next_out = (Bytef *)to;
    stream->avail_out = (uInt)room;
    for (int code = Z_OK; code != Z_BUF_ERROR && stream->avail_out;) {
        if (!stream->avail_in) {
            stream->next_in = (Bytef *)input->deflated;
            stream->avail_in =
                (uInt)read_trimmed(input, &input->stored, input->deflated, PIECE_BYTES);
        }
        code = inflate(stream, Z_NO_FLUSH);
        if (code == Z_STREAM_END)
            code = inflateReset(stream); /* Another member may follow. */
        if (code == Z_MEM_ERROR)
            wf_out_of_memory();
        if (code != Z_OK && code != Z_BUF_ERROR)
            return wf_run_refuse(input->run, "its gzip data is damaged (%s)",
                                 stream->msg ? stream->msg : zError(code));
    }
    return room - stream->avail_out;
}

wf_input *wf_input_open(wf_run *run, FILE *file)
{
    static const char gzip_magic[] = {'\x1f', '\x8b'};
    wf_input *const input = wf_zeroed(1, sizeof *input);
    input->run = run;
    input->file = file;
    input->stored.read = read_file;
    input->inflated.read = read_inflated;
    input->is_gzipped = take_piece(input, &input->stored) &&
                        memcmp(input->stored.piece, gzip_magic, sizeof gzip_magic) == 0;
    if (input->is_gzipped && inflateInit2(&input->stream, GZIP_WINDOW) != Z_OK)
        wf_out_of_memory();
    return input;
}

void wf_input_close(wf_input *input)
{
    if (input->is_gzipped)
        (void)inflateEnd(&input->stream);
    free(input);
}

size_t wf_input_read(wf_input *input, char *to, size_t room)
{
    return read_trimmed(input, input->is_gzipped ? &input->inflated : &input->stored, to, room);
}
