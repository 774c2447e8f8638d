# Fails on an #include that runs the wrong way. Give it the C files, as paths from the root.
BEGIN {
    count = split("base cpu binary store unwind symbolize ingest model symbol_api export report " \
        "serve cli", folders)
    for (i = 1; i <= count; i++)
        rank[folders[i]] = i
}

function allowed(from, to) {
    if (from[1] == "tests")
        return 1
    if (to[1] == "schema" || to[1] == "profd.h")
        return 1
    if (to[1] == "client")
        return from[1] == "client" || from[2] == "cli"
    return to[1] == "daemon" && from[1] == "daemon" &&
        (to[2] in rank) && rank[to[2]] <= rank[from[2]]
}

/^[ \t]*#[ \t]*include[ \t]*("|<(client|daemon|tests)\/)/ {
    split($0, quoted, /["<>]/)
    split(FILENAME, from, "/")
    split(quoted[2], to, "/")
    if (!allowed(from, to)) {
        printf "%s:%d: may not include %s; see docs/development.md\n", FILENAME, FNR, quoted[2]
        failed = 1
    }
}

END {
    exit failed
}
