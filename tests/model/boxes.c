/* Random numbers and box arithmetic, independent of the library's. */
#include "model.h"

bool sparse, regular, tiled, small, splits, is_verbose;
weft_box regular_shape;
int64_t capacity;
static _Thread_local uint64_t state;

void seed_random(uint64_t seed)
{
    state = seed;
}

/* This is SplitMix64, so that a seed means the same program on every platform. */
uint32_t random_word(void)
{
    uint64_t mixed = state += UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ mixed >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94d049bb133111eb);
    return (uint32_t)(mixed >> 32);
}

int64_t random_between(int64_t least, int64_t most)
{
    return least + random_word() % (most - least + 1);
}

bool one_in(int64_t chances)
{
    return random_between(1, chances) == 1;
}

int64_t extent_of(weft_box box, int d)
{
    return box.dim[d].hi - box.dim[d].lo;
}

weft_box shape_of(weft_box box)
{
    for (int d = 0; d < box.rank; d++)
        box.dim[d] = (struct weft_interval){0, extent_of(box, d)};
    return box;
}

weft_box unit_like(weft_box box)
{
    for (int d = 0; d < box.rank; d++)
        box.dim[d] = (struct weft_interval){0, 1};
    return box;
}

static weft_box random_patch_in(weft_box shape)
{
    weft_box patch = shape;
    for (int d = 0; d < shape.rank; d++)
        if (shape.dim[d].hi > 0 && !one_in(8))
            patch.dim[d].hi = random_between(1, shape.dim[d].hi / 4 + 1);
    return place_randomly(patch, shape);
}

/* Some buffers have one tile, and the others three. */
static weft_box random_tile_in(weft_box shape)
{
    const int64_t rows = shape.dim[0].hi, nth = random_between(0, 2);
    if (rows % 2 == 0)
        shape.dim[0] = (struct weft_interval){rows * nth / 3, rows * (nth + 1) / 3};
    return shape;
}

/* Whole dimensions and halves are favoured, since the runtime has fast paths for boxes that it has
 * seen before. */
weft_box random_box_in(weft_box shape)
{
    if (tiled && !one_in(20))
        return random_tile_in(shape);
    if (sparse && !one_in(12))
        return random_patch_in(shape);
    if (one_in(5))
        return shape;
    const bool halves = one_in(4);
    for (int d = 0; d < shape.rank; d++) {
        struct weft_interval *const dim = &shape.dim[d];
        if (dim->hi == 0 || one_in(3))
            continue;
        if (halves) {
            const int64_t middle = dim->hi / 2;
            *(one_in(2) || middle == 0 ? &dim->lo : &dim->hi) = middle;
        } else {
            dim->lo = random_between(0, dim->hi - 1);
            dim->hi = one_in(40) ? dim->lo : random_between(dim->lo + 1, dim->hi);
        }
    }
    return shape;
}

weft_box place_randomly(weft_box shape, weft_box within)
{
    for (int d = 0; d < shape.rank; d++) {
        shape.dim[d].lo = random_between(0, extent_of(within, d) - shape.dim[d].hi);
        shape.dim[d].hi += shape.dim[d].lo;
    }
    return shape;
}

bool overlap(slice a, slice b)
{
    if (a.of != b.of)
        return false;
    for (int d = 0; d < a.box.rank; d++)
        if (a.box.dim[d].lo >= b.box.dim[d].hi || b.box.dim[d].lo >= a.box.dim[d].hi)
            return false;
    return true;
}

point nth_point(weft_box box, int64_t n)
{
    point p = {{0}};
    for (int d = box.rank - 1; d >= 0; d--) {
        p.at[d] = box.dim[d].lo + n % extent_of(box, d);
        n /= extent_of(box, d);
    }
    return p;
}

int64_t cell(slice which, point p)
{
    int64_t index = 0;
    for (int d = 0; d < which.box.rank; d++)
        index = index * extent_of(which.of->shape, d) + which.box.dim[d].lo + p.at[d];
    return index;
}

int64_t nth_cell(slice which, int64_t n)
{
    int64_t index = 0, stride = 1;
    for (int d = which.box.rank - 1; d > 0; d--) {
        const int64_t extent = which.box.dim[d].hi - which.box.dim[d].lo;
        index += (which.box.dim[d].lo + n % extent) * stride;
        stride *= which.of->shape.dim[d].hi;
        n /= extent;
    }
    return index + (which.box.dim[0].lo + n) * stride;
}

int64_t host_offset(const array *wrapped, point p)
{
    int64_t offset = 0;
    for (int d = 0; d < wrapped->shape.rank; d++)
        offset += p.at[d] * wrapped->stride[d];
    return offset;
}

weft_buffer handle_of(slice which)
{
    const bool is_whole = which.of->is_temporary && volume(which.box) == volume(which.of->shape);
    return is_whole ? which.of->handle : weft_slice(which.of->handle, which.box);
}

const char *describe(slice which)
{
    const char *text = which.of ? text_of("%p", (void *)which.of) : "";
    for (int d = 0; d < which.box.rank; d++)
        text = text_of("%s[%lld,%lld)", text, (long long)which.box.dim[d].lo,
                       (long long)which.box.dim[d].hi);
    return text;
}

void log_step(const char *where, const step *next)
{
    LOG("%s: step of kind %d over %s: %s from %s", where, next->kind,
        describe((slice){NULL, next->range}), describe(next->to), describe(next->from));
}
