/* The filter converts to grey, blurs, applies the Sobel operator and then a threshold. It uses only
 * integers, so every device gives the same bits. Each kernel declares what one pixel touches, and
 * Weft derives the order and the transfers from that. */
#include "edges_filter.h"

/* clang-format off */
WEFT_COMMON(
    typedef struct { uint8_t red, green, blue; } rgb;

    static inline int64_t clamped(int64_t index, int64_t extent)
    {
        return index < 0 ? 0 : index < extent ? index : extent - 1;
    }

    static inline int32_t binomial(int32_t a, int32_t b, int32_t c, int32_t d, int32_t e)
    {
        return a + 4 * b + 6 * c + 4 * d + e;
    }
)

WEFT_KERNEL(to_grey, (y, x), (WEFT_IN(rgb, photo, y, x), WEFT_OUT(uint8_t, grey, y, x)),
{
    const rgb pixel = photo[y][x];
    grey[y][x] = (uint8_t)((77 * pixel.red + 150 * pixel.green + 29 * pixel.blue + 128) >> 8);
})

WEFT_KERNEL(blur_across, (y, x),
            (WEFT_IN(uint8_t, grey, y, WEFT_NEAR(x, 2)), WEFT_OUT(uint16_t, sums, y, x)),
{
    const int64_t width = WEFT_EXTENT(grey, 1);
    sums[y][x] = (uint16_t)binomial(grey[y][clamped(x - 2, width)], grey[y][clamped(x - 1, width)],
                                    grey[y][x],
                                    grey[y][clamped(x + 1, width)], grey[y][clamped(x + 2, width)]);
})

WEFT_KERNEL(blur_down, (y, x),
            (WEFT_IN(uint16_t, sums, WEFT_NEAR(y, 2), x), WEFT_OUT(uint8_t, soft, y, x)),
{
    const int64_t height = WEFT_EXTENT(sums, 0);
    const int32_t sum = binomial(sums[clamped(y - 2, height)][x], sums[clamped(y - 1, height)][x],
                                 sums[y][x],
                                 sums[clamped(y + 1, height)][x], sums[clamped(y + 2, height)][x]);
    soft[y][x] = (uint8_t)((sum + 128) >> 8);
})

WEFT_KERNEL(sobel, (y, x),
            (WEFT_IN(uint8_t, soft, WEFT_NEAR(y, 1), WEFT_NEAR(x, 1)),
             WEFT_OUT(uint16_t, slope, y, x), WEFT_MAX(int32_t, peak)),
{
    const int64_t height = WEFT_EXTENT(soft, 0), width = WEFT_EXTENT(soft, 1);
    const int64_t up = clamped(y - 1, height), down = clamped(y + 1, height);
    const int64_t left = clamped(x - 1, width), right = clamped(x + 1, width);
    const int32_t gx = (soft[up][right] + 2 * soft[y][right] + soft[down][right]) -
                       (soft[up][left] + 2 * soft[y][left] + soft[down][left]);
    const int32_t gy = (soft[down][left] + 2 * soft[down][x] + soft[down][right]) -
                       (soft[up][left] + 2 * soft[up][x] + soft[up][right]);
    const int32_t steepness = abs(gx) + abs(gy);
    slope[y][x] = (uint16_t)steepness;
    if (steepness > *peak)
        *peak = steepness;
})

/* The peak arrives as a buffer, so the host never waits between this kernel and the one before. */
WEFT_KERNEL(threshold, (y, x),
            (WEFT_IN(uint16_t, slope, y, x), WEFT_IN(int32_t, peak, 0),
             WEFT_OUT(uint8_t, mask, y, x), WEFT_SUM(int64_t, count)),
{
    const int is_edge = 4 * slope[y][x] > peak[0];
    mask[y][x] = is_edge ? 255 : 0;
    *count += is_edge;
})

WEFT_KERNEL(weave, (y, x), (WEFT_VALUE(int64_t, pitch), WEFT_OUT(rgb, photo, y, x)),
{
    const rgb gap = {16, 16, 24}, warp = {70, 120, 200}, weft = {245, 205, 120};
    const int64_t margin = pitch / 6;
    const int on_warp = x % pitch >= margin && x % pitch < pitch - margin;
    const int on_weft = y % pitch >= margin && y % pitch < pitch - margin;
    const int weft_is_over = (x / pitch + y / pitch) % 4 < 2;
    photo[y][x] = on_weft && (weft_is_over || !on_warp) ? weft : on_warp ? warp : gap;
})
/* clang-format on */

edge_buffers edge_buffers_create(weft_context *context, int64_t width, int64_t height)
{
    const weft_box pixels = weft_shape(height, width);
    return (edge_buffers){
        .photo = weft_buffer_create(context, "photo", WEFT_TYPE(rgb), pixels),
        .mask = weft_buffer_create(context, "mask", WEFT_TYPE(uint8_t), pixels),
        .peak = weft_buffer_create(context, "peak", WEFT_TYPE(int32_t), weft_shape(1)),
        .count = weft_buffer_create(context, "count", WEFT_TYPE(int64_t), weft_shape(1)),
    };
}

void edge_buffers_release(const edge_buffers *buffers)
{
    weft_buffer_release(buffers->photo);
    weft_buffer_release(buffers->mask);
    weft_buffer_release(buffers->peak);
    weft_buffer_release(buffers->count);
}

void draw_weave(weft_queue *queue, weft_buffer photo)
{
    enum { THREAD_PITCH = 48 };
    weave(queue, weft_buffer_shape(photo), THREAD_PITCH, photo);
}

void find_edges(weft_context *context, weft_queue *queue, const edge_buffers *buffers)
{
    const weft_box pixels = weft_buffer_shape(buffers->photo);
    const weft_buffer grey = weft_buffer_create(context, "grey", WEFT_TYPE(uint8_t), pixels);
    const weft_buffer sums = weft_buffer_create(context, "sums", WEFT_TYPE(uint16_t), pixels);
    const weft_buffer soft = weft_buffer_create(context, "soft", WEFT_TYPE(uint8_t), pixels);
    const weft_buffer slope = weft_buffer_create(context, "slope", WEFT_TYPE(uint16_t), pixels);

    to_grey(queue, pixels, buffers->photo, grey);
    blur_across(queue, pixels, grey, sums);
    blur_down(queue, pixels, sums, soft);
    sobel(queue, pixels, soft, slope, buffers->peak);
    threshold(queue, pixels, slope, buffers->peak, buffers->mask, buffers->count);

    /* A release does not wait. The memory is freed once the kernels have finished with it. */
    weft_buffer_release(grey);
    weft_buffer_release(sums);
    weft_buffer_release(soft);
    weft_buffer_release(slope);
}
