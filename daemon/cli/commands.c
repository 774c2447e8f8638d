/* The list of commands, as a table. */
#include "daemon/cli/commands.h"

#include <string.h>

#define ADDRESS(name) &cli_##name##_command,
const struct cli_command *const cli_commands[] = {CLI_COMMANDS(ADDRESS) NULL};

const struct cli_command *cli_find_command(const char *name)
{
    for (const struct cli_command *const *command = cli_commands; *command; command++)
        if (strcmp((*command)->name, name) == 0)
            return *command;
    return NULL;
}
