/* One ELF file, known by its build ID. */
#include "daemon/binary/binary.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "daemon/binary/digest.h"
#include "daemon/binary/fde_index.h"
#include "daemon/binary/file.h"
#include "daemon/binary/fingerprint.h"
#include "daemon/binary/symtab_load.h"

enum {
    GO_NOTE_BUILD_ID = 4,
    HASHED_BYTES_MAX = 256 << 20,
};

/* What a file holds besides its segments. A higher sum is better. */
enum content {
    HAS_SECTIONS = 1 << 0,
    HAS_SYMBOLS = 1 << 1,
    HAS_DWARF = 1 << 2,
};

struct binary {
    atomic_uint references;
    int fd; /* the number never changes */
    char id[BINARY_ID_SIZE];
    uint64_t key;
    unsigned content;
    bool is_go;
    off_t size;
    struct timespec modified;
    struct image_layout layout;

    pthread_mutex_t file_lock;
    uint64_t stamp;
    bool kept;

    pthread_mutex_t tables_lock; /* taken first */
    struct fde_index *fdes;
    struct symtab symbols;
    bool has_read_symbols;
};

uint64_t binary_stamp(const struct stat *status)
{
    uint64_t facts[] = {status->st_dev, status->st_ino, (uint64_t)status->st_size,
                        (uint64_t)status->st_mtim.tv_sec, (uint64_t)status->st_mtim.tv_nsec};
    return digest_of(facts, sizeof facts);
}

/* So that adopting stays quick, the end of a huge file counts only through the file's stamp. */
static void digest_content(const struct binary *binary, struct digest *digest)
{
    uint8_t chunk[64 << 10];
    off_t at = 0;
    for (ssize_t got;
         at < HASHED_BYTES_MAX && (got = pread(binary->fd, chunk, sizeof chunk, at)) > 0; at += got)
        digest_add(digest, chunk, (size_t)got);
    if (at < binary->size)
        digest_add(digest, &binary->stamp, sizeof binary->stamp);
}

static uint64_t key_of(const struct binary *binary)
{
    return digest_of(binary->id, strlen(binary->id)) ^ (uint64_t)binary->content << 56;
}

static void describe(struct binary *binary, struct image *image, const char *kept_id)
{
    struct image_span go_id = image_note(image, "Go", GO_NOTE_BUILD_ID);
    struct digest digest = {0};

    binary->is_go = go_id.size;
    binary->content = (image_find_section(image, ".text") ? HAS_SECTIONS : 0) |
                      (image_find_section(image, ".symtab") ? HAS_SYMBOLS : 0) |
                      (image_find_section(image, ".debug_info") ? HAS_DWARF : 0);
    if (kept_id) {
        strncpy(binary->id, kept_id, BINARY_ID_SIZE - 1);
    } else if (!image_build_id(image, binary->id)) {
        if (go_id.size >= 2 * sizeof digest) /* a shorter one was set by hand */
            digest_add(&digest, go_id.bytes, go_id.size);
        else
            digest_content(binary, &digest);
        image_format_id(&digest, sizeof digest, binary->id);
    }
    binary->key = key_of(binary);
    binary->layout = image->layout;
    image->layout = (struct image_layout){0};
}

struct binary *binary_new(int fd, const char *kept_id)
{
    struct stat status;
    struct image image = {0};
    struct binary *binary = NULL;

    if (!fstat(fd, &status) && S_ISREG(status.st_mode) &&
        image_open(&image, fcntl(fd, F_DUPFD_CLOEXEC, 0), false) && image.layout.segments.count) {
        binary = memory_new(sizeof *binary);
        *binary = (struct binary){.references = 1,
                                  .fd = fd,
                                  .size = status.st_size,
                                  .modified = status.st_mtim,
                                  .file_lock = PTHREAD_MUTEX_INITIALIZER,
                                  .stamp = binary_stamp(&status),
                                  .kept = kept_id,
                                  .tables_lock = PTHREAD_MUTEX_INITIALIZER};
        describe(binary, &image, kept_id);
    } else if (fd >= 0) {
        close(fd);
    }
    image_close(&image);
    return binary;
}

struct binary *binary_retain(struct binary *binary)
{
    if (binary)
        binary->references++;
    return binary;
}

void binary_release(struct binary *binary)
{
    if (!binary || --binary->references)
        return;
    close(binary->fd);
    vec_free(&binary->layout.segments);
    fde_index_free(binary->fdes);
    symtab_free(&binary->symbols);
    free(binary);
}

const char *binary_id(const struct binary *binary)
{
    return binary->id;
}

uint64_t binary_key(const struct binary *binary)
{
    return binary->key;
}

uint64_t binary_version(struct binary *binary)
{
    pthread_mutex_lock(&binary->file_lock);
    uint64_t version = binary->key ^ binary->stamp;
    pthread_mutex_unlock(&binary->file_lock);
    return version;
}

uint64_t binary_entry(const struct binary *binary)
{
    return binary->layout.entry;
}

unsigned binary_machine(const struct binary *binary)
{
    return binary->layout.machine;
}

bool binary_code_segment(const struct binary *binary, size_t index, uint64_t *address)
{
    vec_each (segment, &binary->layout.segments) {
        if (segment->p_flags & PF_X && !index--) {
            *address = segment->p_vaddr - binary->layout.base;
            return true;
        }
    }
    return false;
}

bool binary_is_go(const struct binary *binary)
{
    return binary->is_go;
}

/* Segments may share a page of the file, and then the executable one is meant. */
bool binary_address_of_mapping(const struct binary *binary, uint64_t file_offset, uint64_t *address)
{
    bool found = false;
    vec_each (segment, &binary->layout.segments) {
        uint64_t slack = segment->p_offset % (uint64_t)getpagesize();
        if (file_offset - (segment->p_offset - slack) >= segment->p_filesz + slack)
            continue;
        *address = segment->p_vaddr - binary->layout.base + file_offset - segment->p_offset;
        found = true;
        if (segment->p_flags & PF_X)
            break;
    }
    return found;
}

bool binary_is_shared(const struct binary *binary)
{
    return binary->references > 1;
}

bool binary_is_kept(struct binary *binary)
{
    pthread_mutex_lock(&binary->file_lock);
    bool kept = binary->kept;
    pthread_mutex_unlock(&binary->file_lock);
    return kept;
}

static bool is_unchanged(struct binary *binary, struct stat *status)
{
    pthread_mutex_lock(&binary->file_lock);
    bool same = !fstat(binary->fd, status) && binary_stamp(status) == binary->stamp;
    pthread_mutex_unlock(&binary->file_lock);
    return same;
}

bool binary_is_at(struct binary *binary, const char *path, uint64_t *size)
{
    struct stat own, found;

    *size = (uint64_t)binary->size;
    return is_unchanged(binary, &own) && !stat(path, &found) &&
           binary_stamp(&found) == binary_stamp(&own);
}

bool binary_is_intact(struct binary *binary)
{
    struct stat status;
    bool kept = binary_is_kept(binary);
    return is_unchanged(binary, &status) && (status.st_nlink || !kept);
}

static struct fingerprint read_fingerprint(struct binary *binary)
{
    struct image image;
    struct fingerprint print = {0};

    if (binary_open_image(binary, &image))
        print = fingerprint_of(&image);
    image_close(&image);
    return print;
}

void binary_tell_apart(struct binary *binary, struct binary *namesake)
{
    /* A kept copy has its original's size and time. A time in whole seconds may be set by hand. */
    if (binary->size == namesake->size && binary->modified.tv_nsec &&
        !memcmp(&binary->modified, &namesake->modified, sizeof binary->modified))
        return;
    struct fingerprint print = read_fingerprint(binary);
    if (!fingerprint_conflicts(print, read_fingerprint(namesake)))
        return;
    uint64_t suffix = digest_of(&print, sizeof print);
    char digits[BINARY_ID_SIZE];
    image_format_id(&suffix, sizeof suffix, digits);
    size_t length = strlen(digits) + 1;
    memcpy(binary->id + MIN(strlen(binary->id), BINARY_ID_SIZE - length), digits, length);
    binary->key = key_of(binary);
}

bool binary_is_better(const struct binary *binary, const struct binary *other)
{
    if (binary->content != other->content || !(binary->content & HAS_DWARF))
        return binary->content > other->content;
    if (binary->modified.tv_sec != other->modified.tv_sec)
        return binary->modified.tv_sec > other->modified.tv_sec;
    return binary->modified.tv_nsec > other->modified.tv_nsec;
}

int binary_copy(struct binary *binary, int to)
{
    struct stat status;
    if (ioctl(to, FICLONE, binary->fd))
        for (off_t at = 0; at < binary->size;) {
            ssize_t sent = sendfile(to, binary->fd, &at, (size_t)(binary->size - at));
            if (sent <= 0)
                return sent ? -errno : -ESTALE;
        }
    if (!is_unchanged(binary, &status))
        return -ESTALE;
    return futimens(to, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, binary->modified}) ? -errno
                                                                                        : 0;
}

void binary_use_copy(struct binary *binary, int copy)
{
    struct stat status;
    pthread_mutex_lock(&binary->file_lock);
    if (!fstat(copy, &status) && dup3(copy, binary->fd, O_CLOEXEC) >= 0) {
        binary->stamp = binary_stamp(&status);
        binary->kept = true;
    }
    pthread_mutex_unlock(&binary->file_lock);
}

size_t binary_read(struct binary *binary, uint64_t address, void *bytes, size_t size)
{
    struct stat status;
    uint64_t offset = 0, left = image_locate(&binary->layout, address, &offset);
    ssize_t got = left ? pread(binary->fd, bytes, MIN(size, left), (off_t)offset) : 0;
    return got > 0 && is_unchanged(binary, &status) ? (size_t)got : 0;
}

bool binary_open_image(struct binary *binary, struct image *image)
{
    struct stat status;
    bool kept = binary_is_kept(binary);
    return image_open(
        image, is_unchanged(binary, &status) ? fcntl(binary->fd, F_DUPFD_CLOEXEC, 0) : -1, kept);
}

const struct fde_index *binary_fde_index(struct binary *binary)
{
    struct image image;
    pthread_mutex_lock(&binary->tables_lock);
    if (!binary->fdes && binary_open_image(binary, &image)) {
        binary->fdes = fde_index_new(&image);
        image_close(&image);
    }
    const struct fde_index *fdes = binary->fdes;
    pthread_mutex_unlock(&binary->tables_lock);
    return fdes;
}

static const struct symtab_symbol *find_symbol(struct binary *binary, uint64_t address)
{
    struct image image;
    pthread_mutex_lock(&binary->tables_lock);
    if (!binary->has_read_symbols && binary_open_image(binary, &image)) {
        symtab_load(&binary->symbols, &image, NULL);
        binary->has_read_symbols = true;
        image_close(&image);
    }
    const struct symtab_symbol *symbol = symtab_find(&binary->symbols, address);
    pthread_mutex_unlock(&binary->tables_lock);
    return symbol;
}

const char *binary_symbol_at(struct binary *binary, uint64_t address)
{
    const struct symtab_symbol *symbol = find_symbol(binary, address);
    return symbol ? symtab_name(&binary->symbols, symbol) : NULL;
}

bool binary_symbol_start(struct binary *binary, uint64_t address, uint64_t *start)
{
    const struct symtab_symbol *symbol = find_symbol(binary, address);
    if (symbol)
        *start = symbol->start;
    return symbol;
}

bool binary_symbol_named(struct binary *binary, const char *name, uint64_t *start)
{
    find_symbol(binary, 0);
    pthread_mutex_lock(&binary->tables_lock);
    const struct symtab_symbol *found = NULL;
    vec_each (symbol, &binary->symbols.symbols)
        if (!found && !strcmp(symtab_name(&binary->symbols, symbol), name))
            found = symbol;
    pthread_mutex_unlock(&binary->tables_lock);
    if (found)
        *start = found->start;
    return found;
}
