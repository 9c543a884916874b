/* Bodies that are far larger than real ones. The analysis may give up on them, but it must stay
 * right and take little time. */
#include <time.h>

#include "findings.h"
#include "util/text.h"

#define LINE "i=1:1000; out double v[9000]; in double u[9000]; long n=1000"

static double processor_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* Each copy of a part has its number in place of each #. */
static void add_copies(wf_text *text, const char *part, int32_t count)
{
    for (int32_t k = 0; k < count; k++)
        for (const char *at = part; *at; at++)
            *at == '#' ? wf_text_format(text, "%d", k) : wf_text_append(text, at, 1);
}

static const char *findings_for(const char *start, const char *part, int32_t count,
                                const char *middle, const char *closing)
{
    wf_text body = {0};
    wf_text_add(&body, start);
    add_copies(&body, part, count);
    wf_text_add(&body, middle);
    add_copies(&body, closing, count);
    const double before = processor_seconds();
    const char *const line = findings(LINE, "", body.data);
    const double seconds = processor_seconds() - before;
    if (!CHECK(seconds < (IS_SANITIZED ? 20 : 2)))
        note("%d times '%s' took %.1f s", count, part, seconds);
    wf_text_free(&body);
    return line;
}

TEST(a_body_with_thousands_of_accesses_is_proved_or_guarded)
{
    CHECK_STRING(findings_for("double s = 0;", "s += u[i + #];", 2000, "v[i] = s;", ""),
                 "v[i] overwritten, u[i+0:1999]");
    CHECK_STRING(findings_for("double s = 0;", "s += u[i + #];", 6000, "v[i] = s;", ""),
                 "v[*] guarded races, u[*] guarded");
    CHECK(
        strstr(findings_for("", "if (u[i] > #) v[(i * 7 + #) % n] = i;", 1000, "", ""), " races"));
}

TEST(unrolling_gives_way_before_the_analysis_does)
{
    CHECK_STRING(
        findings_for("double s = 0; for (int a = 0; a < 27; a++) for (int b = 0; b < 27; b++) {",
                     "s += u[i + a + b + #];", 40, "} v[i] = s;", ""),
        "v[i] overwritten, u[i+0:91]");
}

TEST(many_conditions_on_data_do_not_hide_an_edge)
{
    CHECK_STRING(
        findings_for("if (i < 2) return;", "if (u[i] == #) return;", 50, "v[i] = u[i - 2];", ""),
        "v[i], u[i-2:0]");
    CHECK_STRING(findings_for("if (i < 2) return; double s = 0;",
                              "switch ((int)u[i]) { case 1: s++; case 2: break; }", 300,
                              "v[i] = u[i - 2];", ""),
                 "v[i], u[i-2:0]");
}

TEST(deep_and_tangled_bodies_take_little_time)
{
    CHECK(strstr(
        findings_for("long x = i;", "x = x % 3 ? x * x + # : x / 2 + x;", 20000, "v[x] = 1;", ""),
        "guarded"));
    CHECK(strstr(findings_for("long x = 0;",
                              "for (long k = 0; k < n; k++) { if (u[k] > 0) return; x++;", 300,
                              "v[x] = i;", "}"),
                 "guarded"));
    CHECK(strstr(
        findings_for("long x = i;", "if (x & #) x ^= u[x & 7] > 0;", 5000, "v[x + 8500] = 1;", ""),
        "guarded"));
}
