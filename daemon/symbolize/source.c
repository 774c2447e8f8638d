/* Reads a source file for the viewer, if a binary names it and it is as it was at the build. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/base/text.h"
#include "daemon/symbolize/symbols.h"

enum {
    SOURCE_BYTES_MAX = 16 << 20,
    DECLARATION_LINES = 2, /* a function's name may follow its type, a line further down */
};

struct source {
    char *path;
    bool remapped;
    struct timespec built;
    const char *function; /* one that is declared in the file, if the address shows one */
    uint32_t function_line;
};

/* The viewer knows a path by its form as UTF-8. */
static char *path_if_named_new(const struct symbols *symbols, const struct source_place *place,
                               const char *file, const char *asked, bool *remapped)
{
    if (!file)
        return NULL;
    char *path = symbols_path_new(symbols, place, file, remapped),
         *shown = text_utf8_new(path, PATH_MAX);
    bool same = !strcmp(shown, asked);
    free(shown);
    if (!same)
        free(path);
    return same ? path : NULL;
}

static bool find_source(struct symbols *symbols, uint64_t address, const char *asked,
                        struct source *source)
{
    struct source_place place;
    struct stat status;

    if (!dwarf_index_find(symbols->dwarf, address + symbols->image.layout.base, &place) ||
        fstat(symbols->debug_image.elf ? symbols->debug_image.fd : symbols->image.fd, &status))
        return false;
    source->built = status.st_mtim;
    for (size_t i = 0; !source->path && i < place.depth; i++) {
        source->path =
            path_if_named_new(symbols, &place, place.calls[i].first_file, asked, &source->remapped);
        source->function = source->path ? place.calls[i].plain_name : NULL;
        source->function_line = place.calls[i].first_line;
    }
    for (size_t i = 0; !source->path && i < place.file_count; i++)
        source->path = path_if_named_new(symbols, &place, dwarf_filesrc(place.files, i, NULL, NULL),
                                         asked, &source->remapped);
    return source->path;
}

static char *read_text_new(const char *path, struct stat *status, struct error *error)
{
    struct bytes bytes = {0};
    char *text = NULL;
    bool exists = !stat(path, status);

    if (exists && (!S_ISREG(status->st_mode) || status->st_size > SOURCE_BYTES_MAX)) {
        error_format(error, "%s is not a regular file of at most %d MiB", path,
                     SOURCE_BYTES_MAX >> 20);
        return NULL;
    }
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    size_t size = exists ? (size_t)status->st_size : 0;
    ssize_t got = fd < 0 ? -1 : read(fd, vec_reserve(&bytes, size), size);
    if (got < 0)
        error_format(
            error,
            "cannot read %s: %s; if the source is elsewhere, give profd --source-map FROM=TO", path,
            strerror(errno));
    else
        text = text_utf8_new((const char *)bytes.items, (size_t)got);
    if (fd >= 0)
        close(fd);
    vec_free(&bytes);
    return text;
}

/* Lines count from 1. Past the last one it gives the end of the text. */
static const char *find_line(const char *text, uint32_t line)
{
    for (; line > 1 && *text; line--)
        text += strcspn(text, "\n") + (strchr(text, '\n') != NULL);
    return text;
}

static bool is_declared_in_place(const struct source *source, const char *text)
{
    if (!source->function || !source->function_line || *source->function == '{')
        return true; /* there is no name to look for, as with a Rust closure */
    const char *start = find_line(text, source->function_line),
               *end = find_line(start, 1 + DECLARATION_LINES);
    return memmem(start, (size_t)(end - start), source->function, strcspn(source->function, "<("));
}

/* A remapped file is a checkout or a copy, whose time says nothing. */
static bool has_changed(const struct source *source, const char *text, struct timespec modified)
{
    bool newer = modified.tv_sec != source->built.tv_sec ? modified.tv_sec > source->built.tv_sec
                                                         : modified.tv_nsec > source->built.tv_nsec;
    return newer && !(source->remapped && is_declared_in_place(source, text));
}

char *symbols_source_new(struct symbols *symbols, uint64_t address, const char *file,
                         struct error *error)
{
    struct source source = {0};
    struct stat status;
    char *text = NULL;

    pthread_mutex_lock(&symbols->lock);
    bool named = find_source(symbols, address, file, &source);
    pthread_mutex_unlock(&symbols->lock);
    if (!named)
        error_format(error,
                     "no recorded binary names %s as a source of this code, so it is not served",
                     file);
    else if (*source.path != '/')
        error_format(error, "the binary does not say where %s is; give profd --source-map .=FOLDER",
                     file);
    else
        text = read_text_new(source.path, &status, error);
    if (text && has_changed(&source, text, status.st_mtim)) {
        error_format(
            error,
            "%s has changed since the build, so its lines would mislead; rebuild and record again",
            file);
        free(text);
        text = NULL;
    }
    free(source.path);
    return text;
}

char *symbolize_script_source_new(const char *path, uint64_t wall_ns)
{
    struct stat status;
    struct error error;
    char *text = *path == '/' ? read_text_new(path, &status, &error) : NULL;

    if (!text ||
        (uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec <= wall_ns)
        return text;
    free(text);
    return NULL;
}
