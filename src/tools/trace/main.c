/* weft-trace says where the time of a traced run went. It does not link libweft. The data flows
 * through the subfolders in this order:
 *
 *   read/      parses the files
 *   run/       holds the run in flat arrays, on one clock
 *   analysis/  finds totals, paths and findings
 *   costs/     adds what the compiler knew: rates against limits, fusion and tiling, gradients
 *   output/    writes a report, a page (with the files of page/), a picture or a graph */
#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>

#include "tools/trace/output/output.h"

enum { EXIT_USAGE = 2, NARROWEST = 300, USUAL_WIDTH = 900, WIDEST = 100000 };

static const char usage[] =
    "Usage: weft-trace COMMAND [OPTION...] FILE...\n"
    "Reads traces that programs write under WEFT_TRACE=FILE.\n"
    "\n"
    "  report FILE...   where the time went, and what to change\n"
    "  html FILE...     one page with a timeline and the report, which works offline\n"
    "  svg FILE...      a timeline for print\n"
    "  dot FILE...      the task graph, for Graphviz\n"
    "  diff A B         what changed from one run to another, by kernel\n"
    "\n"
    "Several FILEs are the ranks of one run, and are joined. A FILE of - is standard input.\n"
    "\n"
    "  -o, --output OUT   write to OUT, and not to standard output\n"
    "  --json             report: as JSON\n"
    "  --from TIME        look only from this time of the run on, such as 1.5ms\n"
    "  --to TIME          look only up to this time\n"
    "  --range NAME       look only at the program's last range of this name\n"
    "  --width PIXELS     svg: the picture's width; 900 unless given\n"
    "  -h, --help, --version\n";

typedef enum { REPORT, HTML, SVG, DOT, DIFF, COMMAND_COUNT } command;

typedef struct {
    command what;
    const char *output;
    bool as_json;
    wf_excerpt excerpt;
    double width;
    char **files;
    int file_count;
} request;

WF_PRINTF(2, 3) static _Noreturn void quit(int status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)fputs("weft-trace: ", stderr);
    (void)vfprintf(stderr, format, arguments);
    va_end(arguments);
    (void)fputs(status == EXIT_USAGE ? "\nSee 'weft-trace --help'.\n" : "\n", stderr);
    exit(status);
}

static double time_from(const char *text)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    char *unit = NULL;
    const double number = strtod(text, &unit);
    for (size_t k = 0; k < WF_COUNT(units) && unit != text && number >= 0 && number < 1e18; k++)
        if (strcmp(unit, units[k]) == 0 || (number == 0 && !*unit) ||
            (k == 1 && strcmp(unit, WF_MICROSECONDS) == 0))
            return number * pow(1000, (double)k);
    quit(EXIT_USAGE, "'%s' is no time: give a number and ns, us, ms or s", text);
}

static double width_from(const char *text)
{
    char *end = NULL;
    const long width = strtol(text, &end, 10);
    if (*end || width < NARROWEST || width > WIDEST)
        quit(EXIT_USAGE, "'%s' is no width from %d to %d", text, NARROWEST, WIDEST);
    return (double)width;
}

static void check_request(request *asked, const char *word)
{
    static const char *const commands[] = {"report", "html", "svg", "dot", "diff"};
    while (asked->what < COMMAND_COUNT && strcmp(word, commands[asked->what]) != 0)
        asked->what++;
    if (asked->what == COMMAND_COUNT)
        quit(EXIT_USAGE, "there is no command '%s': use report, html, svg, dot or diff", word);
    if (asked->what == DIFF ? asked->file_count != 2 : !asked->file_count)
        quit(EXIT_USAGE, "%s needs %s", word, asked->what == DIFF ? "two traces" : "a trace");
    if (asked->as_json && asked->what != REPORT)
        quit(EXIT_USAGE, "--json is only for report");
    if (asked->width > 0 && asked->what != SVG)
        quit(EXIT_USAGE, "--width is only for svg");
    const bool has_times = isfinite(asked->excerpt.from) || isfinite(asked->excerpt.to);
    if (has_times && asked->excerpt.range)
        quit(EXIT_USAGE, "--range does not go with --from or --to");
    if (asked->excerpt.to <= fmax(asked->excerpt.from, 0))
        quit(EXIT_USAGE, "--to must be later than --from");
}

/* Returns the word that getopt_long reads next. After an error, `optind` does not show which
 * word was refused. */
static const char *next_option(char **words)
{
    while (*words && (**words != '-' || !(*words)[1]))
        words++;
    return *words;
}

static _Noreturn void print_and_exit(const char *text)
{
    if (fputs(text, stdout) < 0 || fflush(stdout) != 0)
        quit(EXIT_FAILURE, "cannot write '-': %s", strerror(errno));
    exit(EXIT_SUCCESS);
}

static request read_arguments(int argc, char **argv)
{
    static const struct option options[] = {{"output", required_argument, NULL, 'o'},
                                            {"json", no_argument, NULL, 'j'},
                                            {"from", required_argument, NULL, 'f'},
                                            {"to", required_argument, NULL, 't'},
                                            {"range", required_argument, NULL, 'r'},
                                            {"width", required_argument, NULL, 'w'},
                                            {"help", no_argument, NULL, 'h'},
                                            {"version", no_argument, NULL, 'v'},
                                            {NULL, 0, NULL, 0}};
    request asked = {.excerpt = {-INFINITY, INFINITY, NULL}};
    for (;;) {
        const char *const word = next_option(argv + optind);
        const int option = getopt_long(argc, argv, ":o:h", options, NULL);
        if (option == -1)
            break;
        switch (option) {
        case 'o':
            asked.output = optarg;
            break;
        case 'j':
            asked.as_json = true;
            break;
        case 'f':
            asked.excerpt.from = time_from(optarg);
            break;
        case 't':
            asked.excerpt.to = time_from(optarg);
            break;
        case 'r':
            asked.excerpt.range = optarg;
            break;
        case 'w':
            asked.width = width_from(optarg);
            break;
        case 'h':
        case 'v':
            print_and_exit(option == 'h' ? usage : "weft-trace " PACKAGE_VERSION "\n");
        default:
            quit(EXIT_USAGE, option == ':' ? "%s needs a value" : "there is no option %s", word);
        }
    }
    if (optind == argc) {
        (void)fputs(usage, stderr);
        exit(EXIT_USAGE);
    }
    asked.files = argv + optind + 1;
    asked.file_count = argc - optind - 1;
    check_request(&asked, argv[optind]);
    return asked;
}

static void load(wf_run *run, wf_analysis *analysis, char **paths, int count,
                 const wf_excerpt *excerpt)
{
    const bool is_whole = !excerpt->range && !isfinite(excerpt->from) && !isfinite(excerpt->to);
    for (int k = 0; k < count; k++) {
        FILE *const file = strcmp(paths[k], "-") == 0 ? stdin : fopen(paths[k], "rb");
        if (!file)
            quit(EXIT_FAILURE, "cannot read '%s': %s", paths[k], strerror(errno));
        if (!wf_run_read(run, file, paths[k]))
            quit(EXIT_FAILURE, "'%s' is refused: %s", paths[k], run->error);
        if (file != stdin)
            (void)fclose(file);
    }
    if (!wf_run_prepare(run, is_whole ? NULL : excerpt))
        quit(EXIT_FAILURE, "%s", run->error);
    wf_analyse(analysis, run);
}

static FILE *open_output(const request *asked)
{
    if (!asked->output || strcmp(asked->output, "-") == 0)
        return stdout;
    struct stat output, input;
    for (int k = 0; k < asked->file_count && stat(asked->output, &output) == 0; k++)
        if (stat(asked->files[k], &input) == 0 && input.st_dev == output.st_dev &&
            input.st_ino == output.st_ino)
            quit(EXIT_FAILURE, "'%s' is the trace itself, and is left as it is", asked->output);
    FILE *const out = fopen(asked->output, "w");
    if (!out)
        quit(EXIT_FAILURE, "cannot write '%s': %s", asked->output, strerror(errno));
    return out;
}

int main(int argc, char **argv)
{
    static wf_run runs[2];
    static wf_analysis analyses[2];
    const request asked = read_arguments(argc, argv);
    load(&runs[0], &analyses[0], asked.files, asked.what == DIFF ? 1 : asked.file_count,
         &asked.excerpt);
    if (asked.what == DIFF)
        load(&runs[1], &analyses[1], asked.files + 1, 1, &asked.excerpt);
    if (asked.what == HTML || asked.what == SVG || asked.what == DOT)
        wf_write_warnings(stderr, runs, "weft-trace: ");

    FILE *const out = open_output(&asked);
    if (asked.what == REPORT)
        (asked.as_json ? wf_write_report_json : wf_write_report)(out, analyses);
    else if (asked.what == HTML)
        wf_write_html(out, analyses);
    else if (asked.what == SVG)
        wf_write_svg(out, analyses, asked.width > 0 ? asked.width : USUAL_WIDTH);
    else if (asked.what == DOT)
        wf_write_dot(out, analyses);
    else
        wf_write_diff(out, &analyses[0], &analyses[1]);
    const bool has_failed = ferror(out);
    if (fclose(out) != 0 || has_failed)
        quit(EXIT_FAILURE, "cannot write '%s': %s", asked.output ? asked.output : "-",
             strerror(errno));
    for (size_t k = 0; k < WF_COUNT(runs); k++) {
        wf_analysis_free(&analyses[k]);
        wf_run_free(&runs[k]);
    }
    return EXIT_SUCCESS;
}
