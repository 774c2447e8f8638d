/* Gives the daemon a ring of heap samples whose records are the input, each with a good seal. */
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "daemon/ingest/ingest.h"
#include "schema/heap.h"

static int make_ring(const uint8_t *data, size_t size)
{
    size_t bytes = heap_memory_bytes(HEAP_RING_BYTES_MIN);
    int fd = memfd_create("heap", MFD_ALLOW_SEALING);

    if (ftruncate(fd, (off_t)bytes) < 0 || fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) < 0)
        abort();
    struct heap_header *header = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    uint8_t *ring = (uint8_t *)header + HEAP_HEADER_BYTES;
    header->magic = HEAP_MAGIC;
    header->head = MIN(size, HEAP_RING_BYTES_MIN);
    memcpy(ring, data, header->head);
    for (size_t at = 0; at < header->head;) {
        struct heap_record *record = (void *)(ring + at);
        record->seal = at;
        record->size = WIRE_ALIGNED(record->size % 1024);
        record->type %= 5;
        record->address %= 8;
        at += MAX(record->size, WIRE_ALIGN);
    }
    munmap(header, bytes);
    return fd;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct wire_header record = {.size = sizeof record, .type = HEAP_WIRE_RING};
    char folder[] = "/tmp/profd-fuzz-XXXXXX";
    struct store_writer *writer;
    struct error error;

    if (!mkdtemp(folder) || store_writer_open(folder, &writer) < 0)
        abort();
    struct ingest *ingest = ingest_new(writer, NULL, NULL);
    struct ingest_stream *stream =
        ingest_stream_new(ingest, &(struct wire_hello){.role = WIRE_ROLE_TRACE}, 1);
    ingest_stream_take_fd(stream, make_ring(data, size));
    if (ingest_stream_feed(stream, &record, sizeof record, &error) < 0)
        abort();
    ingest_stream_end(stream);
    ingest_free(ingest);
    store_writer_close(writer);
    nftw(folder, remove_entry, 2, FTW_DEPTH | FTW_PHYS);
    return 0;
}
