/* The list of commands, as a table. */
#include "daemon/cli/commands.h"

#include <string.h>

#include "daemon/cli/message.h"
#include "daemon/cli/spelling.h"

#define ADDRESS(name) &cli_##name##_command,
const struct cli_command *const cli_commands[] = {CLI_COMMANDS(ADDRESS) NULL};

const struct cli_command *cli_find_command(const char *name)
{
    for (const struct cli_command *const *command = cli_commands; *command; command++)
        if (strcmp((*command)->name, name) == 0 ||
            ((*command)->alias && strcmp((*command)->alias, name) == 0))
            return *command;
    return NULL;
}

int cli_refuse_command(const char *name)
{
    struct spelling spelling = {.typed = name};

    for (const struct cli_command *const *command = cli_commands; *command; command++)
        if (!(*command)->hidden)
            spelling_consider(&spelling, (*command)->name);
    if (spelling.nearest)
        return cli_usage_error("there is no command '%s'; did you mean '%s'?", name,
                               spelling.nearest);
    if (strchr(name, '/'))
        return cli_usage_error(
            "there is no command '%s'; for a program, write 'profd record -- %s'", name, name);
    return cli_usage_error("there is no command '%s'; see 'profd --help'", name);
}
