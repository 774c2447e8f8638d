/* Tells what a word is that stands where a recording or a process is expected. */
#include "daemon/cli/operand.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "daemon/cli/message.h"
#include "daemon/store/archive.h"

#define OURS "profd reads only the FILE.profd that -o writes"

static const struct {
    const char *pattern; /* of how the file starts */
    const char *answer;
} kinds[] = {
    {ARCHIVE_MAGIC "*",
     "is a recording in a file; 'profd report' reads it, and 'profd import' stores it"},
    {"PERFILE2*", "is perf's data, which 'perf report' opens; " OURS},
    {"{*\"meta\"*",
     "is a Gecko or processed profile, which https://profiler.firefox.com opens; " OURS},
    {"\x7f"
     "ELF*",
     "is a program; record it with 'profd record -- CMD'"},
    {"#!*", "is a script; record it with 'profd record -- CMD'"},
    {"*<svg*", "is an SVG picture, which a browser opens; " OURS},
    {"*;* [0-9]*", "holds folded stacks, which flame graph tools and speedscope open; " OURS},
    {"[\n\x12\x32\x48]*", "may be a pprof profile, which 'go tool pprof' opens; " OURS},
    {"*", "is a file of an unknown kind; " OURS},
};

/* As text, and through gzip. False if it is no regular file. */
static bool read_start(const char *path, char *start, unsigned size, bool *gzipped)
{
    struct stat status;
    gzFile file = !stat(path, &status) && S_ISREG(status.st_mode) ? gzopen(path, "rbe") : NULL;

    if (!file)
        return false;
    int length = gzread(file, start, size - 1);
    start[length > 0 ? length : 0] = 0;
    *gzipped = !gzdirect(file);
    gzclose(file);
    return true;
}

bool operand_has_magic(const char *path)
{
    char start[sizeof ARCHIVE_MAGIC];
    bool gzipped;

    return read_start(path, start, sizeof start, &gzipped) && !gzipped &&
           strcmp(start, ARCHIVE_MAGIC) == 0;
}

bool operand_is_archive(const char *word)
{
    return word && (!fnmatch("*.profd", word, FNM_CASEFOLD) || operand_has_magic(word));
}

void operand_explain_file(const char *word, struct error *error)
{
    char start[1024];
    bool gzipped;
    size_t kind = 0;

    if (!word || !read_start(word, start, sizeof start, &gzipped) || !*start)
        return;
    while (kind + 1 < COUNT_OF(kinds) && fnmatch(kinds[kind].pattern, start, 0))
        kind++;
    error_format(error, "%s %s", word,
                 !kind && gzipped ? "is a gzipped recording; gunzip it first" : kinds[kind].answer);
}

int operand_read_pid(const char *word, pid_t *pid)
{
    char *rest;
    long number = strtol(word, &rest, 10);

    rest += strspn(rest, ", \t\r\n");
    if (number > 0 && *rest >= '0' && *rest <= '9')
        return cli_usage_error("'%s' is more than one pid; choose one", word);
    if (number <= 0 || number > INT_MAX || *rest)
        return cli_usage_error("'%s' is not a pid; look one up with `pgrep NAME`", word);
    *pid = (pid_t)number;
    return CLI_OK;
}

int operand_read_pids(const char *const *words, struct operand_pids *pids)
{
    static const char separators[] = ", \t\r\n";
    int status = CLI_OK;

    for (; *words && status == CLI_OK; words++) {
        const char *at = *words + strspn(*words, separators);
        do {
            size_t length = strcspn(at, separators);
            char *word = memory_copy(at, length);
            status = operand_read_pid(word, vec_push(pids, 0));
            free(word);
            at += length + strspn(at + length, separators);
        } while (*at && status == CLI_OK);
    }
    vec_push(pids, 0);
    return status;
}
