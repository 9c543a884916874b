/* Named cases that print TAP. The harness has main(), and runs a file's cases in order.
 * WEFT_TEST_CASE=TEXT runs only those whose title holds TEXT, and WEFT_TEST_FILE=NAME only those
 * that are defined in the source file of that name. */
#ifndef TESTS_HARNESS_H
#define TESTS_HARNESS_H

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <weft.h>

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define IS_SANITIZED 1
#elif defined(__has_feature)
#define IS_SANITIZED (__has_feature(address_sanitizer) || __has_feature(thread_sanitizer))
#else
#define IS_SANITIZED 0
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { ON_CPU = 1, ON_SIM = 2, ON_CUDA = 4, ON_HIP = 8, ON_GPUS = 12 } test_devices;

typedef struct test_case {
    const char *name, *file;
    void (*run)(void);
    int devices, line;
    struct test_case *next;
} test_case;

void test_register(test_case *added);

#define TEST_ON(devices, name)                                                                     \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        static test_case self = {#name, __FILE__, name, devices, __LINE__, NULL};                  \
        test_register(&self);                                                                      \
    }                                                                                              \
    static void name(void)

#define TEST(name) TEST_ON(ON_CPU, name)
#define TEST_SIM(name) TEST_ON(ON_SIM, name)
#define TEST_GPUS(name) TEST_ON(ON_GPUS, name)
#define TEST_CUDA(name) TEST_ON(ON_CUDA, name)
#define TEST_HIP(name) TEST_ON(ON_HIP, name)
#define TEST_OFF_CPU(name) TEST_ON(ON_SIM | ON_GPUS, name)
#define TEST_EVERYWHERE(name) TEST_ON(ON_CPU | ON_SIM | ON_GPUS, name)

/* Each case starts with a new context and an out-of-order queue on `device`. Unless the case closes
 * the context itself, the harness does, and expects WEFT_OK. */
extern weft_context *ctx;
extern weft_queue *q;
extern const char *device;

/* The first real GPU's name, or NULL. */
extern const char *first_gpu;

/* A program that runs as several processes sets this before main. */
typedef struct {
    weft_context *(*open)(const char *options);
    /* Called after each case: whether the case failed on any process. */
    bool (*any)(bool has_failed);
    bool is_quiet; /* another process prints the results */
} test_processes;

extern test_processes processes;

/* Replaces `ctx` and `q` with new ones, which have these options added. */
void reopen(const char *options);
weft_status close_context(void);

/* Returns zeroed memory that lasts until the case's context has closed. Call it only on the case's
 * own thread. */
void *scratch(size_t bytes);
void free_scratch(void);
const char *formatted(const char *format, ...) __attribute__((format(printf, 1, 2)));

void skip_case(const char *reason);
void note(const char *format, ...) __attribute__((format(printf, 1, 2)));
bool case_has_failed(void);

/* For a case with many rounds. Restarts the case's time limit, and names the round in the report of
 * a hang or a crash. */
void name_progress(const char *name, uint64_t round);

/* Returns how many of its usual rounds a case runs: WEFT_TEST_PERCENT of them, and at least one. */
int64_t rounds_of(int64_t usual);
bool is_a_short_run(void);

/* For a case that needs many gigabytes. In a short run, marks the case as skipped and returns
 * true. */
bool skips_largest_case(void);

/* Runs `body` in a forked child that exits with its result, or with 1 after a failed check. Returns
 * the exit status, or 128 plus the signal. */
int run_in_child(int (*body)(void));

/* Checks work on any thread, and return whether they held. The case goes on after a failure. */
typedef struct {
    const char *file;
    int line;
    const char *text;
} check_site;

static inline check_site site_of(const char *file, int line, const char *text)
{
    const check_site site = {file, line, text};
    return site;
}

bool check_true(check_site site, bool holds);
bool check_integer(check_site site, int64_t got, int64_t wanted);
bool check_real(check_site site, double got, double wanted);
bool check_status(check_site site, weft_status got, weft_status wanted);
bool check_string(check_site site, const char *got, const char *wanted);
bool check_error_says(check_site site, const char *part);
bool check_refused(check_site site, weft_event event, weft_status wanted);

#define SITE(text) site_of(__FILE__, __LINE__, text)
#define CHECK(condition) check_true(SITE(#condition), condition)
#define CHECK_EQ(got, wanted) check_integer(SITE(#got), (int64_t)(got), (int64_t)(wanted))
#define CHECK_REAL(got, wanted) check_real(SITE(#got), got, wanted)
#define CHECK_STRING(got, wanted) check_string(SITE(#got), got, wanted)
#define CHECK_STATUS(got, wanted) check_status(SITE(#got), got, wanted)
#define CHECK_OK(got) check_status(SITE(#got), got, WEFT_OK)
#define CHECK_INVALID(got) check_status(SITE(#got), got, WEFT_ERR_INVALID)
#define CHECK_ERROR_SAYS(part) check_error_says(SITE("weft_error()"), part)

/* Checks that a submission to `q` is refused, and that the next wait reports the refusal. */
#define CHECK_REFUSED_WITH(event, wanted) check_refused(SITE(#event), event, wanted)
#define CHECK_REFUSED(event) check_refused(SITE(#event), event, WEFT_ERR_INVALID)

#define COUNT_OF(array) (sizeof(array) / sizeof(array)[0])

#ifdef __cplusplus
}
#endif

#endif
