/* The names of one binary for one recording. schema/file.md describes how they are saved. */
#include "daemon/model/saved_names.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "daemon/base/mapped_file.h"
#include "daemon/base/sorted.h"
#include "daemon/store/archive.h"
#include "daemon/store/catalog.h"
#include "daemon/store/format.h"

enum {
    ENTRY_TEXT = 1,
    ENTRY_ADDRESS = 2,
};

struct saved_names {
    struct symbolizer *symbolizer;
    const char *id, *path;
    struct symbols *symbols; /* NULL if the binary is missing */
    bool has_looked;
    bool has_lines; /* so they were saved from the DWARF, and the binary knows no more */

    uint8_t *entries;
    size_t size;
    VEC(char *) texts;
    struct map places; /* by address: where its entry starts, plus one */
};

static bool has_lines(const struct saved_names *names);

static void index_entries(struct saved_names *names)
{
    struct bytes_reader in = {.at = names->entries, .end = names->entries + names->size}, body;
    uint64_t type;

    for (const uint8_t *start = in.at; store_entry_next(&in, &type, &body); start = in.at) {
        if (type == ENTRY_TEXT)
            vec_push(&names->texts, store_text_read_new(&body));
        else if (type == ENTRY_ADDRESS)
            map_put(&names->places, bytes_read_varint(&body),
                    (uint64_t)(start - names->entries) + 1);
    }
}

struct saved_names *saved_names_open(const char *folder, struct symbolizer *symbolizer,
                                     const char *id, const char *path)
{
    struct saved_names *names = memory_new(sizeof *names);
    char *saved = store_names_path_new(folder, strchr(id, '/') ? "" : id);
    struct archive_packed packed;
    struct mapped_file file;

    *names = (struct saved_names){.symbolizer = symbolizer, .id = id, .path = path};
    if (!mapped_file_open(&file, saved) && archive_packed_read(file.bytes, file.size, &packed) &&
        packed.size <= ARCHIVE_NAMES_BYTES_MAX) {
        names->entries = memory_new(packed.size);
        names->size = archive_packed_inflate(&packed, names->entries) ? packed.size : 0;
        index_entries(names);
        names->has_lines = has_lines(names);
    }
    mapped_file_close(&file);
    free(saved);
    return names;
}

void saved_names_close(struct saved_names *names)
{
    if (!names)
        return;
    symbols_close(names->symbols);
    vec_each (text, &names->texts)
        free(*text);
    vec_free(&names->texts);
    map_free(&names->places);
    free(names->entries);
    free(names);
}

static const char *read_text(const struct saved_names *names, struct bytes_reader *body)
{
    uint64_t number = bytes_read_varint(body);
    return number && number <= names->texts.count ? names->texts.items[number - 1] : NULL;
}

static bool read_saved(const struct saved_names *names, uint64_t address,
                       struct symbolize_result *result)
{
    uint64_t place = map_get(&names->places, address), type;
    struct bytes_reader body;

    if (!place || !store_entry_next(&(struct bytes_reader){.at = names->entries + place - 1,
                                                           .end = names->entries + names->size},
                                    &type, &body))
        return false;
    bytes_read_varint(&body);
    result->function_start = address - bytes_read_varint(&body);
    result->function_size = bytes_read_varint(&body);
    uint64_t missing = bytes_read_varint(&body);
    result->missing = missing < MISSING_COUNT ? (enum missing_names)missing : MISSING_NOTHING;
    result->depth = bytes_read_varint(&body);
    if (!result->depth || result->depth > SYMBOLIZE_DEPTH_MAX)
        return false;
    for (struct symbolize_call *call = result->calls; call < result->calls + result->depth;
         call++) {
        call->function = read_text(names, &body);
        call->file = read_text(names, &body);
        call->line = (uint32_t)bytes_read_varint(&body);
        call->first_line = (uint32_t)bytes_read_varint(&body);
    }
    return !body.failed;
}

enum detail {
    DETAIL_NONE,
    DETAIL_BOUNDS,
    DETAIL_NAME,
    DETAIL_LINE,
};

static enum detail detail_of(const struct symbolize_result *result)
{
    if (result->calls[0].function)
        return result->calls[0].line ? DETAIL_LINE : DETAIL_NAME;
    return result->missing == MISSING_BINARY ? DETAIL_NONE : DETAIL_BOUNDS;
}

static bool has_lines(const struct saved_names *names)
{
    struct symbolize_result result;

    map_each (place, &names->places)
        if (read_saved(names, place->key, &result) && detail_of(&result) == DETAIL_LINE)
            return true;
    return false;
}

void saved_names_lookup(struct saved_names *names, uint64_t address,
                        struct symbolize_result *result)
{
    struct symbolize_result own;
    bool remaps = symbolizer_maps_sources(names->symbolizer);

    if (!read_saved(names, address, result))
        *result = (struct symbolize_result){
            .function_start = address, .missing = MISSING_BINARY, .depth = 1};
    if (!remaps && (detail_of(result) == DETAIL_LINE || (names->has_lines && !result->missing)))
        return;
    if (!names->has_looked)
        names->symbols = symbols_open(names->symbolizer, names->id, names->path);
    names->has_looked = true;
    if (!names->symbols || !symbols_may_improve(names->symbols, result))
        return;
    symbols_lookup(names->symbols, address, &own);
    if (detail_of(&own) > detail_of(result) || (remaps && detail_of(&own) == DETAIL_LINE))
        *result = own;
}

struct packer {
    struct bytes entries, body, text_body;
    struct intern texts;
};

static void put_text(struct packer *packer, const char *text)
{
    size_t known = packer->texts.texts.count;

    bytes_append_varint(&packer->body, text ? intern_add(&packer->texts, text) + 1 : 0);
    if (packer->texts.texts.count == known)
        return;
    store_text_put(&packer->text_body, text);
    store_entry_put(&packer->entries, ENTRY_TEXT, &packer->text_body);
}

static void put_address(struct packer *packer, uint64_t address,
                        const struct symbolize_result *result)
{
    bytes_append_varint(&packer->body, address);
    bytes_append_varint(&packer->body, address - result->function_start);
    bytes_append_varint(&packer->body, result->function_size);
    bytes_append_varint(&packer->body, result->missing);
    bytes_append_varint(&packer->body, result->depth);
    for (size_t i = 0; i < result->depth; i++) {
        put_text(packer, result->calls[i].function);
        put_text(packer, result->calls[i].file);
        bytes_append_varint(&packer->body, result->calls[i].line);
        bytes_append_varint(&packer->body, result->calls[i].first_line);
    }
    store_entry_put(&packer->entries, ENTRY_ADDRESS, &packer->body);
}

void saved_names_pack(struct saved_names *names, const uint64_t *addresses, size_t count,
                      struct bytes *content)
{
    struct packer packer = {0};
    size_t size = 0;

    /* Addresses past the limit read as those of a missing binary, which the report says. */
    for (size_t i = 0; i < count && size == packer.entries.count; i++) {
        struct symbolize_result result;
        saved_names_lookup(names, addresses[i], &result);
        put_address(&packer, addresses[i], &result);
        size = packer.entries.count <= ARCHIVE_NAMES_BYTES_MAX ? packer.entries.count : size;
    }
    archive_pack(content, names->id, packer.entries.items, size);
    vec_free(&packer.entries);
    vec_free(&packer.body);
    vec_free(&packer.text_body);
    intern_free(&packer.texts);
}

/* The draft's name is of a kind that goes with the folder, and no binary has so short an ID. */
static int replace_file(const char *folder, const char *id, const struct bytes *content)
{
    char *draft = store_names_path_new(folder, "0"), *path = store_names_path_new(folder, id);
    int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    ssize_t written = fd < 0 ? -1 : write(fd, content->items, content->count);
    int status = written < 0 ? -errno : (size_t)written < content->count ? -ENOSPC : 0;

    if (fd >= 0)
        close(fd);
    if (!status && rename(draft, path))
        status = -errno;
    if (status)
        unlink(draft);
    free(draft);
    free(path);
    return status;
}

int saved_names_extend(const char *folder, struct symbolizer *symbolizer, const char *id,
                       const char *path, const uint64_t *addresses, size_t count)
{
    struct saved_names *names = saved_names_open(folder, symbolizer, id, path);
    VEC(uint64_t) all = {0};
    struct bytes content = {0};

    map_each (place, &names->places)
        vec_push(&all, place->key);
    for (size_t i = 0; i < count; i++)
        if (!map_get(&names->places, addresses[i]))
            vec_push(&all, addresses[i]);
    vec_sort(&all, sorted_compare);
    saved_names_pack(names, all.items, all.count, &content);
    int status = replace_file(folder, id, &content);
    saved_names_close(names);
    vec_free(&all);
    vec_free(&content);
    return status;
}
