/* Feeds arbitrary bytes to ingest as two connections of one recording, with descriptors to hand. */
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

#include "daemon/base/memory.h"
#include "daemon/ingest/ingest.h"

static char folder[] = "/tmp/profd-fuzz-XXXXXX";
static struct binary_cache *cache;

static void remove_folder(void)
{
    binary_cache_free(cache);
    rmdir(folder);
}

static void feed(struct ingest *ingest, struct ingest_stream *stream, const uint8_t *data,
                 size_t size, size_t step)
{
    struct wire_advice advice;
    struct error error;

    ingest_stream_take_fd(stream, open("/bin/true", O_RDONLY));
    ingest_stream_take_fd(stream, open("/dev/null", O_RDONLY));
    for (size_t at = 0; at < size; at += step)
        if (ingest_stream_feed(stream, data + at, size - at < step ? size - at : step, &error) < 0)
            break;
    ingest_stream_advice(stream, &advice);
    ingest_flush(ingest);
}

static void remove_segments(void)
{
    glob_t found;
    char *pattern = memory_printf("%s/*", folder);

    if (glob(pattern, 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            unlink(found.gl_pathv[i]);
    globfree(&found);
    free(pattern);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct store_writer *writer;
    struct wire_hello hello;
    struct error error;
    int used = ingest_read_hello(data, size, &hello, &error);

    if (used <= 0 || hello.role == WIRE_ROLE_CONTROL)
        return 0;
    if (!cache) {
        if (!mkdtemp(folder))
            abort();
        cache = binary_cache_new(folder);
        atexit(remove_folder);
    }
    if (store_writer_open(folder, &writer) < 0)
        abort();
    struct ingest *ingest = ingest_new(writer, cache, NULL);
    struct ingest_stream *first = ingest_stream_new(ingest, &hello, 0);
    struct ingest_stream *second = ingest_stream_new(ingest, &hello, 0);
    size_t rest = size - (size_t)used;

    feed(ingest, first, data + used, rest * 3 / 4, size);
    feed(ingest, second, data + used, rest, 61);
    ingest_stream_end(first);
    ingest_stream_end(second);
    ingest_free(ingest);
    store_writer_close(writer);
    remove_segments();
    return 0;
}
