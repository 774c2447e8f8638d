/*
 * A command as data: the parser, --help, the man pages and the completions all read these tables.
 *
 * To add one, define `const struct cli_command cli_NAME_command` in NAME.c (see rm.c or url.c),
 * and add X(NAME) to commands.h.
 */
#ifndef PROFD_CLI_COMMAND_H
#define PROFD_CLI_COMMAND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "daemon/base/vec.h"

enum {
    CLI_OK = 0,
    CLI_FAILED = 1,
    CLI_USAGE = 2,
    CLI_REGRESSED = 3,
    CLI_GROUPS_MAX = 7,
};

/* For the description of a command. */
#define CLI_ID_HELP "ID is a unique prefix, a name or a FILE.profd; by default, 'latest'."

/* What an option takes, and so the type of its field. */
enum cli_kind {
    CLI_FLAG,     /* bool */
    CLI_TEXT,     /* const char * */
    CLI_PATH,     /* const char *, completed as a file */
    CLI_LIST,     /* struct cli_list: repeatable text */
    CLI_COUNT,    /* uint64_t */
    CLI_DURATION, /* uint64_t, in nanoseconds */
    CLI_SIZE,     /* uint64_t, in bytes */
};

/* items is NULL, or has a NULL after the last. The parser owns it. */
struct cli_list {
    const char **items;
    size_t count, capacity;
};

/* A table of them ends with {0}. */
struct cli_option {
    const char *name; /* without the dashes */
    char letter;      /* 0 for none */
    enum cli_kind kind;
    size_t offset;              /* of the field, in the group's struct */
    const char *value;          /* its name in the help, as "FILE"; NULL for a flag */
    const char *help;           /* names the default, if there is one */
    const char *const *choices; /* what a shell offers; NULL-terminated */
    uint64_t least, most;       /* of a number; most is 0 for no limit */
    const char *implied;        /* what it stands for alone. Another value then needs "=" */
    bool takes_all;             /* of a count: the word "all" stands for UINT64_MAX */
    char alias;                 /* another letter, as other tools have it */
};

/* A table of options, and where its struct lies in the command's settings. */
struct cli_group {
    const char *title;
    const struct cli_option *options;
    size_t offset;
};

/* What follows the options, for the parser and the completions. */
enum cli_operands {
    CLI_NO_OPERANDS,
    CLI_RECORDINGS, /* the command runs after daemon_settle */
    CLI_PROCESS,
    CLI_COMMAND_LINE, /* options end at its first word */
    CLI_WORDS,
    CLI_FILES,
};

struct cli_command {
    const char *name;
    const char *alias;       /* may be NULL */
    const char *summary;     /* one short line, with no full stop */
    const char *usage;       /* after "profd NAME ", as "[OPTIONS] [ID]" */
    const char *description; /* paragraphs, split by '\n'; the help wraps them */
    const char *examples;    /* whole command lines, split by '\n'; may be NULL */
    struct cli_group groups[CLI_GROUPS_MAX];
    enum cli_operands operands;
    int least_operands, most_operands; /* most is ignored for CLI_COMMAND_LINE */
    size_t settings_size;
    const void *defaults; /* the settings before parsing; NULL for zeros */
    /* operands is NULL-terminated. Returns the exit status. */
    int (*run)(const void *settings, char **operands);
    bool hidden; /* left out of the overview */
};

/* Every command, in the order of the overview; NULL-terminated. */
extern const struct cli_command *const cli_commands[];

/* Parses the words after the command's name (arguments[0]), and runs it. */
int cli_run(const struct cli_command *command, int count, char **arguments);

#endif
