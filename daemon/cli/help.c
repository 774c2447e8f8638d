/* The text of --help, made from the commands' tables. */
#include "daemon/cli/help.h"

#include <string.h>

#include "daemon/cli/commands.h"
#include "daemon/cli/message.h"
#include "daemon/store/segment.h"
#include "schema/wire.h"

enum {
    WIDTH = 80,
    OPTION_COLUMN = 26,
    LETTER_WIDTH = 4,
    COMMAND_COLUMN = 11,
    VARIABLE_COLUMN = 20,
};

const struct cli_command cli_overview = {
    .name = "",
    .summary = "Record where a program's time goes",
    .usage = "[COMMAND] [OPTIONS]",
    .description = "A wall-clock profiler for Linux that feeds the Firefox Profiler. Start with "
                   "'profd record -- CMD' or 'profd attach PID'. With no command, it serves.",
};

const struct cli_variable cli_variables[] = {
    {"PROFD_SOCKET", "The daemon's socket (default $XDG_RUNTIME_DIR/profd/socket, else "
                     "/tmp/profd-UID/socket)"},
    {"PROFD_DATA_DIR", "Stored recordings (default $XDG_STATE_HOME/profd)"},
    {"PROFD_VIEWER_URL", "A self-hosted viewer in place of https://profiler.firefox.com"},
    {0},
};

/* The cursor is at `indent` already. */
static void print_wrapped(const char *text, int indent)
{
    int column = indent;
    while (*text) {
        int length = (int)strcspn(text, " \n");
        if (column > indent && column + 1 + length > WIDTH)
            column = printf("\n%*s", indent, "") - 1;
        column += printf("%s%.*s", column > indent ? " " : "", length, text);
        text += length;
        if (*text == '\n')
            column = printf("\n\n%*s", indent, "") - 2;
        text += strspn(text, " \n");
    }
    putchar('\n');
}

static void print_row(const char *term, const char *text, int column)
{
    int used = printf("  %s", term);
    if (used + 2 > column) {
        putchar('\n');
        used = 0;
    }
    printf("%*s", column - used, "");
    print_wrapped(text, column);
}

char *cli_option_term_new(const struct cli_option *option, int indent)
{
    char letter[] = {'-', option->letter, ',', ' ', 0};
    const char *value = option->value ? option->value : "";
    return memory_printf("%*s--%s%s%s%s", indent, option->letter ? letter : "", option->name,
                         option->implied ? "[="
                         : *value        ? " "
                                         : "",
                         value, option->implied ? "]" : "");
}

static void print_option(const struct cli_option *option)
{
    char *term = cli_option_term_new(option, LETTER_WIDTH);
    print_row(term, option->help, OPTION_COLUMN);
    free(term);
}

void cli_print_help(const struct cli_command *command)
{
    printf("Usage: profd %s %s\n\n", command->name, command->usage);
    print_wrapped(command->description, 0);
    for (size_t i = 0; i < CLI_GROUPS_MAX && command->groups[i].options; i++) {
        if (command->groups[i].title)
            printf("\n%s:\n", command->groups[i].title);
        for (const struct cli_option *option = command->groups[i].options; option->name; option++)
            print_option(option);
    }
    if (command->examples)
        puts("\nExamples:");
    for (const char *line = command->examples; line && *line; line += strspn(line, "\n")) {
        int length = (int)strcspn(line, "\n");
        printf("  %.*s\n", length, line);
        line += length;
    }
}

static void print_overview(void)
{
    printf("Usage: profd %s\n\n", cli_overview.usage);
    print_wrapped(cli_overview.description, 0);
    puts("\nCommands:");
    for (const struct cli_command *const *command = cli_commands; *command; command++)
        if (!(*command)->hidden)
            print_row((*command)->name, (*command)->summary, COMMAND_COLUMN);
    puts("\nEnvironment:");
    for (const struct cli_variable *variable = cli_variables; variable->name; variable++)
        print_row(variable->name, variable->help, VARIABLE_COLUMN);
    puts("\n'profd COMMAND --help' explains a command.");
}

static int run(const void *settings, char **operands)
{
    (void)settings;
    const struct cli_command *command = operands[0] ? cli_find_command(operands[0]) : NULL;
    if (command)
        cli_print_help(command);
    else if (operands[0])
        return cli_refuse_command(operands[0]);
    else
        print_overview();
    return CLI_OK;
}

const struct cli_command cli_help_command = {
    .name = "help",
    .summary = "Explain a command",
    .usage = "[COMMAND]",
    .description = "Lists the commands, or explains one.",
    .operands = CLI_WORDS,
    .most_operands = 1,
    .run = run,
};

static int run_version(const void *settings, char **operands)
{
    (void)settings;
    (void)operands;
    printf("profd %s (wire format %d, store format %d)\n", PROFD_VERSION, WIRE_VERSION,
           STORE_VERSION);
    return CLI_OK;
}

const struct cli_command cli_version_command = {
    .name = "version",
    .summary = "Name the release",
    .usage = "",
    .description = "Names the release, and its wire and store formats. So does 'profd --version'.",
    .run = run_version,
};
