/* The parts of a ring's record. Whatever is cut off reads as 0 or as empty. */
#ifndef PROFD_INGEST_RINGS_READ_H
#define PROFD_INGEST_RINGS_READ_H

#include "daemon/base/bytes.h"
#include "daemon/base/map.h"
#include "daemon/ingest/rings_memory.h"

struct rings_site {
    char *name, *category, *file;
    uint32_t line;
    bool cached;
};

void rings_read_fields(struct bytes_reader *tail, void *fields, size_t size);

/* Valid UTF-8. */
char *rings_read_text_new(struct bytes_reader *tail, const char *if_empty);

struct rings_site *rings_read_site_new(struct bytes_reader *tail);
void rings_site_free(struct rings_site *site);

/* The site at an offset in the memory. It is the caller's to free unless it is cached. */
struct rings_site *rings_sites_find(struct map *sites, const struct rings_memory *memory,
                                    uint32_t offset);
void rings_sites_free(struct map *sites);

#endif
