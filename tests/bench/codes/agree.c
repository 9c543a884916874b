#include "agree.h"

#include <math.h>

#include "../common/bench.h"

static double number_at(const void *numbers, size_t size, int64_t k)
{
    return size == sizeof(float) ? ((const float *)numbers)[k] : ((const double *)numbers)[k];
}

static void require_close(const char *what, weft_buffer buffer, const void *theirs, size_t size,
                          int64_t count, double tolerance)
{
    void *const ours = malloc((size_t)count * size);
    require(ours != NULL, "out of memory");
    succeed(weft_get(buffer, ours));

    double largest = 0;
    for (int64_t k = 0; k < count; k++) {
        const double magnitude = fabs(number_at(theirs, size, k));
        largest = magnitude > largest ? magnitude : largest;
    }
    char complaint[200];
    (void)snprintf(complaint, sizeof complaint, "%s: OpenMP's result is zero or infinite", what);
    require(largest > 0 && isfinite(largest), complaint);

    for (int64_t k = 0; k < count; k++) {
        const double a = number_at(ours, size, k), b = number_at(theirs, size, k);
        if (fabs(a - b) <= tolerance * largest)
            continue;
        (void)snprintf(complaint, sizeof complaint,
                       "%s: number %lld is %.17g with Weft, but %.17g with OpenMP", what,
                       (long long)k, a, b);
        require(false, complaint);
    }
    free(ours);
}

void require_close_doubles(const char *what, weft_buffer ours, const void *theirs, int64_t count,
                           double tolerance)
{
    require_close(what, ours, theirs, sizeof(double), count, tolerance);
}

void require_close_floats(const char *what, weft_buffer ours, const void *theirs, int64_t count,
                          double tolerance)
{
    require_close(what, ours, theirs, sizeof(float), count, tolerance);
}
