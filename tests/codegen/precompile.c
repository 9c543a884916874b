/* weft_compile and the option `sources`, as a program sees them. */
#include "../support/fixtures.h"

#define SOURCE "extern \"C\" __global__ void k(int *x) { *x = 1; }"

TEST(bad_arguments_are_refused)
{
    CHECK_INVALID(weft_compile(NULL, SOURCE, "gfx90a"));
    CHECK_INVALID(weft_compile(ctx, NULL, "gfx90a"));
    CHECK_INVALID(weft_compile(ctx, SOURCE, NULL));
    const char *const targets[] = {"",           "90",
                                   "gfx90a -O0", "gfx90a:xnack-",
                                   "SM_90",      "gfx00000000000000000000000000000000000000"};
    for (size_t k = 0; k < COUNT_OF(targets); k++) {
        CHECK_INVALID(weft_compile(ctx, SOURCE, targets[k]));
        CHECK_ERROR_SAYS(formatted("'%s' is no target", targets[k]));
    }
}

TEST(a_target_that_no_compiler_knows_is_a_missing_device)
{
    const char *const targets[] = {"gfx9999", "gfx", "sm_1"};
    for (size_t k = 0; k < COUNT_OF(targets); k++) {
        CHECK_STATUS(weft_compile(ctx, SOURCE, targets[k]), WEFT_ERR_NO_DEVICE);
        CHECK_ERROR_SAYS(formatted("no compiler for %s: ", targets[k]));
    }
}

static void check_compiler(const char *target)
{
    const weft_status status = weft_compile(ctx, SOURCE, target);
    if (status == WEFT_ERR_NO_DEVICE) {
        skip_case(formatted("%s", weft_error()));
        return;
    }
    CHECK_OK(status);
    CHECK_STATUS(weft_compile(ctx, "int x = not_declared;", target), WEFT_ERR_COMPILE);
    CHECK_ERROR_SAYS("not_declared");
    reopen("cache=/dev/null/cache");
    CHECK_STATUS(weft_compile(ctx, SOURCE, target), WEFT_ERR_SYSTEM);
    CHECK_ERROR_SAYS("/dev/null/cache");
}

/* These two cases load both the CUDA and the HIP module into this process. */
TEST(nvrtc_compiles_or_says_why_not)
{
    check_compiler("sm_80");
}

TEST(hiprtc_compiles_or_says_why_not)
{
    check_compiler("gfx90a");
}

TEST(the_c_compiler_compiles_or_says_why_not)
{
    static const char source[] = "int one(void) { return 1; }";
    CHECK_OK(weft_compile(ctx, source, "host"));
    CHECK_STATUS(weft_compile(ctx, "int x = not_declared;", "host"), WEFT_ERR_COMPILE);
    CHECK_ERROR_SAYS("not_declared");
    reopen("cache=/dev/null/cache");
    CHECK_STATUS(weft_compile(ctx, source, "host"), WEFT_ERR_SYSTEM);
    CHECK_ERROR_SAYS("/dev/null/cache");
    reopen("cache=off,cc=off");
    CHECK_STATUS(weft_compile(ctx, source, "host"), WEFT_ERR_NO_DEVICE);
    CHECK_ERROR_SAYS("no compiler for host: the option cc is off");
}

TEST(a_folder_for_sources_that_cannot_be_written_fails_the_open)
{
    CHECK(weft_open("sources=/dev/null/sources") == NULL);
    CHECK_ERROR_SAYS("option sources: cannot write to '/dev/null/sources'");
}

TEST(with_no_gpu_hip_is_a_missing_device_and_the_rest_runs)
{
    if (weft_device_description(ctx, "hip")) {
        skip_case("there is a GPU");
        return;
    }
    const weft_buffer x = ramp(weft_shape(3));
    CHECK_STATUS(weft_buffer_set_layout(x, "hip", (const int32_t[]){0}), WEFT_ERR_NO_DEVICE);
    CHECK(weft_queue_create(ctx, "hip", 0) == NULL);
    CHECK_ERROR_SAYS("no device hip:0: ");
    kernel_add(weft_queue_create(ctx, "any", 0), x, 1);
    CHECK_INTS(x, 1, 2, 3);
}
