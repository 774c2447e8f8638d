/* The file that -o names: its format, and that it replaces nothing but an earlier profile. */
#include "daemon/cli/output_file.h"

#include <elf.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/cli/message.h"
#include "daemon/cli/options.h"
#include "daemon/cli/program.h"

#define FIELD(name) offsetof(struct output_file, name)

const struct cli_option output_file_options[] = {
    {"format", 0, CLI_TEXT, FIELD(format), "FORMAT", .choices = cli_formats,
     .help = "gecko, processed, pprof, folded, svg or profd (default: by the name's ending, else "
             "gecko)"},
    {"metric", 0, CLI_TEXT, FIELD(metric), "METRIC",
     .help = "What folded and svg weigh: wall (the default), cpu, ..."},
    {"binaries", 0, CLI_FLAG, FIELD(binaries),
     .help = "Put the code inside a FILE.profd too, for assembly"},
    {0},
};

static bool is_program(const char *path)
{
    char start[SELFMAG] = "";
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool found = read(fd, start, sizeof start) > 0 &&
                 (!memcmp(start, ELFMAG, SELFMAG) || !memcmp(start, "#!", 2));
    close(fd);
    return found;
}

static bool is_same_file(const struct stat *file, const char *path)
{
    struct stat other;
    return stat(path, &other) == 0 && other.st_dev == file->st_dev && other.st_ino == file->st_ino;
}

static bool is_part_of(const struct stat *file, char *const *command)
{
    struct program program;
    struct error ignored;
    bool found =
        program_find(*command, &program, &ignored) == 0 && is_same_file(file, program.path);

    free(program.path);
    while (!found && *++command)
        found = is_same_file(file, *command);
    return found;
}

static int check_path(const char *path, char *const *command)
{
    struct stat file;
    struct error error;

    if (strcmp(path, "-") != 0 && stat(path, &file) == 0 && S_ISREG(file.st_mode)) {
        if (command && is_part_of(&file, command))
            return cli_usage_error("-o would overwrite %s, which is part of the command; give the "
                                   "profile another name",
                                   path);
        if (is_program(path))
            return cli_usage_error("-o would overwrite the program %s; give the profile another "
                                   "name",
                                   path);
    }
    return export_check_path(path, &error) < 0 ? cli_fail_with(&error) : CLI_OK;
}

int output_file_check(const struct output_file *file, char *const *command,
                      struct export_options *export)
{
    struct error error;

    if (!file->path)
        return file->format || file->metric || file->binaries
                   ? cli_usage_error("--%s is for a file; add -o FILE", file->format   ? "format"
                                                                        : file->metric ? "metric"
                                                                                       : "binaries")
                   : CLI_OK;
    export->format = export_format_of_name(file->path);
    export->binaries = file->binaries;
    if (file->format && export_format_parse(file->format, &export->format, &error) < 0)
        return cli_usage_error("--format: %s", error.text);
    if (file->metric && metric_parse(file->metric, &export->metric, &error) < 0)
        return cli_usage_error("--metric: %s", error.text);
    if (file->metric && export->format != EXPORT_FOLDED && export->format != EXPORT_SVG)
        return cli_usage_error("--metric is for folded stacks and flame graphs, as the other "
                               "formats hold them all; end the name in .folded or .svg");
    if (file->binaries && export->format != EXPORT_ARCHIVE)
        return cli_usage_error("only a FILE.profd can hold binaries; end the name in .profd");
    if (export->format == EXPORT_ARCHIVE && !fnmatch("*.gz", file->path, FNM_CASEFOLD))
        return cli_usage_error("a FILE.profd is compressed already; leave out the .gz");
    if ((export->format == EXPORT_PPROF || export->format == EXPORT_ARCHIVE) &&
        strcmp(file->path, "-") == 0 && isatty(STDOUT_FILENO))
        return cli_usage_error("%s is not text; name a file, or redirect standard output",
                               export_format_info(export->format)->name);
    return check_path(file->path, command);
}

void output_file_say_notes(const struct export *export)
{
    json_t *note;
    size_t i;

    json_array_foreach (export_notes(export), i, note)
        cli_say("note: %s", json_string_value(note));
    if (export_thinned(export))
        cli_say("%s", export_thinned(export));
}
