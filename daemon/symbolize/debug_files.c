/* Finds the separate files that hold a binary's debug information. */
#include "daemon/symbolize/debug_files.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "daemon/base/encoding.h"

/* A candidate must have the build ID or, where there is none, the checksum of the debug link. */
struct wanted {
    char id[BINARY_ID_SIZE];
    bool is_supplement; /* the ID is the checksum in .debug_sup */
    const char *link;
    uint32_t checksum;
    struct image *found;
};

static uint32_t checksum_of(int fd)
{
    uint8_t chunk[64 << 10];
    uLong sum = 0;
    off_t at = 0;
    for (ssize_t got; (got = pread(fd, chunk, sizeof chunk, at)) > 0; at += got)
        sum = crc32(sum, chunk, (uInt)got);
    return (uint32_t)sum;
}

static bool has_names(struct image *image)
{
    return image_find_section(image, ".debug_info") || image_find_section(image, ".debug_str");
}

/* DWARF 5 puts this section in the shared file, with no name in it, and in each that uses it. */
static const char *read_supplement(struct image *image, char id[BINARY_ID_SIZE])
{
    enum {
        NAME_OFFSET = 3
    };
    struct image_span span = image_section(image, image_find_section(image, ".debug_sup"));
    const char *name = image_string(span, NAME_OFFSET);
    struct bytes_reader rest =
        encoding_reader(span.bytes, span.size, NAME_OFFSET + strlen(name) + 1);
    uint64_t size = bytes_read_varint(&rest);
    const uint8_t *checksum = bytes_read(&rest, size);

    return !rest.failed && image_format_id(checksum, size, id) ? name : NULL;
}

static const char *read_alt_link(struct image *image, char id[BINARY_ID_SIZE])
{
    struct image_span span = image_section(image, image_find_section(image, ".gnu_debugaltlink"));
    const char *name = image_string(span, 0);
    size_t skipped = strlen(name) + 1;

    return *name && image_format_id(span.bytes + skipped, span.size - skipped, id) ? name : NULL;
}

static bool is_wanted(const struct wanted *wanted, struct image *image)
{
    char id[BINARY_ID_SIZE];

    if (wanted->is_supplement) {
        const char *name = read_supplement(image, id);
        return name && !*name && !strcmp(id, wanted->id);
    }
    return *wanted->id ? image_build_id(image, id) && !strcmp(id, wanted->id)
                       : *wanted->link && checksum_of(image->fd) == wanted->checksum;
}

/* Takes the descriptor. A file with symbols alone is kept, and the search goes on for a better. */
static bool try_descriptor(const struct wanted *wanted, int fd)
{
    struct image image;

    if (!image_open(&image, fd, false))
        return false;
    if (!is_wanted(wanted, &image) ||
        !(has_names(&image) || image_find_section(&image, ".symtab"))) {
        image_close(&image);
        return false;
    }
    image_close(wanted->found);
    *wanted->found = image;
    return has_names(&image);
}

/* Takes the path. */
static bool try_path(const struct wanted *wanted, char *path)
{
    struct stat status;
    bool found = !stat(path, &status) && S_ISREG(status.st_mode) &&
                 try_descriptor(wanted, open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    free(path);
    return found;
}

static bool try_by_id(const struct wanted *wanted, const struct settings *settings)
{
    const char *id = wanted->id;
    vec_each (folder, &settings->folders)
        if (*id &&
            try_path(wanted, memory_printf("%s/.build-id/%.2s/%s.debug", *folder, id, id + 2)))
            return true;
    return false;
}

static int folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) : 0;
}

/* Beside the binary as gdb looks, and straight in each symbol folder. */
static bool try_by_name(const struct wanted *wanted, const struct settings *settings,
                        const char *path, const char *name)
{
    int length = folder_length(path);
    if (try_path(wanted, memory_printf("%.*s/%s", length, path, name)) ||
        try_path(wanted, memory_printf("%.*s/.debug/%s", length, path, name)))
        return true;
    vec_each (folder, &settings->folders)
        if (try_path(wanted, memory_printf("%s%.*s/%s", *folder, length, path, name)) ||
            try_path(wanted, memory_printf("%s/%s", *folder, symbolize_library_name(name))))
            return true;
    return false;
}

/* The library brings curl and TLS with it, so it is loaded only when the user asks for it. */
static bool try_debuginfod(const struct wanted *wanted, const struct settings *settings)
{
    void *library = settings->debuginfod && *wanted->id
                        ? dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_NODELETE)
                        : NULL;
    if (!library)
        return false;
    void *(*begin)(void) = dlsym(library, "debuginfod_begin");
    int (*find)(void *, const char *, int, char **) = dlsym(library, "debuginfod_find_debuginfo");
    void (*end)(void *) = dlsym(library, "debuginfod_end");
    void *client = begin();
    bool found = client && try_descriptor(wanted, find(client, wanted->id, 0, NULL));

    end(client);
    dlclose(library);
    return found;
}

/* By the debug link; as NAME.debug; and as an unstripped copy under the binary's own name. */
static bool try_near(const struct wanted *wanted, const struct settings *settings, const char *path)
{
    char *usual = memory_printf("%s.debug", symbolize_library_name(path));
    bool found =
        (*wanted->link && try_by_name(wanted, settings, path, wanted->link)) ||
        (*wanted->id && (try_by_name(wanted, settings, path, usual) ||
                         try_by_name(wanted, settings, path, symbolize_library_name(path))));
    free(usual);
    return found;
}

bool debug_files_find(const struct settings *settings, struct image *binary,
                      const char *const *paths, struct image *debug)
{
    struct image_span link = image_section(binary, image_find_section(binary, ".gnu_debuglink"));
    struct bytes_reader checksum = encoding_reader(link.bytes, link.size, link.size - 4);
    struct wanted wanted = {.link = image_string(link, 0),
                            .checksum = (uint32_t)encoding_unsigned(&checksum, 4),
                            .found = debug};

    image_build_id(binary, wanted.id);
    bool found = try_by_id(&wanted, settings);
    for (; !found && *paths; paths++)
        found = try_near(&wanted, settings, *paths);
    return found || try_debuginfod(&wanted, settings) || debug->elf;
}

bool debug_files_needs_shared(struct image *debug)
{
    return image_find_section(debug, ".gnu_debugaltlink") ||
           image_find_section(debug, ".debug_sup");
}

bool debug_files_find_shared(const struct settings *settings, struct image *debug,
                             const char *origin, struct image *shared)
{
    struct wanted wanted = {.link = "", .found = shared};
    const char *name = read_alt_link(debug, wanted.id);

    wanted.is_supplement = !name;
    if (!name && !(name = read_supplement(debug, wanted.id)))
        return false;
    char *link = memory_printf("/proc/self/fd/%d", debug->fd), *path = realpath(link, NULL);
    bool found = try_by_id(&wanted, settings) ||
                 try_by_name(&wanted, settings, *name == '/' || !path ? "" : path, name) ||
                 try_by_name(&wanted, settings, origin, name) || try_debuginfod(&wanted, settings);
    free(link);
    free(path);
    return found;
}
