/* A text that is past a limit of compiler.h is refused quickly, with a message that gives the
 * limit. Below the limits, the cost of reading and writing a text grows no faster than its length.
 */
#include <pthread.h>
#include <time.h>

#include "../../support/harness.h"
#include "codegen/host.h"
#include "compiler/compiler.h"
#include "text.h"

/* The text is start, then n times `opening`, middle, and n times `closing`. In those two, # stands
 * for the number of the repeat, and @ for the next number. `body` is NULL if the text is the body,
 * and else the text is WEFT_COMMON's, and @ in the body is n. */
typedef struct {
    const char *start, *opening, *middle, *closing, *body;
    int32_t below, above; /* values of n on each side of a limit */
    int32_t limit;
} pattern;

enum { NESTING = WF_MAX_NESTING, DEPTH = WF_MAX_EXPRESSION_DEPTH };

/* clang-format off */
static const pattern patterns[] = {
    {"out[0][0] = ", "(", "one", ")", NULL, NESTING - 10, 100000, NESTING},
    {"out[0][0] = ", "- ", "one", "", NULL, NESTING - 10, 100000, NESTING},
    {"", "{", "out[0][0] = 1;", "}", NULL, NESTING - 10, 100000, NESTING},
    {"", "if (in[0][0] == #) out[0][0] = #; else ", ";", "", NULL, NESTING - 10, 10000, NESTING},
    {"", "for (int k = 0; k < one; k++) ", "out[0][0]++", "", NULL, NESTING / 2, 10000, NESTING},
    {"out[0][0] = ", "in[0][", "0", "]", NULL, NESTING - 10, 100000, NESTING},
    {"out[0][0] = ", "in[0][0] == # ? # : ", "0", "", NULL, NESTING - 10, 10000, NESTING},
    {"out[0][0] = ", "({ 1 + ", "one", "; })", NULL, NESTING / 2 - 10, 100000, NESTING},
    {"int ", "*", "p", "", NULL, NESTING - 10, 100000, NESTING},
    {"", "struct { ", "int a;", "} a;", NULL, NESTING - 10, 100000, NESTING},
    {"out[0][0] = one", " + in[0][0]", "", "", NULL, DEPTH - 10, 100000, DEPTH},
    {"static int f0(int x) { return x; }", "static int f@(int x) { return f#(x) + 1; }", "", "",
     "out[0][0] = f@(one)", NESTING / 3 - 10, 10000, NESTING},
    {"struct { ", "int m#; ", "} s; s.m0 = 1", "", NULL, WF_MAX_MEMBERS, 100000, WF_MAX_MEMBERS},
    {"", "out[0][0] += in[0][#]; ", "", "", NULL, 4000, 200000, WF_MAX_TEXT_BYTES},
    {"int v0 = one; ", "int v@ = v# ^ one; if (v@ == 7) goto l#; l#:; ", "out[0][0] = v0", "", NULL, 8000, 200000, WF_MAX_TEXT_BYTES},
    {"static const int t[] = {", "#,", "};", "", "out[0][0] = t[one]", 40000, 400000, WF_MAX_NODES},
    {"static const double c0 = 1;", "static const double c@ = c# + c#;", "", "", "out[0][0] = c@ > 0", 8000, 200000, WF_MAX_TEXT_BYTES},
    {"static const char t[] = {[1", "0", "] = 1};", "", "out[0][0] = t[one]", 0, 8, WF_MAX_CONSTANT_BYTES},
    {"out[0][0] = ", "(one ? in : out)[", "0", "][0]", NULL, 0, 100, WF_MAX_NODES},
};
/* clang-format on */

static void add_numbered(wf_text *text, const char *part, int32_t number)
{
    for (const char *at = part; *at; at++) {
        if (*at == '#' || *at == '@')
            wf_text_format(text, "%d", number + (*at == '@'));
        else
            wf_text_append(text, at, 1);
    }
}

static const weft_kernel_ *kernel_for(const pattern *form, int32_t n)
{
    wf_text text = {0};
    wf_text body = {0};
    wf_text_add(&text, form->start);
    for (int32_t k = 0; k < n; k++)
        add_numbered(&text, form->opening, k);
    wf_text_add(&text, form->middle);
    for (int32_t k = 0; k < n; k++)
        add_numbered(&text, form->closing, k);
    wf_text_add(&text, ";");
    add_numbered(&body, form->body ? form->body : "", n - 1);
    wf_text_add(&body, ";");
    const weft_kernel_ *const kernel =
        kernel_of_text(form->body ? text.data : "", form->body ? body.data : text.data, 0);
    wf_text_free(&text);
    wf_text_free(&body);
    return kernel;
}

/* The processor's time, since other programs may be running. */
static double now(void)
{
    struct timespec time;
    (void)clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static weft_status compile(const pattern *form, int32_t n, double *seconds, size_t *bytes)
{
    const weft_kernel_ *const written = kernel_for(form, n);
    const wf_kernel *kernel = NULL;
    wf_text source = {0};
    const double start = now();
    const weft_status status = wf_kernel_get(written, &kernel);
    if (status == WEFT_OK)
        wf_source_for_host(&source, kernel);
    *seconds = now() - start;
    *bytes = source.length;
    wf_text_free(&source);
    return status;
}

TEST(a_text_past_a_limit_is_refused_quickly)
{
    for (const pattern *form = patterns; form < patterns + COUNT_OF(patterns); form++) {
        double seconds = 0;
        size_t bytes = 0;
        check_status(SITE(form->opening), compile(form, form->above, &seconds, &bytes),
                     WEFT_ERR_COMPILE);
        check_error_says(SITE(form->opening), formatted("the limit is %d", form->limit));
        check_true(SITE(formatted("'%s' took %g s", form->opening, seconds)),
                   seconds < (IS_SANITIZED ? 20 : 2));
    }
}

/* A cost that grew with the square of the length would be 64 times as high. */
TEST(below_the_limits_the_cost_is_linear)
{
    enum { FACTOR = 8 };
    for (const pattern *form = patterns; form < patterns + COUNT_OF(patterns); form++) {
        double seconds[2] = {0, 0};
        size_t bytes[2] = {0, 0};
        for (int k = 0; k < 2; k++)
            check_status(SITE(form->opening),
                         compile(form, form->below / (k ? 1 : FACTOR), &seconds[k], &bytes[k]),
                         WEFT_OK);
        /* The summary reads a statement once for each loop around it. */
        const double factor = strncmp(form->opening, "for", 3) == 0 ? FACTOR * FACTOR : FACTOR;
        check_true(
            SITE(formatted("'%s' took %g s and %g s", form->opening, seconds[0], seconds[1])),
            seconds[1] < 3 * factor * seconds[0] + (IS_SANITIZED ? 1 : 0.1));
        check_true(SITE(form->opening), bytes[1] < 2 * FACTOR * bytes[0]);
    }
}

static void *launch_the_deepest(void *memory)
{
    const weft_box shape = weft_shape(1, DEPTH * 2);
    const weft_buffer in = weft_buffer_wrap(ctx, "in", WEFT_TYPE(int64_t), shape, memory);
    const weft_buffer out =
        weft_buffer_wrap(ctx, "out", WEFT_TYPE(int64_t), shape, (int64_t *)memory + DEPTH * 2);
    for (const pattern *form = patterns; form < patterns + COUNT_OF(patterns); form++)
        if (form->limit == NESTING || form->limit == DEPTH)
            check_status(SITE(form->opening),
                         weft_event_wait(launch_text(q, kernel_for(form, form->below), 1, in, out)),
                         WEFT_OK);
    return NULL;
}

/* The C compiler is off, and no GPU source is saved: their own limits are not the subject. */
TEST(a_thread_with_a_small_stack_can_launch_the_deepest_kernels)
{
    pthread_attr_t attributes;
    pthread_t thread;
    CHECK_EQ(unsetenv("WEFT_SOURCES"), 0);
    reopen("cc=off");
    CHECK_EQ(pthread_attr_init(&attributes), 0);
    CHECK_EQ(pthread_attr_setstacksize(&attributes, (size_t)(IS_SANITIZED ? 1024 : 128) << 10), 0);
    if (CHECK_EQ(pthread_create(&thread, &attributes, launch_the_deepest,
                                scratch(sizeof(int64_t) * DEPTH * 4)),
                 0))
        CHECK_EQ(pthread_join(thread, NULL), 0);
    CHECK_EQ(pthread_attr_destroy(&attributes), 0);
}
