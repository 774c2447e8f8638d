/* Reads a command line into a command's settings, by its tables. */
#include <errno.h>
#include <getopt.h>
#include <string.h>
#include <strings.h>

#include "daemon/base/units.h"
#include "daemon/cli/daemon_handle.h"
#include "daemon/cli/help.h"
#include "daemon/cli/message.h"
#include "daemon/cli/spelling.h"

enum {
    FIRST_CODE = 256, /* of options with no letter */
    CALL_GRAPH = 255,
    PARSED = -1,
};

struct field {
    const struct cli_option *option;
    void *place;
    int code;
};

struct parser {
    const struct cli_command *command;
    VEC(struct field) fields;
    VEC(struct option) names;
    VEC(char) letters;
};

static void add_letter(struct parser *parser, char letter, bool takes_value)
{
    if (letter)
        vec_push(&parser->letters, letter);
    if (letter && takes_value)
        vec_push(&parser->letters, ':');
}

static void add_field(struct parser *parser, const struct cli_option *option, void *place)
{
    int code = option->letter ? option->letter : FIRST_CODE + (int)parser->fields.count;
    bool takes_value = option->kind != CLI_FLAG;

    vec_push(&parser->fields, (struct field){option, place, code});
    vec_push(&parser->names,
             (struct option){option->name, option->implied ? optional_argument : takes_value, NULL,
                             code});
    add_letter(parser, option->letter, takes_value);
    add_letter(parser, option->alias, takes_value);
    if (option->alias)
        vec_push(&parser->fields, (struct field){option, place, option->alias});
}

static bool records(const struct cli_command *command)
{
    return command->operands == CLI_COMMAND_LINE || command->operands == CLI_PROCESS;
}

static void prepare(struct parser *parser, char *settings)
{
    const struct cli_command *command = parser->command;

    if (command->operands == CLI_COMMAND_LINE)
        vec_push(&parser->letters, '+');
    vec_push(&parser->letters, ':');
    vec_push(&parser->letters, 'h');
    vec_push(&parser->names, (struct option){"help", no_argument, NULL, 'h'});
    for (size_t i = 0; i < CLI_GROUPS_MAX && command->groups[i].options; i++)
        for (const struct cli_option *option = command->groups[i].options; option->name; option++)
            add_field(parser, option, settings + command->groups[i].offset + option->offset);
    /* perf's ways to ask for stacks, which no help lists. */
    if (records(command)) {
        vec_push(&parser->letters, 'g');
        vec_push(&parser->names,
                 (struct option){"call-graph", required_argument, NULL, CALL_GRAPH});
    }
    vec_push(&parser->letters, 0);
    vec_push(&parser->names, (struct option){0});
}

static struct units_text number_text(enum cli_kind kind, uint64_t value)
{
    struct units_text plain;
    snprintf(plain.text, sizeof plain.text, "%llu", (unsigned long long)value);
    if (kind == CLI_COUNT)
        return plain;
    return kind == CLI_SIZE ? units_size_text(value) : units_duration_text(value);
}

static int read_number(const struct cli_option *option, const char *text, uint64_t *value,
                       struct error *error)
{
    if (option->takes_all && strcasecmp(text, "all") == 0) {
        *value = UINT64_MAX;
        return 0;
    }
    int status = option->kind == CLI_COUNT  ? units_parse_count(text, value, error)
                 : option->kind == CLI_SIZE ? units_parse_size(text, value, error)
                                            : units_parse_duration(text, value, error);
    if (status < 0)
        return status;
    if (*value < option->least)
        return error_set(error, -ERANGE, "'%s' is too small; the least is %s", text,
                         number_text(option->kind, option->least).text);
    if (option->most && *value > option->most)
        return error_set(error, -ERANGE, "'%s' is too large; the most is %s", text,
                         number_text(option->kind, option->most).text);
    return 0;
}

static int read_value(const struct field *field, const char *text, struct error *error)
{
    struct cli_list *list = field->place;

    switch (field->option->kind) {
    case CLI_FLAG:
        *(bool *)field->place = true;
        return 0;
    case CLI_TEXT:
    case CLI_PATH:
        *(const char **)field->place = text;
        return *text ? 0 : error_set(error, -EINVAL, "the value is empty; give one");
    case CLI_LIST:
        vec_reserve(list, 2);
        list->items[list->count++] = text;
        list->items[list->count] = NULL;
        return 0;
    default:
        return read_number(field->option, text, field->place, error);
    }
}

/* As opposed to a value that was joined to its option, as in --output=-x. */
static bool is_option(const char *value, const char *word)
{
    return value == word && *word == '-' && word[1];
}

static int refuse_option(const struct parser *parser, const char *word)
{
    const char *name = parser->command->name;
    char *bare = memory_copy(word + 2, strcspn(word + 2, "="));
    struct spelling spelling = {.typed = bare};

    vec_each (field, &parser->fields)
        spelling_consider(&spelling, field->option->name);
    if (spelling.nearest)
        cli_say("%s has no option %s; did you mean --%s?", name, word, spelling.nearest);
    else
        cli_say("%s has no option %s; see 'profd %s --help'", name, word, name);
    free(bare);
    return CLI_USAGE;
}

static int take_option(const struct parser *parser, int code, const char *word)
{
    const char *name = parser->command->name;
    struct error error;

    if (code == 'h') {
        cli_print_help(parser->command);
        return CLI_OK;
    }
    if (code == 'g' || code == CALL_GRAPH) {
        cli_say("%s is not needed: stacks are always on", code == 'g' ? "-g" : "--call-graph");
        return PARSED;
    }
    if (code == '?' && optopt == 'g')
        return cli_usage_error(
            "%s has no -g, as stacks are always on; 'profd report --tree' shows them", name);
    vec_each (field, &parser->fields) {
        if (code == ':' && field->code == optopt)
            return cli_usage_error("%s needs a value; see 'profd %s --help'", word, name);
        if (code == '?' && field->code == optopt)
            return cli_usage_error("--%s takes no value; leave it out", field->option->name);
        if (field->code == code && field->option->kind == CLI_PATH && is_option(optarg, word))
            return cli_usage_error("--%s needs a file, and %s looks like an option; for a file of "
                                   "that name, write ./%s",
                                   field->option->name, word, word);
        if (field->code == code && read_value(field, optarg ?: field->option->implied, &error) < 0)
            return cli_usage_error("--%s: %s", field->option->name, error.text);
        if (field->code == code)
            return PARSED;
    }
    return refuse_option(parser, optopt ? (char[]){'-', (char)optopt, 0} : word);
}

static int check_operands(const struct cli_command *command, int count, char **operands)
{
    static const char *const missing[] = {
        [CLI_NO_OPERANDS] = "nothing",          [CLI_RECORDINGS] = "the ID of a recording",
        [CLI_PROCESS] = "the pid of a process", [CLI_COMMAND_LINE] = "a command to run",
        [CLI_WORDS] = "another argument",       [CLI_FILES] = "a file",
    };

    if (count < command->least_operands)
        return cli_usage_error("%s needs %s: profd %s %s", command->name,
                               missing[command->operands], command->name, command->usage);
    if (command->operands != CLI_COMMAND_LINE && count > command->most_operands)
        return cli_usage_error("unexpected argument '%s'; the usage is: profd %s %s",
                               operands[command->most_operands], command->name, command->usage);
    return PARSED;
}

int cli_run(const struct cli_command *command, int count, char **arguments)
{
    struct parser parser = {.command = command};
    char *settings = memory_new(command->settings_size);
    int status = PARSED;

    if (command->defaults)
        memcpy(settings, command->defaults, command->settings_size);
    prepare(&parser, settings);
    while (status == PARSED) {
        int code = getopt_long(count, arguments, parser.letters.items, parser.names.items, NULL);
        if (code < 0)
            break;
        status = take_option(&parser, code, arguments[optind - 1]);
    }
    if (status == PARSED)
        status = check_operands(command, count - optind, arguments + optind);
    if (status == PARSED && command->operands == CLI_RECORDINGS)
        daemon_settle();
    if (status == PARSED)
        status = command->run(settings, arguments + optind);

    vec_each (field, &parser.fields)
        if (field->option->kind == CLI_LIST)
            vec_free((struct cli_list *)field->place);
    vec_free(&parser.fields);
    vec_free(&parser.names);
    vec_free(&parser.letters);
    free(settings);
    return status;
}
