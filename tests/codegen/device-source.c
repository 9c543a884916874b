/* Generated device source compiles. NVRTC needs no device, so this runs wherever the CUDA module
 * was built. */
#include <dlfcn.h>
#include <float.h>
#include <stdlib.h>

#include "../support/harness.h"
#include "codegen/patterns.h"
#include "codegen/source.h"
#include "device/backend.h"

/* The kernel's description, caught where a launch would pass it to the library. */
static const wf_kernel *caught;

static weft_event catch_kernel(const weft_kernel_ *kernel, const void *args, const void *buffers)
{
    CHECK(args && buffers);
    CHECK_OK(wf_kernel_get(kernel, &caught));
    return (weft_event){0};
}

#define weft_launch_kernel(queue, kernel, range, args, buffers)                                    \
    ((void)(queue), (void)(range), catch_kernel(kernel, args, buffers))

/* clang-format off */
WEFT_COMMON(
    typedef struct { float x, y; } point;
    static const double weights[3] = {0.25, 0.5, INFINITY};
    static inline int max(int a, int b) { return a > b ? a : b; }
)

WEFT_KERNEL(triad, (i), (WEFT_VALUE(double, s), WEFT_IN(double, b, i), WEFT_IN(double, c, i),
                         WEFT_OUT(double, a, i)),
{
    a[i] = b[i] + s * c[i];
})

WEFT_KERNEL(everything, (i, j, k),
            (WEFT_VALUE(point, p), WEFT_IN(float, x, WEFT_NEAR(i, 1), j, WEFT_ALL),
             WEFT_INOUT(int64_t, bins, WEFT_ALL), WEFT_INOUT(double, mass, WEFT_ALL),
             WEFT_SUM(uint32_t, count), WEFT_MIN(int64_t, least), WEFT_MAX(float, most)),
{
    const float v = x[i][j][WEFT_EXTENT(x, 2) - 1 - k] * p.x;
    const bool odd = isnan(v) || isinf(v) || !isfinite(v) || signbit(v) || !isnormal(v);
    if (odd || fpclassify(v) == FP_ZERO || isunordered(v, NAN) || v > DBL_MAX || v == HUGE_VAL)
        return;
    WEFT_ATOMIC_ADD(bins[max(abs((int)v), 1)], 1);
    WEFT_ATOMIC_ADD(mass[0], sqrt(i) * weights[i % 3] * M_PI);
    *count += 1;
    *least = k < *least ? k : *least;
    *most = fmaxf(*most, v);
})

WEFT_KERNEL(stddef_macros, (i), (WEFT_IN(float, x, i), WEFT_OUT(float, y, i)),
{
    const float *const from = i ? &x[i] : NULL;
    char bytes[offsetof(point, y)] = "abc";
    y[i] = from != NULL ? *from : (float)bytes[0];
})

WEFT_KERNEL(small_elements, (i), (WEFT_IN(float, x, i), WEFT_IN(double, factor, 0), WEFT_INOUT(uint8_t, y, i), WEFT_OUT(int16_t, z, i)),
{
    z[i] = (int16_t)(x[i] * factor[0] + y[i]++ + WEFT_EXTENT(x, 0));
})

WEFT_COMMON(
    static inline int halvings(int n) { int k = 0; while (n >>= 1) k++; return k; }
)
WEFT_COMMON(
    static inline int digits(int n) { return halvings(n) + 1; }
)

WEFT_KERNEL(loops_in_a_helper, (i), (WEFT_INOUT(int32_t, x, i)), { x[i] = digits (x[i]); })
WEFT_KERNEL(calls_no_helper, (i), (WEFT_INOUT(int32_t, x, i)), { if (x[i]) x[i] = abs(x[i]); })

/* NVRTC ignores an attribute in some of the places where gcc takes it. */
WEFT_COMMON(
    typedef struct { char tag; double weight; } __attribute__((packed)) tight;
    typedef struct { float of[3]; } __attribute__((aligned(16))) roomy;
)

WEFT_KERNEL(laid_out, (i), (WEFT_VALUE(char, tag), WEFT_VALUE(roomy, r), WEFT_OUT(tight, x, i)),
{
    x[i] = (tight){tag, r.of[2]};
})
/* clang-format on */

static const wf_backend *cuda_module(void)
{
    void *const module = dlopen(".libs/weft-cuda.so", RTLD_NOW);
    if (!module)
        skip_case("the CUDA module was not built");
    return module ? dlsym(module, "weft_backend") : NULL;
}

static bool compiles(const wf_backend *cuda, wf_text *source)
{
    void *code = NULL;
    size_t size = 0;
    const bool built = cuda->compile(source->data, "sm_80", &code, &size) == WF_DEVICE_OK;
    if (!built)
        note("%s", cuda->error());
    free(code);
    wf_text_free(source);
    return built && size > 0;
}

static bool caught_compiles(const wf_backend *cuda, wf_variant variant)
{
    wf_text source = {0};
    variant.threads = variant.threads ? variant.threads : WF_BLOCK_THREADS;
    variant.inner = variant.unit[0] ? 0 : (uint8_t)(caught->rank - 1);
    wf_source_of_kernel(&source, caught, variant);
    return compiles(cuda, &source);
}

TEST(every_variant_of_a_kernel_compiles)
{
    const wf_backend *const cuda = cuda_module();
    const weft_buffer none = {0};
    for (int32_t k = 0; cuda && k < 3; k++) {
        const wf_variant variant = {
            .aliased = k == 0, .crosses_boundary = k == 1, .unroll = k ? 4 : 1, .unit = {k == 2}};
        triad(q, weft_shape(1), 1, none, none, none);
        CHECK(caught_compiles(cuda, variant));
        everything(q, weft_shape(1, 1, 1), (point){0}, none, none, none, none, none, none);
        CHECK(caught_compiles(cuda, variant));
    }
}

TEST(only_small_elements_named_by_the_index_alone_are_packed)
{
    const wf_backend *const cuda = cuda_module();
    const weft_buffer none = {0};
    triad(q, weft_shape(1), 1, none, none, none);
    CHECK_EQ(caught->packable, 0);
    small_elements(q, weft_shape(1), none, none, none, none);
    CHECK_EQ(caught->packable, 0xd);
    CHECK(!cuda || caught_compiles(cuda, (wf_variant){.unroll = 8, .packed = 0xd}));
}

/* clang-format off */
WEFT_KERNEL(pushes, (i), (WEFT_INOUT(float, force, i)), { force[i] *= 2; })
/* clang-format on */

TEST(a_name_that_holds_a_keyword_is_no_loop)
{
    pushes(q, weft_shape(1), (weft_buffer){0});
    CHECK(caught->is_simple);
}

TEST(a_body_that_can_reach_a_loop_is_not_tiny)
{
    loops_in_a_helper(q, weft_shape(1), (weft_buffer){0});
    CHECK(!caught->is_simple);
    calls_no_helper(q, weft_shape(1), (weft_buffer){0});
    CHECK(caught->is_simple);
}

/* clang-format off */
WEFT_COMMON(
    static inline __attribute__((unused)) int depth(int n) { return n ? 1 + depth(n / 2) : 0; }
    static inline int brace(int n) { return n == '}' ? (int)sizeof "for (" : max(n, 1); }
    static inline void twice(float *p) { *p *= 2; }
)

WEFT_KERNEL(recurses, (i), (WEFT_INOUT(int32_t, x, i)), { x[i] = depth(x[i]); })
WEFT_KERNEL(calls_brief_helpers, (i), (WEFT_INOUT(int32_t, x, i)), { x[i] = brace(x[i]) + (int)weights[0]; })
WEFT_KERNEL(masks, (i), (WEFT_INOUT(int32_t, x, i)), { x[i] = (7 & x[i]) + (i && x[i]) + (x[i] & x[i]); })
WEFT_KERNEL(passes_its_element, (i), (WEFT_INOUT(float, x, i)), { twice(&(x[ i ])); })
WEFT_KERNEL(hides_its_element, (i), (WEFT_INOUT(float, x, i)), { float *const p[] = {&x[0]}; twice(p[0] + i); })
/* clang-format on */

TEST(only_the_helpers_that_a_body_reaches_count)
{
    recurses(q, weft_shape(1), (weft_buffer){0});
    CHECK(!caught->is_simple);
    calls_brief_helpers(q, weft_shape(1), (weft_buffer){0});
    CHECK(caught->is_simple);
}

TEST(a_body_whose_pointers_cannot_be_followed_is_not_packed)
{
    masks(q, weft_shape(1), (weft_buffer){0});
    CHECK_EQ(caught->packable, 1);
    passes_its_element(q, weft_shape(1), (weft_buffer){0});
    CHECK_EQ(caught->packable, 1);
    hides_its_element(q, weft_shape(1), (weft_buffer){0});
    CHECK_EQ(caught->packable, 0);
}

/* clang-format off */
WEFT_COMMON(
    typedef struct { char bytes[32696]; } fits;
    typedef struct { char bytes[32697]; } too_large;
)

WEFT_KERNEL(largest, (i), (WEFT_VALUE(fits, v), WEFT_OUT(char, x, i)), { x[i] = v.bytes[i]; })
WEFT_KERNEL(larger, (i), (WEFT_VALUE(too_large, v), WEFT_OUT(char, x, i)), { x[i] = v.bytes[i]; })
/* clang-format on */

TEST(arguments_are_counted_as_the_compiler_counts_them)
{
    const wf_backend *const cuda = cuda_module();
    if (!cuda)
        return;
    largest(q, weft_shape(1), (fits){{0}}, (weft_buffer){0});
    CHECK(wf_entry_argument_bytes(caught, false) <= WF_MAX_ARGUMENT_BYTES);
    CHECK(caught_compiles(cuda, (wf_variant){.unroll = 1}));
    CHECK(!caught_compiles(cuda, (wf_variant){.unroll = 1, .crosses_boundary = true}));
    CHECK(strstr(cuda->error(), formatted("%d bytes", (int)wf_entry_argument_bytes(caught, true))));
    larger(q, weft_shape(1), (too_large){{0}}, (weft_buffer){0});
    CHECK(!caught_compiles(cuda, (wf_variant){.unroll = 1}));
    CHECK(
        strstr(cuda->error(), formatted("%d bytes", (int)wf_entry_argument_bytes(caught, false))));
}

TEST(null_and_offsetof_compile_as_c_expanded_them)
{
    const wf_backend *const cuda = cuda_module();
    if (!cuda)
        return;
    stddef_macros(q, weft_shape(1), (weft_buffer){0}, (weft_buffer){0});
    CHECK(caught_compiles(cuda, (wf_variant){.unroll = 1}));
}

TEST(the_built_in_kernels_compile)
{
    const wf_backend *const cuda = cuda_module();
    if (!cuda)
        return;
    wf_text source = {0};
    wf_source_of_builtins(&source);
    CHECK(compiles(cuda, &source));
}

TEST(scans_and_sorts_compile)
{
    static const wf_pattern patterns[] = {
        {WF_INCLUSIVE_SCAN, WEFT_ADD, WEFT_KIND_FLOAT_, 8, 0, 0},
        {WF_EXCLUSIVE_SCAN, WEFT_MINIMUM, WEFT_KIND_SIGNED_, 4, 0, 0},
        {WF_SORT, WEFT_ADD, WEFT_KIND_FLOAT_, 4, 0, 0},
        {WF_SORT_BY_KEY, WEFT_ADD, WEFT_KIND_SIGNED_, 1, 8, 8},
        {WF_SORT_BY_KEY, WEFT_ADD, WEFT_KIND_UNSIGNED_, 8, 48, 16}};
    const wf_backend *const cuda = cuda_module();
    for (size_t k = 0; cuda && k < COUNT_OF(patterns); k++) {
        wf_text source = {0};
        wf_source_of_pattern(&source, &patterns[k]);
        CHECK(compiles(cuda, &source));
    }
}

TEST(packed_and_aligned_structs_have_the_hosts_layout)
{
    const wf_backend *const cuda = cuda_module();
    if (!cuda)
        return;
    laid_out(q, weft_shape(1), 'a', (roomy){{0}}, (weft_buffer){0});
    CHECK(caught_compiles(cuda, (wf_variant){.unroll = 1}));
}
