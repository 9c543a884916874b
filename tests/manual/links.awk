# Usage: awk -f links.awk PAGE...
# Prints each link between the pages that leads to no file or no heading. Run it in the top folder.

function anchor(heading) {
    heading = tolower(heading)
    sub(/^#+ /, "", heading)
    gsub(/[^a-z0-9_ -]/, "", heading)
    gsub(/ /, "-", heading)
    return heading
}

/^```/ { in_code = !in_code }
in_code || /^    / { next }
/^#+ / { headings[FILENAME "#" anchor($0)] = 1 }
{
    rest = $0
    gsub(/`[^`]*`/, "", rest)
    for (; match(rest, /\]\([^)]*\)/); rest = substr(rest, RSTART + RLENGTH)) {
        target = substr(rest, RSTART + 2, RLENGTH - 3)
        if (target ~ /^https?:/)
            continue
        folder = FILENAME
        sub(/[^\/]*$/, "", folder)
        target = target ~ /^#/ ? FILENAME target : folder target
        while (sub(/[a-z]+\/\.\.\//, "", target))
            continue
        links[target] = FILENAME ":" FNR
    }
}
END {
    for (target in links)
        if (target ~ /#/ ? !(target in headings) : (getline line <target) < 0)
            print links[target] ": no " target
}
