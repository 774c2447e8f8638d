/* What can be known about a command before it is run. */
#include "daemon/cli/program.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "daemon/base/memory.h"
#include "daemon/cli/runtimes.h"
#include "schema/cpu.h"

enum {
    FIRST_LINE_SIZE = 256,
    SCRIPT_DEPTH_MAX = 4,
};

static const char static_reason[] = "is statically linked";

static int check_runnable(const char *path)
{
    struct stat about;
    if (stat(path, &about) < 0)
        return -ENOENT;
    return !S_ISREG(about.st_mode) ? -EISDIR : access(path, X_OK) < 0 ? -EACCES : 0;
}

static int search(const char *name, char **path)
{
    const char *folders = getenv("PATH");
    int status = -ENOENT;

    if (!folders)
        folders = "/bin:/usr/bin";
    if (strchr(name, '/')) {
        *path = memory_printf("%s", name);
        return check_runnable(name);
    }
    for (const char *end; *name; folders = end + 1) {
        end = strchrnul(folders, ':');
        free(*path);
        *path = memory_printf("%.*s%s/%s", (int)(end - folders), folders, end == folders ? "." : "",
                              name);
        int found = check_runnable(*path);
        status = found == 0 || found == -EACCES ? found : status;
        if (found == 0 || !*end)
            break;
    }
    return status;
}

static const char *why_no_preload(int fd)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    const char *reason = elf_kind(elf) == ELF_K_ELF ? static_reason : NULL;
    GElf_Phdr segment;

    for (int i = 0; reason && gelf_getphdr(elf, i, &segment); i++) {
        char loader[FIRST_LINE_SIZE] = "";
        if (segment.p_type == PT_INTERP &&
            pread(fd, loader, sizeof loader - 1, (off_t)segment.p_offset) > 0)
            reason = strstr(loader, CPU_GLIBC_LOADER) ? NULL : "uses another C library than profd";
    }
    elf_end(elf);
    return reason;
}

/* Copies into path the interpreter that a script names. False if it is no script. */
static bool read_interpreter(int fd, char path[FIRST_LINE_SIZE])
{
    char line[FIRST_LINE_SIZE] = "";
    if (pread(fd, line, sizeof line - 1, 0) < 2 || strncmp(line, "#!", 2) != 0)
        return false;
    const char *name = line + 2 + strspn(line + 2, " \t");
    snprintf(path, FIRST_LINE_SIZE, "%.*s", (int)strcspn(name, " \t\n"), name);
    return true;
}

static bool changes_user(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 &&
           ((about.st_mode & S_ISUID && about.st_uid != geteuid()) ||
            (about.st_mode & S_ISGID && about.st_gid != getegid()) ||
            (geteuid() && getxattr(path, "security.capability", NULL, 0) > 0));
}

static int inspect(struct program *program, struct error *error)
{
    char interpreter[FIRST_LINE_SIZE];
    const char *path = program->path;

    for (int depth = 0; depth <= SCRIPT_DEPTH_MAX; depth++, path = interpreter) {
        int fd = open(path, O_RDONLY | O_CLOEXEC);
        program->changes_user = changes_user(path);
        program->no_preload = program->changes_user ? "is setuid, setgid or has capabilities"
                              : fd >= 0             ? why_no_preload(fd)
                                                    : NULL;
        program->is_static = program->no_preload == static_reason;
        bool is_script = fd >= 0 && read_interpreter(fd, interpreter);
        program->runs_scripts |= fd >= 0 && runtimes_runs_scripts(fd);
        if (fd >= 0)
            close(fd);
        if (!is_script)
            break;
        if (check_runnable(interpreter) < 0)
            return error_set(error, -ENOENT,
                             "cannot run %s: its first line names '%s', which cannot be run; %s",
                             program->path, interpreter,
                             strchr(interpreter, '\r') ? "save it with Unix line endings"
                                                       : "install that, or correct the line");
    }
    return 0;
}

int program_find(const char *name, struct program *program, struct error *error)
{
    *program = (struct program){0};
    int status = search(name, &program->path);

    if (status == 0)
        return inspect(program, error);
    if (status == -ENOENT && !strchr(name, '/') && check_runnable(name) == 0)
        return error_set(error, status, "cannot run %s: it is not on PATH; write ./%s", name, name);
    return error_set(error, status, "cannot run %s: %s", name,
                     status == -EACCES   ? "it is not executable; allow that with chmod +x"
                     : status == -EISDIR ? "it is a folder; name the program in it"
                     : strchr(name, ' ') ? "command not found; give each argument as its own word"
                                         : "command not found; check its name, or give its path");
}
