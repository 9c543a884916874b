# Usage: awk -v stem=PATH -f blocks.awk PAGE
# Takes the C out of a page. A block with main() becomes PATH-LINE.c, and a text block right after
# it PATH-LINE.out. All other blocks go into PATH.parts, with their statements inside functions.

function start_block() {
    first = FNR + 1
    count = 0
}

function place(line, file) {
    printf "#line %d \"%s\"\n%s\n", first + line - 1, FILENAME, text[line] >file
}

function write_parts(    line, depth, is_statement, statements, copy) {
    depth = 0
    for (line = 1; line <= count; line++) {
        if (depth == 0 && text[line] ~ /^[^ {]/)
            is_statement = text[line] !~ /^(static |typedef |#|[A-Z_]+\()/
        copy = text[line]
        depth += gsub(/[({]/, "", copy) - gsub(/[)}]/, "", copy)
        if (is_statement)
            statements[line] = 1
        else
            print text[line] >(stem ".parts")
    }
    print "static void block_" first "(void) {" >(stem ".parts")
    for (line = 1; line <= count; line++)
        if (line in statements)
            place(line, stem ".parts")
    print "}" >(stem ".parts")
}

function end_block(    line, is_program) {
    for (line = 1; line <= count; line++)
        is_program = is_program || text[line] ~ /^int main\(/
    if (!is_program)
        return write_parts()
    program = stem "-" first
    program_end = FNR
    printf "#line %d \"%s\"\n", first, FILENAME >(program ".c")
    for (line = 1; line <= count; line++)
        print text[line] >(program ".c")
}

kind && $0 == "```" { if (kind == "c") end_block(); kind = ""; next }
kind == "c" { text[++count] = $0 }
kind == "output" { print >(program ".out") }
$0 == "```c" { kind = "c"; start_block() }
$0 == "```text" && FNR == program_end + 1 { kind = "output" }
