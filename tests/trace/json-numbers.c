/* Compares the numbers that the trace writes with those of printf. */
#include <inttypes.h>

#include "../support/harness.h"
#include "trace/json.h"

static void check_number(int64_t number)
{
    char text[WF_JSON_NUMBER], wanted[WF_JSON_NUMBER];
    *wf_json_number(text, number) = '\0';
    snprintf(wanted, sizeof wanted, "%" PRId64, wf_max(number, 0));
    CHECK_STRING(text, wanted);
    *wf_json_microseconds(text, number) = '\0';
    snprintf(wanted, sizeof wanted, "%" PRId64 ".%03" PRId64, wf_max(number, 0) / 1000,
             wf_max(number, 0) % 1000);
    CHECK_STRING(text, wanted);
}

TEST(small_numbers_are_exact)
{
    for (int64_t number = -2; number < 20000; number++)
        check_number(number);
}

TEST(so_are_those_of_every_length)
{
    for (int64_t power = 1; power <= INT64_MAX / 10; power *= 10)
        for (int64_t step = -1; step < 1000; step++) {
            check_number(10 * power + step);
            check_number(power + power / 113 * step);
        }
    check_number(INT64_MAX);
    check_number(INT64_MIN);
}
