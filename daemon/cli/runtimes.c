/* Tells from a program's file whether it is an interpreter, or a script for one. */
#include "daemon/cli/runtimes.h"

#include <fnmatch.h>
#include <gelf.h>
#include <string.h>
#include <unistd.h>

#include "daemon/base/memory.h"

enum {
    SCRIPT_START_SIZE = 1024
};

/* A program that calls or defines one of these. One that only embeds a Python stays native. */
static const char *const entry_points[] = {"Py_BytesMain", "Py_Main", "ruby_run_node",
                                           "profd_add_runtime"};

/* A script's first line, and the launchers that pyenv and rbenv put on PATH. */
static const char *const first_lines[] = {"#!*/env *python*", "#!*/env *ruby*"};
static const char *const launchers[] = {"*\nexec *pyenv* exec \"$program\"*",
                                        "*\nexec *rbenv* exec \"$program\"*"};

static bool matches_any(const char *const *patterns, size_t count, const char *text)
{
    while (count--)
        if (fnmatch(patterns[count], text, 0) == 0)
            return true;
    return false;
}

static bool has_entry_point(Elf *elf, Elf_Scn *section)
{
    Elf_Data *symbols = NULL;
    GElf_Shdr header;
    GElf_Sym symbol;

    if (gelf_getshdr(section, &header) && header.sh_type == SHT_DYNSYM)
        symbols = elf_getdata(section, NULL);
    for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
        const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
        for (size_t entry = 0; name && entry < COUNT_OF(entry_points); entry++)
            if (strcmp(name, entry_points[entry]) == 0)
                return true;
    }
    return false;
}

bool runtimes_runs_scripts(int fd)
{
    char text[SCRIPT_START_SIZE] = "";
    bool found = false;

    if (pread(fd, text, sizeof text - 1, 0) > 2 && strncmp(text, "#!", 2) == 0) {
        found = matches_any(launchers, COUNT_OF(launchers), text);
        text[strcspn(text, "\n")] = 0;
        return found || matches_any(first_lines, COUNT_OF(first_lines), text);
    }
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    for (Elf_Scn *section = NULL; !found && (section = elf_nextscn(elf, section));)
        found = has_entry_point(elf, section);
    elf_end(elf);
    return found;
}
