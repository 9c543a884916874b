/* Prints a random kernel as C. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bodies.h"

typedef struct {
    const random_kernel *kernel;
    FILE *out;
    char *text;
    size_t length;
} printer;

static const char *const type_names[] = {"unsigned char", "int", "unsigned", "long", "size_t"};

static void print_node(printer *p, const node *n);

static void print_variable(printer *p, int64_t number)
{
    if (number < FIRST_LOCAL)
        fputc("ijnmu"[number], p -> out);
    else
        fprintf(p->out, "v%" PRId64, number);
}

/* In the pattern, @0 to @2 are the operands, @v is the variable, @o the operator, @t the type and
 * @# the tag. */
static void print_as(printer *p, const node *n, const char *pattern)
{
    for (const char *at = pattern; *at; at++) {
        if (*at != '@') {
            fputc(*at, p->out);
            continue;
        }
        at++;
        if (*at == 'v')
            print_variable(p, n->value);
        else if (*at == 'o' || *at == 't')
            fputs(*at == 't' ? type_names[n->type] : n->op ? n->op : "", p->out);
        else if (*at == '#')
            fprintf(p->out, "%td", FIRST_TAG + (n - p->kernel->nodes));
        else
            for (const node *part = n->operand[*at - '0']; part; part = part->next)
                print_node(p, part);
    }
}

static void print_access(printer *p, const node *n)
{
    fputc("abd"[n->value], p -> out);
    print_as(p, n, p->kernel->array_rank[n->value] == 2 ? "[@#, @0][@1]" : "[@#, @0]");
    print_as(p, n, n->kind == STORE ? " = @2;\n" : n->kind == ADD_TO ? " += @2;\n" : "");
}

static void print_node(printer *p, const node *n)
{
    static const char *const patterns[] = {
        [VARIABLE] = "@v",
        [CAST] = "(@t)@0",
        [CHOICE] = "(@0 ? @1 : @2)",
        [LOOKUP] = "table[(unsigned char)@0 % 5]",
        [CALL] = "help(d, @0, @1, n, m, u)",
        [COUNT_DOWN] = "@v--",
        [DECLARE] = "@t @v = @0;\n",
        [ASSIGN] = "@v @o= @0;\n",
        [BLOCK] = "{\n@0}\n",
        [IF] = "if (@0) {\n@1} else {\n@2}\n",
        [DO] = "do {\n@2} while (@0);\n",
        [SWITCH] = "switch (@0) {\ncase 1: case 3: @1default: @2case 0:;\n}\n",
        [BREAK] = "break;\n",
        [CONTINUE] = "continue;\n",
        [RETURN] = "return @0;\n",
        [GOTO_END] = "goto end;\n",
        [ABORT] = "abort();\n"};
    if (n->kind == CONSTANT) {
        fprintf(p->out, n->value < 0 ? "(%" PRId64 ")" : "%" PRId64, n->value);
    } else if (n->kind == BINARY) {
        const bool may_wrap =
            n->op[0] != n->op[1] ? strchr("%&<>!", n->op[0]) != NULL : n->op[0] == '=';
        print_as(p, n, may_wrap ? "(@0 @o (@#, @1))" : "(@0 @o @1)");
    } else if (n->kind == LOAD || n->kind == STORE || n->kind == ADD_TO) {
        print_access(p, n);
    } else if (n->kind == FOR) {
        print_as(p, n, "for (; @0; ");
        if (n->operand[1])
            print_as(p, n->operand[1], "@v @o= @0");
        print_as(p, n, ") {\n@2}\n");
    } else {
        print_as(p, n, patterns[n->kind]);
    }
}

static void start(printer *p, const random_kernel *kernel)
{
    p->kernel = kernel;
    p->out = open_memstream(&p->text, &p->length);
    if (!p->out)
        abort();
}

static char *finish(printer *p)
{
    fclose(p->out);
    return p->text;
}

char *body_text(const random_kernel *kernel)
{
    printer p;
    start(&p, kernel);
    fputs(kernel->rank == 1 ? "const long j = 0;\n" : "", p.out);
    print_node(&p, kernel->body);
    fputs("end:;\n", p.out);
    return finish(&p);
}

char *common_text(const random_kernel *kernel)
{
    printer p;
    start(&p, kernel);
    fputs("static const int table[] = {", p.out);
    for (int32_t k = 0; k < TABLE_LENGTH; k++)
        fprintf(p.out, "%" PRId64 ", ", kernel->table[k]);
    fputs("};\nstatic long help(const int *d, long i, long j, long n, int m, unsigned u)\n{\n",
          p.out);
    print_node(&p, kernel->helper);
    fputs("end: return 1;\n}\n", p.out);
    return finish(&p);
}

char *subscript_text(const subscript *declared)
{
    char first[128];
    int length = snprintf(first, sizeof first, "(%" PRId64 " * i", declared->slope[0]);
    if (declared->slope[1])
        length += snprintf(first + length, sizeof first - (size_t)length, " + %" PRId64 " * j",
                           declared->slope[1]);
    snprintf(first + length, sizeof first - (size_t)length, ") + %" PRId64, declared->offset);
    if (declared->divisor > 1)
        snprintf(first, sizeof first, "%c / %" PRId64 " + %" PRId64, declared->slope[0] ? 'i' : 'j',
                 declared->divisor, declared->offset);
    printer p;
    start(&p, NULL);
    if (declared->kind == EXACT || declared->kind == ALL)
        fputs(declared->kind == ALL ? "weft_all_()" : first, p.out);
    else if (declared->kind == SPAN)
        fprintf(p.out, "weft_between_(%s, %s + %" PRId64 ")", first, first, declared->size);
    else
        fprintf(p.out, "weft_%s_(%s, %" PRId64 ")", declared->kind == NEAR ? "near" : "periodic",
                first, declared->size);
    return finish(&p);
}
