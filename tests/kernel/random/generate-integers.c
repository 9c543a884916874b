/* Prints random bodies that mix integers of all types, with all of C's operators and conversions.
 *
 * No body has undefined behaviour. The generator knows nothing of C's rules for types, so each form
 * below is safe for operands of any integer type and value. */
#include <stdio.h>
#include <stdlib.h>

#include "integers.h"

#define COUNT_OF(array) (sizeof(array) / sizeof(array)[0])
#define ONE_OF(array) (array)[random_below(COUNT_OF(array))]

/* The first SMALL_TYPES have at most 32 bits, and the first WRAPPING_TYPES cannot overflow in an
 * update by a small number. Variable k has type k. */
static const char *const types[] = {
    "uint16_t", "bool",       "char",     "signed char",        "uint8_t",           "short",
    "unsigned", "enum level", "uint64_t", "unsigned long long", "unsigned __int128", "int",
    "long",     "long long",  "__int128"};
enum { SMALL_TYPES = 8, WRAPPING_TYPES = 11 };

static const char *const fields[] = {"f.small", "f.negative", "f.flags", "f.whole"};

static const char *const constants[] = {
    "0",           "1",           "7U",           "-1",
    "255",         "0x80",        "'\\377'",      "'a'",
    "32768",       "2147483647",  "2147483648",   "0x80000000",
    "0xffffffffL", "4294967295U", "037777777777", "-3LL",
    "HIGH",        "sizeof(int)", "INT64_MIN",    "0xffffffffffffffff",
    "INT32_MIN",   "(__int128)5", "16777217",     "9007199254740993"};

/* $x is an expression, $T any type, $U any but the first, and $S a small one. $a is + or - or *,
 * $b a bitwise operator, $c a comparison, and $d a division. $v is a variable, $w one of a wrapping
 * type, and $k a constant expression. */
static const char *const expressions[] = {
    "($T)$x",
    "($T)($T)$x",
    "($T)($x % 1000) $a ($U)($x % 100)",
    "($S)$x $a (unsigned)$x",
    "(long)$x $a (uint64_t)$x",
    "$x $a (unsigned __int128)$x",
    "(short)$x - (signed char)$x * (uint8_t)$x - (char)$x",
    "$x $d ($x & ~1 | 2)",
    "$x >> ($x & 31)",
    "(unsigned)$x << ($x & 31)",
    "(uint8_t)$x << ($x & 15)",
    "(unsigned __int128)$x << ($x & 127)",
    "$x $b $x",
    "$x $b $x $b $x",
    "$x $c $x",
    "$x $c $x $c $x $b $x",
    "$x && $x || !$x",
    "$x ? $x : $x",
    "$x & 1 ? $x : $x & 2 ? $x : $x",
    "~$x",
    "-($x % 1000)",
    "-(unsigned)$x",
    "sizeof(+$x)",
    "_Generic(+$x, int: 1, unsigned: 2, long: 3, unsigned long: 4, long long: 5, default: 6)",
    "(__int128)((float)($x >> 1) / 4)",
    "(__int128)((double)$x * 0.25)",
    "($x >> 1) $c (float)($x >> 1)",
    "(short)((int)($S)$x % 100 * 1.5F)",
};

static const char *const statements[] = {
    "$v = $x;",
    "$w $a= $x % 1000;",
    "$v $b= $x;",
    "$v $d= $x & ~1 | 2;",
    "$v >>= $x & 7;",
    "$v *= 0.25;",
    "r ^= $w++; r += --$w;",
    "r = ($v = $x) $c 100;",
    "if ($x $c $x) $v = $x; else if ($x & 1) $v ^= $x;",
    "for (int k = $x & 3; k >= 0; k--) { if ($x & k) continue; $w += k; if ($x $c k) break; }",
    "switch ($x & 3) { case 0: $v = $x; default: r++; break; case 2: $v |= $x; }",
    "{ $T t[3] = {$x, [2] = $x}; t[i % 3] ^= $x; r = hashed(t[0]) ^ hashed(t[2]); }",
    "{ static const $T t[] = {$k, $k}; r = hashed(t[i & 1]); }",
    "{ static const $T c = $k; r = hashed(c $b $x); }",
    "{ const $T c = $k; r = c ? hashed(c) : 5; }",
};

static uint64_t random_state;

static size_t random_below(size_t limit)
{
    random_state = random_state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (size_t)(random_state >> 33) % limit;
}

static void print_variable(size_t type_count)
{
    if (random_below(5))
        printf("v%zu", random_below(type_count));
    else
        printf("%s", ONE_OF(fields));
}

static void expand(const char *text, int depth, bool is_constant);

static void print_expression(int depth, bool is_constant)
{
    putchar('(');
    if (depth > 0 && random_below(5))
        expand(ONE_OF(expressions), depth - 1, is_constant);
    else if (is_constant || !random_below(4))
        printf("%s", ONE_OF(constants));
    else
        print_variable(COUNT_OF(types));
    putchar(')');
}

static const char *word_for(char letter)
{
    static const char *const arithmetic[] = {"+", "-", "*"};
    static const char *const bitwise[] = {"&", "|", "^"};
    static const char *const comparisons[] = {"<", "<=", ">", ">=", "==", "!="};
    switch (letter) {
    case 'T':
        return ONE_OF(types);
    case 'U':
        return types[1 + random_below(COUNT_OF(types) - 1)];
    case 'S':
        return types[random_below(SMALL_TYPES)];
    case 'a':
        return ONE_OF(arithmetic);
    case 'b':
        return ONE_OF(bitwise);
    case 'c':
        return ONE_OF(comparisons);
    default:
        return random_below(2) ? "/" : "%";
    }
}

static void expand(const char *text, int depth, bool is_constant)
{
    for (const char *at = text; *at; at++) {
        if (*at != '$')
            putchar(*at);
        else if (*++at == 'x' || *at == 'k')
            print_expression(depth, is_constant || *at == 'k');
        else if (*at == 'v' || *at == 'w')
            print_variable(*at == 'v' ? COUNT_OF(types) : WRAPPING_TYPES);
        else
            printf("%s", word_for(*at));
    }
}

static void print_body(size_t number)
{
    printf("DEFINE_BODY(%zu, uint64_t r = 0, all = 0; ", number);
    printf("struct fields f = {in[i][15], in[i][15] >> 3, in[i][15] >> 8, in[i][14]};\n");
    for (size_t k = 0; k < COUNT_OF(types); k++)
        printf("%s v%zu = in[i][%zu];\n", types[k], k, k);
    for (int k = 0; k + 1 < OUTPUTS; k++) {
        expand(statements[(number + (size_t)k) % COUNT_OF(statements)], 1, false);
        printf(" out[i][%d] = r + hashed(", k);
        print_expression(2, false);
        printf(");\n");
    }
    for (size_t k = 0; k < COUNT_OF(types); k++)
        printf("all = 3 * all + hashed(v%zu);\n", k);
    printf("out[i][%d] = all + f.small + f.negative + f.flags + f.whole;)\n", OUTPUTS - 1);
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        (void)fputs("Usage: generate-integers SEED COUNT\n", stderr);
        return EXIT_FAILURE;
    }
    const size_t count = strtoul(argv[2], NULL, 10);
    puts("#include \"integers.h\"\nINTEGERS_COMMON");
    for (size_t number = 0; number < count; number++) {
        random_state = strtoull(argv[1], NULL, 10) * 1000003 + number;
        print_body(number);
    }
    puts("const integer_body integer_bodies[] = {");
    for (size_t number = 0; number < count; number++)
        printf("{text_%zu, iteration_%zu},\n", number, number);
    puts("{0, 0}};");
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
