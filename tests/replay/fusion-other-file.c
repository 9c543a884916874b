#include "fusion-other-file.h"

/* clang-format off */
WEFT_COMMON(
    typedef struct { double factor; } pair;
    static inline int32_t bend(pair by, int32_t x) { return (int32_t)(by.factor * x); }
)

WEFT_KERNEL(bent, (i), (WEFT_VALUE(pair, y), WEFT_INOUT(int32_t, x, i)), { x[i] = bend(y, x[i]); })
/* clang-format on */

weft_event other_files_bent(weft_queue *queue, weft_buffer x)
{
    return bent(queue, weft_buffer_shape(x), (pair){-1}, x);
}
