/* Options, the environment, and what a context says about itself. */
#include <unistd.h>

#include "../support/fixtures.h"

static void check_option(const char *options, const char *name, const char *wanted)
{
    weft_context *const opened = weft_open(options);
    if (!CHECK(opened != NULL))
        return;
    CHECK_STRING(weft_option(opened, name), wanted);
    CHECK_OK(weft_close(opened));
}

static void check_open_fails(const char *options, const char *named)
{
    weft_context *const opened = weft_open(options);
    if (CHECK(opened == NULL)) {
        CHECK_ERROR_SAYS(named);
        return;
    }
    note("accepted: %s", options);
    weft_close(opened);
}

TEST(no_options_give_the_first_gpu_or_else_the_cpu)
{
    const char *const nothing[] = {NULL, ""};
    for (size_t k = 0; k < COUNT_OF(nothing); k++) {
        weft_context *const opened = weft_open(nothing[k]);
        CHECK_STRING(weft_queue_device(weft_queue_create(opened, NULL, 0)),
                     first_gpu ? first_gpu : "cpu");
        CHECK_OK(weft_close(opened));
    }
}

TEST(each_option_is_read_from_the_string_and_from_its_variable)
{
    static const struct {
        const char *name, *variable, *value;
    } options[] = {
        {"threads", "WEFT_THREADS", "3"},
        {"device", "WEFT_DEVICE", "sim"},
        {"device_memory", "WEFT_DEVICE_MEMORY", "64M"},
        {"sim", "WEFT_SIM", "2"},
        {"sim_bandwidth", "WEFT_SIM_BANDWIDTH", "2G"},
        {"sim_fault", "WEFT_SIM_FAULT", "copy:3"},
        {"trace", "WEFT_TRACE", "/dev/null"},
        {"check", "WEFT_CHECK", "1"},
        {"bind", "WEFT_BIND", "0"},
        {"chunk", "WEFT_CHUNK", "100"},
    };
    for (size_t k = 0; k < COUNT_OF(options); k++) {
        const char *const name = options[k].name, *const value = options[k].value;
        check_option(formatted("%s=%s", name, value), name, value);
        setenv(options[k].variable, value, 1);
        check_option(NULL, name, value);
        unsetenv(options[k].variable);
    }
}

TEST(the_string_wins_over_the_environment_option_by_option)
{
    setenv("WEFT_THREADS", "3", 1);
    setenv("WEFT_SIM", "2", 1);
    check_option("threads=1", "threads", "1");
    check_option("threads=1", "sim", "2");
    setenv("WEFT_THREADS", "many", 1);
    check_option("threads=1", "threads", "1");
    unsetenv("WEFT_THREADS");
    unsetenv("WEFT_SIM");
}

TEST(an_unknown_name_is_an_error_that_names_it)
{
    check_open_fails("colour=red", "colour");
    check_open_fails("threads=2,thraeds=2", "thraeds");
    check_open_fails("verbose", "verbose");
    CHECK(weft_option(ctx, "colour") == NULL);
    CHECK_ERROR_SAYS("colour");
}

TEST(a_bad_value_is_an_error_that_names_its_option)
{
    static const char *const bad[][2] = {
        {"threads", ""},
        {"threads", "-1"},
        {"threads", "two"},
        {"threads", "2x"},
        {"threads", "1.5"},
        {"threads", "99999999999999999999"},
        {"device", "abacus"},
        {"device", "sim:"},
        {"device", "sim:-1"},
        {"device", "cuda:x"},
        {"device_memory", "64Q"},
        {"device_memory", "-1M"},
        {"device_memory", "M"},
        {"device_memory", "99999999999T"},
        {"sim", "-1"},
        {"sim_bandwidth", "fast"},
        {"sim_fault", "copy:0"},
        {"sim_fault", "meteor:1"},
        {"check", "2"},
        {"bind", "maybe"},
        {"chunk", "-4"},
        {"threads", "on"},
        {"device", "off"},
        {"pin", "2"},
        {"stall", "10 parsecs"},
        {"stall", "s"},
        {"stall", "99999999999h"},
        {"exit_wait", "auto"},
        {"trace", "/dev/null/trace.json"},
    };
    for (size_t k = 0; k < COUNT_OF(bad); k++)
        check_open_fails(formatted("%s=%s", bad[k][0], bad[k][1]), bad[k][0]);
    check_open_fails("threads", "threads");
}

TEST(names_and_values_are_read_as_people_type_them)
{
    static const char *const typed[][4] = {
        {"check", "WEFT_CHECK", "ON", "1"},
        {"check", "WEFT_CHECK", " True ", "1"},
        {"check", "WEFT_CHECK", "yes\r", "1"},
        {"fuse", "WEFT_FUSE", "Off", "0"},
        {"fuse", "WEFT_FUSE", "FALSE", "0"},
        {"fuse", "WEFT_FUSE", "\tno", "0"},
        {"pin", "WEFT_PIN", "AUTO", "auto"},
        {"pin", "WEFT_PIN", "on", "1"},
        {"sim", "WEFT_SIM", "yes", "1"},
        {"threads", "WEFT_THREADS", " 3 ", "3"},
        {"device_memory", "WEFT_DEVICE_MEMORY", "none", "0"},
        {"device_memory", "WEFT_DEVICE_MEMORY", "1.5 gib ", "1.5 gib"},
        {"sim_fault", "WEFT_SIM_FAULT", "0", "off"},
        {"sim_fault", "WEFT_SIM_FAULT", "COPY:3", "COPY:3"},
        {"stall", "WEFT_STALL", "OFF", "0"},
        {"stall", "WEFT_STALL", "10s", "10s"},
        {"stall", "WEFT_STALL", "2 Min", "2 Min"},
        {"cache", "WEFT_CACHE", "No", "off"},
        {"sources", "WEFT_SOURCES", "0", "off"},
    };
    for (size_t k = 0; k < COUNT_OF(typed); k++) {
        const char *const *const row = typed[k];
        const char *const before = getenv(row[1]) ? formatted("%s", getenv(row[1])) : "";
        check_option(formatted("%s=%s", row[0], row[2]), row[0], row[3]);
        setenv(row[1], row[2], 1);
        check_option(NULL, row[0], row[3]);
        setenv(row[1], before, 1);
    }
    check_option(" Device-Memory = 64m , THREADS=3", "device_memory", "64m");
    setenv("WEFT_FUSE", " \r", 1);
    check_option(NULL, "fuse", "1");
    unsetenv("WEFT_FUSE");
    CHECK_STRING(weft_queue_device(weft_queue_create(ctx, " SIM:0 ", 0)), "sim:0");
    CHECK_STRING(weft_queue_device(weft_queue_create(ctx, "Cpu + sim", 0)), "cpu+sim:0");
}

static int trace_with_each_word(void)
{
    static const char *const words[] = {"0", "OFF", "false", "none", " No", "1", "On", "true"};
    char folder[] = "/tmp/weft-options-XXXXXX";
    if (!CHECK(mkdtemp(folder) && chdir(folder) == 0))
        return 1;
    for (size_t k = 0; k < COUNT_OF(words); k++) {
        setenv("WEFT_TRACE", words[k], 1);
        CHECK_OK(weft_close(weft_open(NULL)));
        CHECK_EQ(unlink("weft-trace.json") == 0, k >= 5);
    }
    CHECK(rmdir(folder) == 0); /* fails if another file was created */
    return 0;
}

TEST(a_word_for_on_or_off_is_not_the_name_of_a_trace)
{
    CHECK_EQ(run_in_child(trace_with_each_word), 0);
}

TEST(messages_escape_control_characters)
{
    check_open_fails("threads=2\033[2J\nx", "'2\\x1b[2J\\x0ax'");
    check_open_fails("a\tb\xff\xc2\x9b\xc3\xa9=1", "'a\\x09b\\xff\\xc2\\x9b\xc3\xa9'");
    const weft_buffer x = weft_buffer_create(ctx, "one\ntwo\r", WEFT_TYPE(int), weft_shape(1));
    CHECK_INVALID(weft_slice(x, weft_shape(2)).status);
    CHECK_ERROR_SAYS("buffer 'one\\x0atwo\\x0d'");

    char *const long_name = memset(scratch(5000), 1, 4999);
    CHECK(weft_option(ctx, long_name) == NULL);
    CHECK(strlen(weft_error()) > 4000 && !strchr(weft_error(), 1));
}

TEST(a_bad_variable_is_an_error_that_names_it)
{
    setenv("WEFT_THREADS", "many", 1);
    check_open_fails(NULL, "WEFT_THREADS");
    unsetenv("WEFT_THREADS");
}

TEST(the_options_in_effect_open_an_equal_context)
{
    reopen("sim=2,device_memory=1G,chunk=7");
    const char *all = "", *name;
    for (int32_t k = 0; (name = weft_option_name(k)); k++)
        all = formatted("%s%s%s=%s", all, k ? "," : "", name, weft_option(ctx, name));
    for (int32_t k = 0; (name = weft_option_name(k)); k++)
        check_option(all, name, weft_option(ctx, name));
    CHECK(strstr(all, "device_memory=1G") != NULL);
    CHECK(weft_option_name(-1) == NULL);
}

TEST(every_listed_device_has_a_description_and_takes_a_queue)
{
    reopen("sim=2");
    CHECK_STRING(weft_device_name(ctx, 0), "cpu");
    CHECK(weft_device_name(ctx, -1) == NULL);
    int sims = 0;
    const char *name;
    for (int32_t k = 0; (name = weft_device_name(ctx, k)); k++) {
        const char *const description = weft_device_description(ctx, name);
        CHECK(description && *description && !strchr(description, '\n'));
        CHECK_STRING(weft_queue_device(weft_queue_create(ctx, name, 0)), name);
        sims += strncmp(name, "sim:", 4) == 0;
    }
    CHECK_EQ(sims, 2);
}

TEST(naming_sim_implies_one_such_device)
{
    CHECK_STRING(weft_queue_device(weft_queue_create(ctx, "sim", 0)), "sim:0");
    CHECK_STRING(weft_queue_device(weft_queue_create(ctx, "sim:0", 0)), "sim:0");
    CHECK(weft_queue_create(ctx, "sim:1", 0) == NULL);
    CHECK_ERROR_SAYS("sim:1");
}

TEST(gpu_means_a_real_one)
{
    reopen("sim=1");
    weft_queue *const gpu = weft_queue_create(ctx, "gpu", 0);
    if (first_gpu)
        CHECK_STRING(weft_queue_device(gpu), first_gpu);
    else
        CHECK(gpu == NULL);
}

TEST(a_queue_on_any_device_runs_work)
{
    const weft_buffer x = ramp(weft_shape(3));
    kernel_add(weft_queue_create(ctx, "any", 0), x, 1);
    CHECK_INTS(x, 1, 2, 3);
}

TEST(a_missing_device_is_explained)
{
    const char *const missing[] = {"cuda:999", "hip:999", "sim:9", "abacus"};
    for (size_t k = 0; k < COUNT_OF(missing); k++) {
        CHECK(weft_device_description(ctx, missing[k]) == NULL);
        CHECK(weft_queue_create(ctx, missing[k], 0) == NULL);
        CHECK_ERROR_SAYS(missing[k]);
    }
}

TEST(back_ends_statuses_and_the_version_have_names)
{
    const char *const backends[] = {"cpu", "cuda", "hip", "sim", "openmp", "serial"};
    for (int32_t k = 0; k < 6; k++)
        CHECK_STRING(weft_backend_name(k), backends[k]);
    CHECK(weft_backend_name(6) == NULL && weft_backend_name(-1) == NULL);
#define CHECK_NAME(status, value) CHECK_STRING(weft_status_name(status), #status);
    WEFT_STATUSES(CHECK_NAME)
    CHECK(weft_status_name((weft_status)1000) != NULL);
    CHECK_STRING(weft_version(), PACKAGE_VERSION);
}

TEST(a_trace_that_cannot_be_finished_fails_the_close)
{
    reopen("trace=/dev/full");
    fill(q, zeros(weft_shape(4)), 1);
    CHECK_STATUS(close_context(), WEFT_ERR_SYSTEM);
    CHECK_ERROR_SAYS("/dev/full");
}

TEST_EVERYWHERE(check_leaves_a_correct_program_alone)
{
    reopen("check=1");
    const weft_buffer y = zeros(weft_shape(3));
    kernel_double(q, y, ramp(weft_shape(3)));
    CHECK_INTS(y, 0, 2, 4);
}
