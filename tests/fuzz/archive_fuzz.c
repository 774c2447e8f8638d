/* Reads arbitrary bytes as a FILE.profd, and as each kind of member inside a sound one. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "daemon/model/saved_names.h"
#include "daemon/report/report.h"
#include "daemon/store/archive.h"
#include "daemon/store/catalog.h"
#include "daemon/store/unpack.h"

static char folder[] = "/tmp/profd-fuzz-XXXXXX";
static char *path;
static struct binary_cache *cache;
static struct symbolizer *symbolizer;

static void require(bool condition)
{
    if (!condition)
        abort();
}

/* That it can be removed shows that nothing was left in it. */
static void clean_up(void)
{
    char *recordings = store_recording_folder_new(folder, "");
    char *binaries = store_binaries_folder_new(folder);

    symbolizer_free(symbolizer);
    binary_cache_free(cache);
    unlink(path);
    rmdir(recordings);
    rmdir(binaries);
    require(rmdir(folder) == 0);
    free(recordings);
    free(binaries);
    free(path);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    require(mkdtemp(folder) != NULL);
    char *binaries = store_binaries_folder_new(folder);
    path = memory_printf("%s/input.profd", folder);
    cache = binary_cache_new(binaries);
    symbolizer = symbolizer_new(cache, &(struct symbolize_options){0});
    free(binaries);
    return atexit(clean_up);
}

static void look_up_names(const struct model *model)
{
    struct saved_names *names = saved_names_open(model->folder, symbolizer, "abcd", "");
    struct symbolize_result result;

    for (uint64_t address = 0; address < 128; address++) {
        saved_names_lookup(names, address, &result);
        require(result.depth >= 1 && result.depth <= SYMBOLIZE_DEPTH_MAX);
    }
    saved_names_close(names);
}

static void read_file(const uint8_t *bytes, size_t size)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    struct store_unpacked unpacked;
    struct model *model = NULL;
    struct error error;

    require(write(fd, bytes, size) == (ssize_t)size);
    close(fd);
    if (!store_unpack(folder, path, cache, &unpacked, &error) &&
        !model_load(unpacked.data, unpacked.id, NULL, &model, &error)) {
        json_decref(report_json_new(model, symbolizer, REPORT_TOP_DEFAULT));
        look_up_names(model);
    }
    model_free(model);
    store_unpacked_discard(&unpacked);
}

static void put_member(struct bytes *file, struct archive_member member)
{
    struct archive_head head = archive_head_of(&member);
    bytes_append(file, &head, sizeof head);
    bytes_append(file, member.bytes, member.size);
}

/* The same members under good checksums, and the whole input as names and as a binary. */
static void read_mended(const uint8_t *data, size_t size, const struct archive *archive)
{
    struct bytes file = {0}, packed = {0};

    vec_each (member, &archive->members)
        if (member->kind != ARCHIVE_END)
            put_member(&file, *member);
    archive_pack(&packed, "abcd", data, size);
    put_member(&file, (struct archive_member){ARCHIVE_NAMES, 0, packed.items, packed.count, true});
    put_member(&file, (struct archive_member){ARCHIVE_BINARY, 0, packed.items, packed.count, true});
    read_file(file.items, file.count);
    vec_free(&file);
    vec_free(&packed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct archive archive;
    struct error error;

    read_file(data, size);
    if (archive_parse(data, size, &archive, &error) == 0)
        read_mended(data, size, &archive);
    vec_free(&archive.members);
    return 0;
}
