/* The text of --help, made from the commands' tables. */
#ifndef PROFD_CLI_HELP_H
#define PROFD_CLI_HELP_H

#include "daemon/cli/command.h"

struct cli_variable {
    const char *name, *help;
};

/* The environment variables that every command reads. Ends with {0}. */
extern const struct cli_variable cli_variables[];

void cli_print_help(const struct cli_command *command);

/* "FILE", "gecko|pprof", or "" for a flag. */
char *cli_option_value_new(const struct cli_option *option);

#endif
