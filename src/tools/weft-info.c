/* weft-info: what Weft finds on this machine, and the options that a program would run with. */
#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <weft.h>

enum { EXIT_USAGE = 2 };

static const char usage[] =
    "Usage: weft-info [OPTIONS]\n"
    "Shows the topology, the devices, the back ends and the options in effect.\n"
    "\n"
    "  OPTIONS     a string for weft_open, such as threads=4,sim=2\n"
    "  -h, --help  show this text\n"
    "  --version   show the library's version\n";

static void print_row(const char *name, const char *text)
{
    printf("  %-14s %s\n", name, text);
}

static const char *or_error(const char *text)
{
    return text ? text : weft_error();
}

static void print_topology(weft_context *context)
{
    printf("\nTopology\n  %s\n", or_error(weft_device_description(context, "cpu")));
}

static void print_devices(weft_context *context)
{
    const char *device;
    printf("\nDevices\n");
    for (int32_t k = 0; (device = weft_device_name(context, k)) != NULL; k++)
        print_row(device, or_error(weft_device_description(context, device)));
}

static void print_backends(weft_context *context)
{
    const char *backend;
    printf("\nBack ends\n");
    for (int32_t k = 0; (backend = weft_backend_name(k)) != NULL; k++) {
        if (weft_device_description(context, backend))
            print_row(backend, "available");
        else if (strcmp(backend, "openmp") == 0) /* This tool itself has no OpenMP runtime. */
            print_row(backend, "available to programs that have an OpenMP runtime");
        else
            printf("  %-14s missing: %s\n", backend, weft_error());
    }
}

static void print_options(weft_context *context)
{
    const char *name;
    printf("\nOptions\n");
    for (int32_t k = 0; (name = weft_option_name(k)) != NULL; k++) {
        const char *value = or_error(weft_option(context, name));
        print_row(name, *value ? value : "(not set)");
    }
}

/* `variable` is what follows WEFT_, up to the '='. */
static bool is_variable_of(const char *variable, const char *option)
{
    while (*option && *variable == toupper((unsigned char)*option))
        variable++, option++;
    return !*option && *variable == '=';
}

static bool is_known(const char *variable)
{
    const char *name;
    for (int32_t k = 0; (name = weft_option_name(k)) != NULL; k++)
        if (is_variable_of(variable, name))
            return true;
    return is_variable_of(variable, "mpi_gpu_aware") ||
           strncmp(variable, "TEST_", strlen("TEST_")) == 0;
}

/* The library must ignore unknown WEFT_ variables, since they may be another program's. They may
 * also be typing errors, so this tool lists them. */
static void print_strange_variables(void)
{
    const char *heading = "\nVariables that name no option, and have no effect\n";
    for (char **entry = environ; *entry; entry++) {
        if (strncmp(*entry, "WEFT_", strlen("WEFT_")) != 0 || is_known(*entry + strlen("WEFT_")))
            continue;
        printf("%s  %s\n", heading, *entry);
        heading = "";
    }
}

static bool print_report(const char *options)
{
    weft_context *context = weft_open(options);
    if (!context)
        return false;
    printf("Weft %s\n", weft_version());
    print_topology(context);
    print_devices(context);
    print_backends(context);
    print_options(context);
    print_strange_variables();
    return weft_close(context) == WEFT_OK;
}

int main(int argc, char **argv)
{
    const char *argument = argc > 1 ? argv[1] : "";

    if (argc > 2) {
        fprintf(stderr, "weft-info: unexpected argument '%s'\n%s", argv[2], usage);
        return EXIT_USAGE;
    }
    if (strcmp(argument, "-h") == 0 || strcmp(argument, "--help") == 0) {
        fputs(usage, stdout);
    } else if (strcmp(argument, "--version") == 0) {
        printf("weft-info %s\n", weft_version());
    } else if (argument[0] == '-') {
        fprintf(stderr, "weft-info: unknown flag '%s'\n%s", argument, usage);
        return EXIT_USAGE;
    } else if (!print_report(*argument ? argument : NULL)) {
        fprintf(stderr, "weft-info: %s\n", weft_error());
        return EXIT_FAILURE;
    }
    if (fflush(stdout) != 0 || ferror(stdout)) {
        perror("weft-info: standard output");
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
