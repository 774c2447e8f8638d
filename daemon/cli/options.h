/* Groups of options that several commands share. */
#ifndef PROFD_CLI_OPTIONS_H
#define PROFD_CLI_OPTIONS_H

#include "daemon/cli/command.h"
#include "daemon/symbolize/symbolize.h"

struct cli_symbols {
    struct cli_list folders, source_maps;
    bool debuginfod;
};

extern const struct cli_option cli_symbol_options[];
#define CLI_SYMBOLS_GROUP(type, field)                                                             \
    {                                                                                              \
        "Symbols", cli_symbol_options, offsetof(type, field)                                       \
    }

/* Returns an exit status, after any message. The options then borrow from the settings. */
int cli_symbols_check(const struct cli_symbols *symbols, struct symbolize_options *options);

/* What a shell offers after --format. */
extern const char *const cli_formats[];

#endif
