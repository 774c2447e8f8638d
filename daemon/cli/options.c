/* Groups of options that several commands share. */
#include "daemon/cli/options.h"

#include <string.h>
#include <sys/stat.h>

#include "daemon/cli/message.h"

const char *const cli_formats[] = {"gecko", "processed", "pprof", "folded", "svg", "profd", NULL};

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
