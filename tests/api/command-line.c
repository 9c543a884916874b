/* Options from the command line, and from OMP_NUM_THREADS. */
#include <stdlib.h>

#include "../support/fixtures.h"

typedef struct {
    int count;
    char **of;
} command;

static command split(const char *line)
{
    command words = {0, scratch(strlen(line) * sizeof(char *))};
    for (char *rest = memcpy(scratch(strlen(line) + 1), line, strlen(line) + 1); rest;)
        words.of[words.count++] = strsep(&rest, " ");
    return words;
}

static const char *joined(command words)
{
    const char *line = "";
    for (int k = 0; k < words.count; k++)
        line = formatted("%s%s%s", line, k ? " " : "", words.of[k]);
    CHECK(words.of[words.count] == NULL);
    return line;
}

static void check_opens(const char *options, const char *line, const char *name, const char *value,
                        const char *left)
{
    command words = split(line);
    weft_context *const opened = weft_open_with_arguments(options, &words.count, words.of);
    CHECK_STRING(weft_option(opened, name), value);
    CHECK_STRING(joined(words), left);
    CHECK_OK(weft_close(opened));
}

static void check_fails(const char *options, const char *line, const char *says)
{
    command words = split(line);
    CHECK(weft_open_with_arguments(options, &words.count, words.of) == NULL);
    CHECK_ERROR_SAYS(says);
    CHECK_STRING(joined(words), line);
}

TEST(wefts_arguments_are_taken_and_the_rest_keep_their_order)
{
    check_opens(NULL, "p a --weft-threads=3 -b --weft-pin=0 c", "threads", "3", "p a -b c");
    check_opens(NULL, "p --weft-device-memory=1G", "device_memory", "1G", "p");
    check_opens(NULL, "p --weft_device_memory=1G", "device_memory", "1G", "p");
    check_opens(NULL, "p --weft-sim=1 --weft-sim=2", "sim", "2", "p");
    check_opens(NULL, "p --weft-cache=a,b=c-d", "cache", "a,b=c-d", "p");
    check_opens(NULL, "p --weft-sim=1 -- --weft-sim=2", "sim", "1", "p -- --weft-sim=2");
    check_opens(NULL, "--weft-sim=1 --weft --wefty=1", "sim", "0", "--weft-sim=1 --weft --wefty=1");
}

TEST(arguments_win_over_the_string_and_the_environment)
{
    setenv("WEFT_THREADS", "many", 1);
    check_opens("threads=2", "p --weft-threads=3", "threads", "3", "p");
    check_opens(NULL, "p --weft-threads=3", "threads", "3", "p");
    check_opens("threads=2", "p --weft-sim=1", "threads", "2", "p");
    unsetenv("WEFT_THREADS");
}

TEST(a_failure_names_the_argument_and_takes_none)
{
    check_fails(NULL, "p --weft-sim=1 --weft-threads=x a", "--weft-threads=x");
    check_fails(NULL, "p --weft-colour=red", "--weft-colour=red");
    check_fails(NULL, "p --weft-threads 4", "no value");
    check_fails(NULL, "p --weft-threads=2,sim=1", "--weft-threads=2,sim=1");
    check_fails(NULL, "p --weft-", "argument '--weft-'");
    check_fails("colour=red", "p --weft-sim=1", "colour");
    check_fails(NULL, "p --weft-trace=/dev/null/trace", "/dev/null/trace");
}

TEST(a_command_line_may_be_empty_but_not_missing)
{
    int count = 0;
    CHECK_OK(weft_close(weft_open_with_arguments(NULL, &count, NULL)));
    CHECK(weft_open_with_arguments(NULL, NULL, NULL) == NULL);
    CHECK_ERROR_SAYS("argc is NULL");
    count = 1;
    CHECK(weft_open_with_arguments(NULL, &count, NULL) == NULL);
    CHECK_ERROR_SAYS("argv is NULL");
    count = -1;
    CHECK(weft_open_with_arguments(NULL, &count, split("p a").of) == NULL);
    CHECK_ERROR_SAYS("negative");
}

static void check_threads(const char *variable, const char *options, const char *wanted)
{
    setenv("OMP_NUM_THREADS", variable, 1);
    check_opens(options, "p a", "threads", wanted, "p a");
    unsetenv("OMP_NUM_THREADS");
}

TEST(omp_num_threads_is_the_default_of_threads)
{
    weft_context *const plain = weft_open(NULL);
    const char *const malformed[] = {"",   "0",   "-7", "7x",
                                     "7,", "7,0", ",7", "99999999999999999999"};
    for (size_t k = 0; k < COUNT_OF(malformed); k++)
        check_threads(malformed[k], NULL, weft_option(plain, "threads"));
    CHECK_OK(weft_close(plain));

    check_threads("7", NULL, "7");
    check_threads(" 7 , 2", NULL, "7");
    check_threads("7", "threads=3", "3");
    setenv("WEFT_THREADS", "5", 1);
    check_threads("7", NULL, "5");
    unsetenv("WEFT_THREADS");
}
