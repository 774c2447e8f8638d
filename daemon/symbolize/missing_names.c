/* Why code lacks names or lines, and what a user can do about it. */
#include "daemon/symbolize/missing_names.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/base/memory.h"
#include "daemon/symbolize/dpkg.h"

static char *stripped_note_new(const char *path)
{
    char *package = dpkg_owner_new(path), *note;

    if (package)
        note = memory_printf("%s is stripped, so some of its functions have no names; install "
                             "%s-dbg%s, or use --debuginfod",
                             path, package, strcmp(package, "libc6") ? "sym" : "");
    else
        note = memory_printf("%s is stripped, so some of its functions have no names; install its "
                             "debug package, or give --symbols the folder of an unstripped copy",
                             path);
    free(package);
    return note;
}

char *missing_names_note_new(enum missing_names missing, const char *path)
{
    static const char *const texts[MISSING_COUNT] = {
        [MISSING_BINARY] =
            "has no names, since it was overwritten before profd could copy it, or "
            "the copy is gone; give --symbols the folder of that build, or record again",
        [MISSING_FILE] = "was deleted or replaced before profd could open it, so only its exported "
                         "functions have names; give --symbols the folder of a copy of that build",
        [MISSING_ZSTD] = "has no lines or inlined calls, since this elfutils cannot read its "
                         "zstd sections; install elfutils 0.189 or later, or link with "
                         "--compress-debug-sections=zlib",
        [MISSING_SOUND_DWARF] = "has no lines or inlined calls, since its debug info is damaged or "
                                "has a section over 512 MiB; rebuild it, with -g1 if it is large",
        [MISSING_SHARED_DWARF] = "has no lines or inlined calls, since the file that dwz made for "
                                 "it was not found; give --symbols the folder of that file",
        [MISSING_SPLIT_DWARF] =
            "lacks inlined calls, since a .dwo file of that build is not where "
            "the compiler wrote it; put it back, or build without -gsplit-dwarf",
    };
    return missing == MISSING_SYMBOLS ? stripped_note_new(path)
                                      : memory_printf("%s %s", path, texts[missing]);
}
