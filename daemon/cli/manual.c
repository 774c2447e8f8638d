/* `profd manual`: the man pages, made from the commands' tables. The build runs it. */
#include <errno.h>
#include <string.h>

#include "daemon/cli/commands.h"
#include "daemon/cli/help.h"
#include "daemon/cli/message.h"

/* As one line or more of roff, in which nothing reads as a request. */
static void put_text(FILE *page, const char *text, const char *line_break)
{
    fputs("\\&", page);
    for (; *text; text++) {
        if (*text == '\n')
            fprintf(page, "%s\\&", line_break);
        else if (*text == '-' || *text == '\\' || *text == '\'')
            fputs(*text == '-' ? "\\-" : *text == '\\' ? "\\e" : "\\(aq", page);
        else
            fputc(*text, page);
    }
    fputc('\n', page);
}

/* Takes the term. */
static void put_item(FILE *page, char *term, const char *text)
{
    fputs(".TP\n.B ", page);
    put_text(page, term, " ");
    put_text(page, text, "\n");
    free(term);
}

static void put_opening(FILE *page, const char *name, const struct cli_command *command)
{
    fprintf(page, ".TH %s 1 \"\" \"profd %s\" \"profd manual\"\n.nh\n.ad l\n", name, PROFD_VERSION);
    fprintf(page, ".SH NAME\n%s \\- %s\n", name, command->summary);
    fprintf(page, ".SH SYNOPSIS\n.B profd %s\n", command->name);
    put_text(page, command->usage, " ");
    fputs(".SH DESCRIPTION\n", page);
    put_text(page, command->description, "\n.PP\n");
}

static void put_overview(FILE *page)
{
    fputs(".SH COMMANDS\n", page);
    for (const struct cli_command *const *command = cli_commands; *command; command++)
        if (!(*command)->hidden)
            put_item(page, memory_printf("profd-%s(1)", (*command)->name), (*command)->summary);
    fputs(".SH ENVIRONMENT\n", page);
    for (const struct cli_variable *variable = cli_variables; variable->name; variable++)
        put_item(page, memory_printf("%s", variable->name), variable->help);
    fprintf(page,
            ".SH EXIT STATUS\n%d on success, %d for a usage error, %d for a regression that fails "
            "a diff, and %d for another failure.\n",
            CLI_OK, CLI_USAGE, CLI_REGRESSED, CLI_FAILED);
}

static void put_details(FILE *page, const struct cli_command *command)
{
    for (size_t i = 0; i < CLI_GROUPS_MAX && command->groups[i].options; i++) {
        fputs(i ? "" : ".SH OPTIONS\n", page);
        if (command->groups[i].title)
            fprintf(page, ".SS %s\n", command->groups[i].title);
        for (const struct cli_option *option = command->groups[i].options; option->name; option++)
            put_item(page, cli_option_term_new(option, 0), option->help);
    }
    if (command->examples) {
        fputs(".SH EXAMPLES\n", page);
        put_text(page, command->examples, "\n.br\n");
    }
    fputs(".SH SEE ALSO\n.BR profd (1)\n", page);
}

static int write_page(const char *folder, const struct cli_command *command)
{
    char *name = memory_printf("profd%s%s", *command->name ? "-" : "", command->name);
    char *path = memory_printf("%s/%s.1", folder, name);
    FILE *page = fopen(path, "we");

    if (page) {
        put_opening(page, name, command);
        if (command == &cli_overview)
            put_overview(page);
        else
            put_details(page, command);
    }
    int status =
        page && !fclose(page) ? CLI_OK : cli_fail("cannot write %s: %s", path, strerror(errno));
    free(name);
    free(path);
    return status;
}

static int run(const void *settings, char **operands)
{
    (void)settings;
    int status = write_page(operands[0], &cli_overview);
    for (const struct cli_command *const *command = cli_commands; *command && !status; command++)
        if (!(*command)->hidden)
            status = write_page(operands[0], *command);
    return status;
}

const struct cli_command cli_manual_command = {
    .name = "manual",
    .summary = "Write the man pages",
    .usage = "FOLDER",
    .description = "Writes profd.1, and a page for each command, into a folder that exists.",
    .operands = CLI_WORDS,
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
    .hidden = true,
};
