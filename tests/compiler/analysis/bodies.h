/* Random kernels as trees, which can be printed for the compiler and run without it. */
#ifndef TESTS_COMPILER_ANALYSIS_BODIES_H
#define TESTS_COMPILER_ANALYSIS_BODIES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* In the order of their rank, so the greater of two promoted types is their common type. */
typedef enum { UCHAR, INT, UINT, LONG, ULONG } number_type;

typedef enum {
    /* Expressions */
    CONSTANT,
    VARIABLE,
    BINARY,
    CAST,
    CHOICE,
    LOAD,
    LOOKUP,     /* in a table of offsets */
    CALL,       /* of the helper */
    COUNT_DOWN, /* variable-- */

    /* Statements */
    DECLARE,
    ASSIGN,
    STORE,
    ADD_TO,
    BLOCK,
    IF,
    FOR,
    DO,
    SWITCH,
    BREAK,
    CONTINUE,
    RETURN,
    GOTO_END,
    ABORT,
} node_kind;

typedef struct node {
    node_kind kind;
    number_type type;
    const char *op; /* of an ASSIGN, NULL for a plain one */
    int64_t value;  /* a constant, a variable or an array */
    struct node *operand[3], *next;
} node;

/* The variables that every function has, and the arrays. Only the first array is written. */
enum { I, J, N, M, U, FIRST_LOCAL, MAX_VARIABLES = 24 };
enum { OUTPUT, INPUT, DATA, ARRAYS };

typedef enum { EXACT, NEAR, PERIODIC, SPAN, ALL } form;

/* The centre or the start is (slope[0] * i + slope[1] * j) / divisor + offset. */
typedef struct {
    form kind;
    int64_t slope[2], divisor, offset, size;
} subscript;

/* The text has this plus a node's number as the left operand of a comma: in the first index of each
 * access, and in the right operand of each operator that may wrap an index. */
enum { FIRST_TAG = 1000, MAX_NODES = 16384, TABLE_LENGTH = 5 };

typedef struct {
    int32_t rank, array_rank[ARRAYS];
    subscript subscripts[ARRAYS][2];
    int64_t table[TABLE_LENGTH];
    node *body, *helper;
    int32_t node_count;
    node nodes[MAX_NODES];
} random_kernel;

typedef struct {
    int64_t lo[2], hi[2], extent[ARRAYS][2];
    int64_t n, m, u;
} launch;

/* ---- generate.c */

int64_t between(uint64_t *state, int64_t least, int64_t greatest);
void generate_kernel(uint64_t *state, random_kernel *kernel);

/* ---- print.c. Each gives a text from malloc. */

char *body_text(const random_kernel *kernel);
char *common_text(const random_kernel *kernel);
char *subscript_text(const subscript *declared);

/* ---- run.c */

typedef enum { READS, WRITES, ADDS } access_kind;

typedef struct {
    int32_t tag, array;
    access_kind kind;
    int64_t index[2], stored;
} touch;

/* One evaluation of a tagged operator. */
typedef struct {
    int32_t tag;
    int64_t a, b, value;
} operation;

enum { MAX_EVENTS = 2048 };

typedef struct {
    bool is_undefined; /* C gives it no meaning, or it ran for too long */
    bool aborted;
    int32_t touch_count, operation_count;
    touch touches[MAX_EVENTS];
    operation operations[MAX_EVENTS];
} trace;

/* Runs one iteration. Every load gives a random number, wherever its index points. */
void run_iteration(const random_kernel *kernel, const launch *with, const int64_t *at,
                   uint64_t data_seed, trace *out);

int64_t subscript_start(const subscript *declared, const int64_t *at);
bool is_declared(const subscript *declared, const int64_t *at, int64_t index, int64_t extent);

#endif
