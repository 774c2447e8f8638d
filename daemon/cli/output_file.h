/* The file that -o names: its format, and that it replaces nothing but an earlier profile. */
#ifndef PROFD_CLI_OUTPUT_FILE_H
#define PROFD_CLI_OUTPUT_FILE_H

#include "daemon/cli/command.h"
#include "daemon/export/export.h"

struct output_file {
    const char *path, *format, *metric;
    bool binaries;
};

/* All but -o itself, which each command explains in its own way. */
extern const struct cli_option output_file_options[];
#define OUTPUT_FILE_GROUP(type, field)                                                             \
    {                                                                                              \
        NULL, output_file_options, offsetof(type, field)                                           \
    }

/*
 * Fills in what the options say of the export. `command` is the NULL-terminated command line that
 * is about to run, or NULL. Returns an exit status, after a message if it is not CLI_OK.
 */
int output_file_check(const struct output_file *file, char *const *command,
                      struct export_options *export);

/* After it is saved: what was thinned, and which names are missing. */
void output_file_say_notes(const struct export *export);

#endif
