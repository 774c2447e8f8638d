/* `profd completion`: scripts for bash and zsh, made from the commands' tables. */
#include <string.h>

#include "daemon/cli/commands.h"
#include "daemon/cli/message.h"

#define RECORDING_IDS "$(profd list 2>/dev/null | grep -o \"^[0-9a-z]\\+\")"

#define each_command(command)                                                                      \
    for (const struct cli_command *const *(command) = cli_commands; *(command); (command)++)       \
        if (!(*(command))->hidden)

/* Reads `flags`, `valued` and `operands`, which a case for each command has set. */
static const char bash_ending[] =
    "    esac\n"
    "    for ((at = first; at < COMP_CWORD; at++)); do\n"
    "        if [[ $valued == *\" ${COMP_WORDS[at]} \"* ]]; then\n"
    "            [[ ${COMP_WORDS[at + 1]} == = ]] && ((at++))\n"
    "            ((++at >= COMP_CWORD)) && operands=value\n"
    "        elif [[ $operands == command && ${COMP_WORDS[at]} == @(--|[!-]*) ]]; then\n"
    "            [[ ${COMP_WORDS[at]} != -- ]] || ((at + 1 < COMP_CWORD)) && return\n"
    "            flags='' valued=''\n"
    "        fi\n"
    "    done\n"
    "    [[ $operands != value && $word == -* ]] && operands=option\n"
    "    case $operands in\n"
    "    option) words=\"$flags $valued --help\" ;;\n"
    "    value) ;;\n"
    "    name) words=$names ;;\n"
    "    recording) words=" RECORDING_IDS " ;;\n"
    "    process) words=$(ps -o pid= -U \"$UID\") ;;\n"
    "    command) words=$(compgen -c -- \"$word\") ;;\n"
    "    esac\n"
    "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
    "}\n"
    "complete -o default -F _profd profd";

static void each_option(const struct cli_command *command, void (*print)(const struct cli_option *))
{
    for (size_t i = 0; i < CLI_GROUPS_MAX && command->groups[i].options; i++)
        for (const struct cli_option *option = command->groups[i].options; option->name; option++)
            print(option);
}

static void print_choices(const struct cli_option *option)
{
    for (const char *const *choice = option->choices; *choice; choice++)
        printf("%s%s", choice == option->choices ? "" : " ", *choice);
}

static void print_bash_option(const struct cli_option *option)
{
    printf("        %s+=' --%s ", option->kind == CLI_FLAG || option->implied ? "flags" : "valued",
           option->name);
    if (option->letter)
        printf("-%c ", option->letter);
    puts("'");
    if (!option->choices)
        return;
    printf("        [[ $previous == --%s ]] && words='", option->name);
    print_choices(option);
    puts("'");
}

static void print_bash(void)
{
    static const char *const operands[] = {
        [CLI_NO_OPERANDS] = "none",     [CLI_RECORDINGS] = "recording", [CLI_PROCESS] = "process",
        [CLI_COMMAND_LINE] = "command", [CLI_WORDS] = "name",           [CLI_FILES] = "value"};

    printf("# shellcheck shell=bash\n_profd() {\n    local names='");
    each_command (command)
        printf("%s ", (*command)->name);
    puts("'\n"
         "    local word=${COMP_WORDS[COMP_CWORD]#=} previous=${COMP_WORDS[COMP_CWORD - 1]}\n"
         "    local name=${COMP_WORDS[1]} first=2 flags='' valued='' operands=name words='' at\n"
         "    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
         "    ((COMP_CWORD == 1)) && name=''\n"
         "    [[ ${COMP_WORDS[1]} == -* ]] && name=serve first=1 flags=--version\n"
         "    case $name in");
    each_command (command) {
        printf("    %s)\n        operands='%s'\n", (*command)->name,
               operands[(*command)->operands]);
        each_option(*command, print_bash_option);
        puts("        ;;");
    }
    puts(bash_ending);
}

/* Inside single quotes, in a specification for _arguments. */
static void print_zsh_text(const char *text)
{
    for (; *text; text++)
        if (*text == '\'')
            printf("'\\''");
        else
            printf("%s%c", strchr("[]:\\", *text) ? "\\" : "", *text);
}

static void print_zsh_option(const struct cli_option *option)
{
    bool valued = option->kind != CLI_FLAG && !option->implied;

    printf(" \\\n            '%s'", option->kind == CLI_LIST ? "*" : "");
    if (option->letter)
        printf("{-%c%s,", option->letter, valued ? "+" : "");
    printf("--%s%s%s'[", option->name, valued ? "=" : "", option->letter ? "}" : "");
    print_zsh_text(option->help);
    putchar(']');
    if (option->choices) {
        printf(":%s:(", option->name);
        print_choices(option);
        putchar(')');
    } else if (valued) {
        printf(":%s:%s", option->name,
               option->kind == CLI_PATH || option->kind == CLI_LIST ? "_files" : " ");
    }
    putchar('\'');
}

static void print_zsh(void)
{
    static const char *const operands[] = {
        [CLI_NO_OPERANDS] = "",
        [CLI_RECORDINGS] = (" '*:recording:{compadd " RECORDING_IDS "; _files -g \"*.profd\"}'"),
        [CLI_PROCESS] = " '*:process:_pids'",
        [CLI_COMMAND_LINE] = " '(-)*::command:_normal'",
        [CLI_WORDS] = " ':command:{_describe command names}'",
        [CLI_FILES] = " '*:file:_files'"};

    puts("#compdef profd\nlocal -a names=(");
    each_command (command) {
        printf("    '%s:", (*command)->name);
        print_zsh_text((*command)->summary);
        puts("'");
    }
    puts(")\nlocal name=$words[2]\n"
         "if [[ $name == -* ]]; then name=serve\n"
         "elif ((CURRENT == 2)); then _describe command names; return\n"
         "else shift words; ((CURRENT--))\n"
         "fi\ncase $name in");
    each_command (command) {
        printf("    %s)\n        _arguments -S '--help[Explain this command]'%s", (*command)->name,
               operands[(*command)->operands]);
        each_option(*command, print_zsh_option);
        puts(" ;;");
    }
    puts("esac");
}

static int run(const void *settings, char **operands)
{
    (void)settings;
    if (strcmp(operands[0], "bash") == 0)
        print_bash();
    else if (strcmp(operands[0], "zsh") == 0)
        print_zsh();
    else
        return cli_usage_error("there is no completion for '%s'; name bash or zsh", operands[0]);
    return CLI_OK;
}

const struct cli_command cli_completion_command = {
    .name = "completion",
    .summary = "Print a shell's completion script",
    .usage = "bash|zsh",
    .description = "Prints the script that completes profd's commands, options and recordings.",
    .operands = CLI_WORDS,
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
    .hidden = true,
};
