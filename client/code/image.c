/* Rebuilds an ELF file from memory, for code that has no file to open. */
#include "client/code/image.h"

#include <elf.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "client/os/arithmetic.h"

enum {
    SEGMENTS_MAX = 64,
    IMAGE_BYTES_MAX = 256 << 20,
    CHUNK = IMAGE_SCRATCH_BYTES,
};

struct image {
    pid_t tid;
    int fd;
    uint8_t *scratch;
    const struct os_mapping *mapping;
    uint64_t header_address;
};

static bool copy(const struct image *image, uint64_t address, uint64_t size, uint64_t offset)
{
    if (offset > IMAGE_BYTES_MAX || size > IMAGE_BYTES_MAX - offset)
        return false;
    for (uint64_t done = 0; done < size; done += CHUNK) {
        ssize_t chunk = (ssize_t)least(size - done, CHUNK);
        if (os_read_memory(image->tid, address + done, image->scratch, (size_t)chunk) != chunk ||
            pwrite(image->fd, image->scratch, (size_t)chunk, (off_t)(offset + done)) != chunk)
            return false;
    }
    return true;
}

static void find_header(void *context, const struct os_mapping *mapping)
{
    struct image *image = context;
    if (mapping->inode == image->mapping->inode && !mapping->offset &&
        mapping->start <= image->mapping->start)
        image->header_address = mapping->start;
}

/* glibc's loader adds the load address to these entries in place. */
static bool copy_dynamic(const struct image *image, const Elf64_Phdr *segment, uint64_t bias)
{
    Elf64_Dyn *entries = (void *)image->scratch;
    ssize_t size = (ssize_t)least(segment->p_filesz, CHUNK);

    if (segment->p_offset > IMAGE_BYTES_MAX ||
        os_read_memory(image->tid, bias + segment->p_vaddr, entries, (size_t)size) != size)
        return false;
    for (size_t i = 0; i < (size_t)size / sizeof *entries; i++) {
        Elf64_Sxword tag = entries[i].d_tag;
        bool is_address = tag == DT_HASH || tag == DT_GNU_HASH || tag == DT_STRTAB ||
                          tag == DT_SYMTAB || tag == DT_JMPREL || tag == DT_RELA ||
                          tag == DT_PLTGOT || tag == DT_VERSYM;
        if (is_address && entries[i].d_un.d_ptr >= bias)
            entries[i].d_un.d_ptr -= bias;
    }
    return pwrite(image->fd, entries, (size_t)size, (off_t)segment->p_offset) == size;
}

/* Writable segments stay behind: they hold the program's data, and nothing that names code. */
static bool copy_segments(struct image *image)
{
    Elf64_Ehdr header;
    Elf64_Phdr segments[SEGMENTS_MAX];
    uint64_t bias = 0;
    bool has_bias = false, whole = true;

    os_each_mapping(image->tid, find_header, image);
    if (os_read_memory(image->tid, image->header_address, &header, sizeof header) !=
            sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_phnum > SEGMENTS_MAX)
        return false;
    size_t size = header.e_phnum * sizeof *segments;
    if (os_read_memory(image->tid, image->header_address + header.e_phoff, segments, size) !=
        (ssize_t)size)
        return false;

    for (const Elf64_Phdr *segment = segments; segment < segments + header.e_phnum; segment++) {
        if (segment->p_type == PT_LOAD && !has_bias) {
            bias = image->header_address - (segment->p_vaddr - segment->p_offset);
            has_bias = true;
        }
        if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W))
            whole &= copy(image, bias + segment->p_vaddr, segment->p_filesz, segment->p_offset);
        else if (segment->p_type == PT_DYNAMIC)
            whole &= copy_dynamic(image, segment, bias);
    }
    header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
    return whole && pwrite(image->fd, &header, sizeof header, 0) == sizeof header;
}

int image_from_memory(pid_t tid, const struct os_mapping *mapping, uint8_t *scratch)
{
    struct image image = {.tid = tid,
                          .fd = memfd_create("profd-image", MFD_CLOEXEC),
                          .scratch = scratch,
                          .mapping = mapping};
    if (image.fd < 0)
        return -1;
    if (mapping->inode) {
        if (!copy_segments(&image))
            os_close(&image.fd);
        return image.fd;
    }
    /* The vDSO is mapped whole. Ours is the same one, and outlives a short process. */
    image.tid = gettid();
    if (!copy(&image, getauxval(AT_SYSINFO_EHDR), mapping->end - mapping->start, 0))
        os_close(&image.fd);
    return image.fd;
}
