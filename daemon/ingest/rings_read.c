/* Reads the fields, texts and sites in the tail of a ring's record, and caches the static sites. */
#include "daemon/ingest/rings_read.h"

#include "daemon/base/text.h"

#define SITES_CACHED_MAX 65536

void rings_read_fields(struct bytes_reader *tail, void *fields, size_t size)
{
    const uint8_t *bytes = bytes_read(tail, size);
    if (bytes)
        memcpy(fields, bytes, size);
    else
        memset(fields, 0, size);
}

char *rings_read_text_new(struct bytes_reader *tail, const char *if_empty)
{
    const char *text = (const char *)tail->at;
    size_t left = (size_t)(tail->end - tail->at);
    size_t length = strnlen(text, left < TRACE_TEXT_MAX ? left : TRACE_TEXT_MAX);

    tail->at += length < left ? length + 1 : length;
    return length ? text_utf8_new(text, length) : memory_copy(if_empty, strlen(if_empty));
}

struct rings_site *rings_read_site_new(struct bytes_reader *tail)
{
    struct rings_site *site = memory_new(sizeof *site);
    struct trace_site fields;

    rings_read_fields(tail, &fields, sizeof fields);
    site->line = fields.line;
    site->name = rings_read_text_new(tail, "(unnamed)");
    site->category = rings_read_text_new(tail, "");
    site->file = rings_read_text_new(tail, "");
    return site;
}

void rings_site_free(struct rings_site *site)
{
    free(site->name);
    free(site->category);
    free(site->file);
    free(site);
}

struct rings_site *rings_sites_find(struct map *sites, const struct rings_memory *memory,
                                    uint32_t offset)
{
    struct rings_site *site = map_get_pointer(sites, offset);
    if (site)
        return site;

    uint8_t bytes[sizeof(struct trace_site) + 3 * (size_t)TRACE_TEXT_MAX];
    size_t size = rings_memory_read_site(memory, offset, bytes, sizeof bytes);
    site = rings_read_site_new(&(struct bytes_reader){.at = bytes, .end = bytes + size});
    site->cached = sites->count < SITES_CACHED_MAX;
    if (site->cached)
        map_put_pointer(sites, offset, site);
    return site;
}

void rings_sites_free(struct map *sites)
{
    map_each (entry, sites)
        rings_site_free(entry->pointer);
    map_free(sites);
}
