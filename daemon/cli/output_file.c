/* Refuses an output file that would replace a program, or a file that the command is given. */
#include "daemon/cli/output_file.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/cli/message.h"
#include "daemon/cli/program.h"
#include "daemon/export/export.h"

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

int output_file_check(const char *path, char *const *command)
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
