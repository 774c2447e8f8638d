/* The list of commands, in the order of `profd --help`. */
#ifndef PROFD_CLI_COMMANDS_H
#define PROFD_CLI_COMMANDS_H

#include "daemon/cli/command.h"

/* clang-format off */
#define CLI_COMMANDS(X) \
    /* Recording */ \
    X(record) \
    X(attach) \
    /* Looking */ \
    X(list) \
    X(url) \
    X(open) \
    X(export) \
    /* Answers */ \
    X(report) \
    X(top) \
    X(diff) \
    X(stat) \
    /* Housekeeping */ \
    X(serve) \
    X(import) \
    X(pin) \
    X(rm) \
    X(doctor) \
    X(help) \
    X(version) \
    /* For packagers */ \
    X(manual) \
    X(completion)
/* clang-format on */

#define CLI_DECLARE(name) extern const struct cli_command cli_##name##_command;
CLI_COMMANDS(CLI_DECLARE)
#undef CLI_DECLARE

/* NULL if there is none of that name. */
const struct cli_command *cli_find_command(const char *name);

/* Says that there is none, and what may have been meant. Returns CLI_USAGE. */
int cli_refuse_command(const char *name);

#endif
