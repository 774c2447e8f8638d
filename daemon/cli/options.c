/* Groups of options that several commands share. */
#include "daemon/cli/options.h"

#include <string.h>
#include <sys/stat.h>

#include "daemon/cli/message.h"

const char *const cli_formats[] = {"gecko", "processed", "pprof", "folded", NULL};

const struct cli_option cli_window_options[] = {
    {"last", 0, CLI_DURATION, offsetof(struct cli_window, last_ns), "TIME",
     .help = "Only this much, back from the end, as in 10s", .least = 1},
    {"from", 0, CLI_DURATION, offsetof(struct cli_window, from_ns), "TIME",
     .help = "Begin this long after the recording's start"},
    {"to", 0, CLI_DURATION, offsetof(struct cli_window, to_ns), "TIME",
     .help = "End this long after the recording's start", .least = 1},
    {0},
};

int cli_window_check(const struct cli_window *window)
{
    if (window->last_ns && (window->from_ns || window->to_ns))
        return cli_usage_error("--last cannot go with --from or --to; give one or the other");
    if (window->to_ns && window->to_ns <= window->from_ns)
        return cli_usage_error("the window is empty; give a --to that is later than --from");
    return CLI_OK;
}

const struct cli_option cli_symbol_options[] = {
    {"symbols", 0, CLI_LIST, offsetof(struct cli_symbols, folders), "DIR",
     .help = "Look for debug files in this folder too (repeatable)"},
    {"source-map", 0, CLI_LIST, offsetof(struct cli_symbols, source_maps), "FROM=TO",
     .help = "Read source that was built below FROM from below TO (repeatable)"},
    {"debuginfod", 0, CLI_FLAG, offsetof(struct cli_symbols, debuginfod),
     .help = "Ask the servers in DEBUGINFOD_URLS for missing debug files"},
    {0},
};

int cli_symbols_check(const struct cli_symbols *symbols, struct symbolize_options *options)
{
    const char *servers = getenv("DEBUGINFOD_URLS");
    struct stat status;

    vec_each (folder, &symbols->folders)
        if (stat(*folder, &status) < 0 || !S_ISDIR(status.st_mode))
            return cli_usage_error("--symbols: '%s' is not a folder; name one that holds debug "
                                   "files",
                                   *folder);
    vec_each (map, &symbols->source_maps)
        if (!strchr(*map, '=') || **map == '=')
            return cli_usage_error("--source-map: '%s' is not FROM=TO; write it like /build=/src",
                                   *map);
    if (symbols->debuginfod && (!servers || !*servers))
        return cli_usage_error("--debuginfod has no server to ask; set DEBUGINFOD_URLS");
    *options = (struct symbolize_options){.symbol_folders = symbols->folders.items,
                                          .source_maps = symbols->source_maps.items,
                                          .debuginfod = symbols->debuginfod};
    return CLI_OK;
}
