/* Usage: loader PLUGIN WAY
 * Loads and unloads a plugin that uses Weft, which this program does not link. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "plugin.h"

static const char *path;
static void *library;
static const plugin_calls *calls;
static weft_context *ctx;
static weft_buffer left;
static pthread_barrier_t meeting;

static void require(bool holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "loader: %s\n", what);
    exit(EXIT_FAILURE);
}

static void load(void)
{
    library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    require(library, dlerror());
    calls = dlsym(library, "plugin");
    require(calls, "the plugin has no calls");
}

/* Occupies the plugin's old addresses afterwards. Otherwise the next load could reuse them, and
 * stale pointers would work by accident. */
static void unload(void)
{
    Dl_info about;
    require(dladdr(calls, &about), "the plugin has no address");
    const size_t size = (size_t)((const char *)calls - (char *)about.dli_fbase);
    require(dlclose(library) == 0 && !dlopen(path, RTLD_NOW | RTLD_NOLOAD), "the plugin stays");
    (void)mmap(about.dli_fbase, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

/* This thread ends only after the plugin is unloaded, so its thread-local destructors run then. */
static void *compute_and_stay(void *unused)
{
    require(calls->compute(ctx, &left) == 42, "the result is wrong");
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
    return unused;
}

static void fork_a_child(void)
{
    int status = 0;
    if (fork() == 0)
        _exit(EXIT_SUCCESS);
    require(wait(&status) > 0 && status == 0, "a fork fails");
}

static void use_once(bool closes)
{
    pthread_t thread;
    load();
    ctx = calls->open(NULL);
    require(pthread_create(&thread, NULL, compute_and_stay, NULL) == 0, "there is no thread");
    pthread_barrier_wait(&meeting);
    calls->keep_busy(ctx);
    require(!closes || calls->close(ctx) == WEFT_OK, "the close fails");
    unload();
    pthread_barrier_wait(&meeting);
    pthread_join(thread, NULL);
    fork_a_child();
    usleep(20000);
}

/* The context outlives the plugin, with a buffer and a trace that hold names from the plugin. */
static void outlive_the_plugin(void)
{
    load();
    ctx = calls->open("trace=/dev/null");
    require(calls->compute(ctx, &left) == 42, "the result is wrong");
    const plugin_calls wefts = *calls;
    unload();
    usleep(50000);
    load();
    require(strstr(calls->misuse(ctx, left), "int32_t"), "the buffer has lost its type");
    require(calls->compute(ctx, &left) == 42, "the result is wrong");
    unload();
    require(wefts.close(ctx) == WEFT_OK, "the close fails");
}

int main(int argc, char **argv)
{
    require(argc == 3, "give a plugin and a way");
    path = argv[1];
    pthread_barrier_init(&meeting, NULL, 2);
    if (strcmp(argv[2], "outlive") == 0)
        outlive_the_plugin();
    else
        for (int round = 0; round < 3; round++)
            use_once(strcmp(argv[2], "close") == 0);
    return EXIT_SUCCESS;
}
