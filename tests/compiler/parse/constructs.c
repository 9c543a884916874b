/* Each construct of C means in generated code, on every device, what it means to the compiler that
 * built this file. */
#include <assert.h>
#include <complex.h>
#include <float.h>
#include <limits.h>
#include <stdalign.h>

#include "../../support/harness.h"
#include "language.h"
#include "library.h"
#include "text.h"

#define STORED(...) out[0][count++] = !!(__VA_ARGS__);
#define QUOTED(...) #__VA_ARGS__,

enum { MAX_CLAIMS = 64 };

typedef struct {
    const char *common, *body;
    const char *claims[MAX_CLAIMS + 1];
    void (*on_the_host)(int one, int64_t (*out)[MAX_CLAIMS]);
} group;

static void check_group(const group *claimed)
{
    int64_t by_the_host[1][MAX_CLAIMS] = {{0}};
    int64_t by_weft[MAX_CLAIMS] = {0};
    const weft_box shape = weft_shape(1, MAX_CLAIMS);
    const weft_buffer in = weft_buffer_create(ctx, "in", WEFT_TYPE(int64_t), shape);
    const weft_buffer out = weft_buffer_create(ctx, "out", WEFT_TYPE(int64_t), shape);
    CHECK_OK(weft_put(in, by_weft));
    CHECK_OK(weft_put(out, by_weft));
    launch_text(q, kernel_of_text(claimed->common, claimed->body, OWN_FLAGS), 1, in, out);
    if (!CHECK_OK(weft_wait(q)) || !CHECK_OK(weft_get(out, by_weft)))
        return;
    claimed->on_the_host(1, by_the_host);
    for (size_t k = 0; claimed->claims[k]; k++) {
        check_true(SITE(formatted("to the host's compiler, %s", claimed->claims[k])),
                   by_the_host[0][k]);
        check_true(SITE(claimed->claims[k]), by_weft[k]);
    }
}

#define TEST_GROUP(GROUP, name)                                                                    \
    GROUP##_COMMON static void host_##GROUP(int one, int64_t(*out)[MAX_CLAIMS])                    \
    {                                                                                              \
        int count = 0;                                                                             \
        GROUP##_CLAIMS(STORED)                                                                     \
    }                                                                                              \
                                                                                                   \
    TEST_EVERYWHERE(name)                                                                          \
    {                                                                                              \
        check_group(&(const group) {                                                               \
            WEFT_QUOTE_(GROUP##_COMMON), WEFT_QUOTE_(int count = 0; GROUP##_CLAIMS(STORED)),       \
                {GROUP##_CLAIMS(QUOTED)}, host_##GROUP                                             \
        });                                                                                        \
    }

/* The claims are in poor style on purpose. NOLINTBEGIN */
TEST_GROUP(INITIALIZERS, initializers_and_compound_literals_work)
TEST_GROUP(TYPES, conversions_enums_unions_and_bit_fields_work)
TEST_GROUP(CONTROL, jumps_recursion_and_the_keywords_of_cxx_work)
TEST_GROUP(TABLES, constant_tables_and_pointers_work)
TEST_GROUP(WIDE, integers_of_128_bits_work)
TEST_GROUP(COMPLEX, complex_numbers_work)

TEST_GROUP(LIBRARY, the_c_library_and_the_built_in_functions_work)

#include <tgmath.h>

TEST_GROUP(GENERIC, type_generic_mathematics_works)
/* NOLINTEND */

static void check_gives_1(const char *body, uint32_t flags)
{
    int64_t got = 0;
    const weft_buffer in = weft_buffer_create(ctx, "in", WEFT_TYPE(int64_t), weft_shape(1, 1));
    const weft_buffer out = weft_buffer_create(ctx, "out", WEFT_TYPE(int64_t), weft_shape(1, 1));
    CHECK_OK(weft_put(in, &got));
    CHECK_OK(weft_put(out, &got));
    launch_text(q, kernel_of_text("", body, flags), 1, in, out);
    CHECK_OK(weft_wait(q));
    CHECK_OK(weft_get(out, &got));
    check_integer(SITE(body), got, 1);
}

/* C11 has none of this, or has it as macros, so this file's compiler cannot check it. */
TEST(the_keywords_of_c23_and_of_cxx_are_read)
{
    check_gives_1(
        "constexpr int n = 1'000; alignas(8) bool flag = true; static_assert(n);"
        "enum small : uint8_t { LAST = 255 }; int *none = nullptr;"
        "out<:0:><:0:> = flag && !none && n + sizeof(enum small) + alignof(long) == 1009;",
        0);
    check_gives_1(
        "static const double roots[] = {sqrt(4.0), pow(9, 0.5)}; out[0][0] = roots[one] == 3;",
        WEFT_IS_CXX_);
    check_gives_1("out[0][0] = one and not (one xor 1) and sizeof('a') + sizeof(one < 2) == 2 and"
                  " signbit(-1.0F * one) + isinf(-1.0 / (one - 1)) == 2;",
                  WEFT_IS_CXX_);
}
