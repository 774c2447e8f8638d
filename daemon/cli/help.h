/* The text of --help, made from the commands' tables. */
#ifndef PROFD_CLI_HELP_H
#define PROFD_CLI_HELP_H

#include "daemon/cli/command.h"

struct cli_variable {
    const char *name, *help;
};

/* The environment variables that every command reads. Ends with {0}. */
extern const struct cli_variable cli_variables[];

/* profd as a whole, described like a command with no name. */
extern const struct cli_command cli_overview;

void cli_print_help(const struct cli_command *command);

/* "-o, --output FILE". Without a letter, it opens with that many spaces. */
char *cli_option_term_new(const struct cli_option *option, int indent);

#endif
