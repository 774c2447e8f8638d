/* The profd command: picks the subcommand and runs it. */
#include <errno.h>
#include <string.h>

#include "daemon/cli/commands.h"
#include "daemon/cli/message.h"
#include "daemon/cli/terminal.h"
#include "daemon/serve/worker.h"

static bool is_either(const char *word, const char *one, const char *other)
{
    return strcmp(word, one) == 0 || strcmp(word, other) == 0;
}

static int dispatch(int count, char **arguments)
{
    const char *word = count > 1 ? arguments[1] : "-";

    if (is_either(word, "--version", "-V"))
        return cli_version_command.run(NULL, NULL);
    if (is_either(word, "--help", "-h"))
        return cli_run(&cli_help_command, count - 1, arguments + 1);
    int named = *word != '-';
    const struct cli_command *command = cli_find_command(named ? word : "serve");
    if (!command)
        return cli_refuse_command(word);
    return cli_run(command, count - named, arguments + named);
}

int main(int count, char **arguments)
{
    terminal_prepare();
    if (count > 1 && strcmp(arguments[0], WORKER_NAME) == 0)
        return worker_main(arguments, cli_say_line);
    int status = dispatch(count, arguments);
    if (fflush(stdout) != 0 || ferror(stdout))
        return cli_fail("cannot write to standard output: %s", strerror(errno));
    return status;
}
