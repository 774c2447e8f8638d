/* Writes a whole recording as a FILE.profd: its log as it is stored, and its frames' names. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "daemon/base/mapped_file.h"
#include "daemon/binary/image.h"
#include "daemon/export/job.h"
#include "daemon/model/saved_names.h"
#include "daemon/store/archive.h"
#include "daemon/store/catalog.h"
#include "daemon/store/summary.h"

struct writer {
    const struct export_options *options;
    const struct model *model;
    struct output *output;
    uint32_t members;
    struct bytes content; /* of the next member */
};

static void put_member(struct writer *writer, enum archive_kind kind, uint32_t number)
{
    struct archive_member member = {kind, number, writer->content.items, writer->content.count,
                                    true};
    struct archive_head head = archive_head_of(&member);

    output_bytes(writer->output, &head, sizeof head);
    output_bytes(writer->output, member.bytes, member.size);
    writer->content.count = 0;
    writer->members++;
}

/* In the file, a live recording has ended where its log did. */
static void put_meta(struct writer *writer, const struct store_segments *segments)
{
    struct store_meta meta = writer->model->meta;

    if (meta.live && segments->count) {
        meta.unfinished = false;
        meta.end_ns = vec_last(segments)->to_ns;
    }
    json_t *json = store_meta_json_new(&meta);
    char *text = json_dumps(json, JSON_INDENT(2));
    if (text)
        bytes_append(&writer->content, text, strlen(text));
    put_member(writer, ARCHIVE_META, 0);
    free(text);
    json_decref(json);
}

struct use {
    uint32_t id, path; /* strings */
    uint64_t address;
};

static int by_binary_and_address(const void *left, const void *right)
{
    const struct use *a = left, *b = right;
    return a->id != b->id ? MODEL_ORDER(a->id, b->id) : MODEL_ORDER(a->address, b->address);
}

static void put_names_of(struct writer *writer, const struct use *uses, size_t count)
{
    const struct model *model = writer->model;
    struct saved_names *names =
        saved_names_open(model->folder, writer->options->symbolizer, model_text(model, uses->id),
                         model_text(model, uses->path));
    VEC(uint64_t) addresses = {0};

    for (size_t i = 0; i < count; i++)
        if (!i || uses[i].address != uses[i - 1].address)
            vec_push(&addresses, uses[i].address);
    saved_names_pack(names, addresses.items, addresses.count, &writer->content);
    put_member(writer, ARCHIVE_NAMES, 0);
    saved_names_close(names);
    vec_free(&addresses);
}

/* Of every frame that the log defines, whether or not the model shows it. */
static void put_names(struct writer *writer)
{
    const struct store_tables *tables = &writer->model->tables;
    VEC(struct use) uses = {0};

    vec_each (frame, &tables->frames) {
        const struct store_origin_row *origin = &tables->origins.items[frame->origin];
        if (origin->kind == STORE_FRAME_NATIVE && origin->id)
            vec_push(&uses, (struct use){origin->id, origin->name, frame->address});
    }
    vec_sort(&uses, by_binary_and_address);
    for (size_t first = 0, end = 0;
         first < uses.count && output_advance(writer->output, first, uses.count); first = end) {
        while (end < uses.count && uses.items[end].id == uses.items[first].id)
            end++;
        put_names_of(writer, &uses.items[first], end - first);
    }
    vec_free(&uses);
}

/* A writer puts its next block over the trailer, so a growing segment gets one of its own. */
static void put_segment(struct writer *writer, const struct store_segment *segment, bool is_growing,
                        const struct intern *binaries)
{
    int fd = store_segment_open(writer->model->folder, segment->number, O_RDONLY);
    size_t size = is_growing ? segment->block_bytes : segment->bytes;

    /* Retention has just taken it, and the reader will tell of the hole. */
    if (fd == -ENOENT || (is_growing && !size))
        goto out;
    vec_reserve(&writer->content, size + 1);
    ssize_t got = fd < 0 ? -1 : pread(fd, writer->content.items, size, 0);
    if (got < 0) {
        writer->output->stopped = fd < 0 ? fd : -errno;
        goto out;
    }
    writer->content.count = (size_t)got;
    if (is_growing)
        store_trailer_put(&writer->content, segment, binaries);
    put_member(writer, ARCHIVE_SEGMENT, segment->number);
out:
    if (fd >= 0)
        close(fd);
}

static void put_binary(struct writer *writer, const char *id)
{
    struct binary *binary = symbolizer_find_binary(writer->options->symbolizer, id, NULL);
    struct mapped_file file = {0};
    struct image image = {0};

    if (binary && binary_open_image(binary, &image) && !mapped_file_of(&file, image.fd)) {
        archive_pack(&writer->content, id, file.bytes, file.size);
        put_member(writer, ARCHIVE_BINARY, 0);
    }
    mapped_file_close(&file);
    image_close(&image);
    binary_release(binary);
}

/* A live log has grown since the model read it, and the names of what it gained are unknown. */
static struct store_segments segments_new(const struct model *model, struct intern *binaries)
{
    struct store_segments segments;

    store_segments_load(model->folder, &segments, binaries);
    if (!model->meta.live || !model->last_segment.number)
        return segments;
    while (segments.count && vec_last(&segments)->number >= model->last_segment.number)
        segments.count--;
    vec_push(&segments, model->last_segment);
    return segments;
}

void archive_write(const struct export *export, struct output *output)
{
    struct writer writer = {&export->options, export->models.items[0], output, 0, {0}};
    struct intern binaries = {0};
    struct store_segments segments = segments_new(writer.model, &binaries);

    put_meta(&writer, &segments);
    put_names(&writer);
    for (size_t i = 0; i < segments.count && output_advance(output, i, segments.count); i++)
        put_segment(&writer, &segments.items[i], writer.model->meta.live && i + 1 == segments.count,
                    &binaries);
    vec_each (id, &binaries.texts)
        if (export->options.binaries && !output->stopped)
            put_binary(&writer, *id);
    put_member(&writer, ARCHIVE_END, writer.members);
    vec_free(&writer.content);
    vec_free(&segments);
    intern_free(&binaries);
}
