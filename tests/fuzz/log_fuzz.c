/* Replays arbitrary bytes as a segment file, and as the entries inside good frames. */
#include <fcntl.h>
#include <unistd.h>

#include "daemon/store/appender.h"
#include "daemon/store/reader.h"

static char folder[] = "/tmp/profd-fuzz-XXXXXX";

static void remove_folder(void)
{
    rmdir(folder);
}

static void require(bool condition)
{
    if (!condition)
        abort();
}

/* What the model relies on: each number has its row, and each stack reaches a root. */
static int check_event(void *context, const struct store_event *event)
{
    const struct store_tables *tables = context;
    require(event->type >= STORE_PROCESS && event->type < STORE_TYPE_END);
    require(event->stack < tables->stacks.count);
    for (size_t i = 0; i < STORE_TEXTS_MAX; i++)
        require(event->texts[i] < tables->strings.texts.count);
    return 0;
}

static void check_tables(const struct store_tables *tables)
{
    for (size_t i = 1; i < tables->stacks.count; i++) {
        struct store_stack_row row = tables->stacks.items[i];
        require(row.parent < i && row.frame && row.frame < tables->frames.count);
    }
    vec_each (frame, &tables->frames)
        require(frame->origin < tables->origins.count);
    vec_each (origin, &tables->origins)
        require(origin->kind <= STORE_FRAME_SCRIPT && origin->name < tables->strings.texts.count);
}

/* Segment 1 has each half of the input as a frame. Segment 2 is the input itself. */
static void write_segments(const uint8_t *data, size_t size)
{
    struct store_appender appender;
    require(store_appender_open(&appender, folder) == 0);
    struct bytes halves[] = {{.items = (uint8_t *)data, .count = size / 2},
                             {.items = (uint8_t *)data + size / 2, .count = size - size / 2}};
    for (size_t i = 0; i < COUNT_OF(halves); i++)
        store_appender_write(&appender, &halves[i], 0);
    store_appender_close(&appender);

    int fd = store_segment_open(folder, 2, O_WRONLY | O_CREAT);
    require(write(fd, data, size) == (ssize_t)size);
    close(fd);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    require(mkdtemp(folder) != NULL);
    return atexit(remove_folder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    write_segments(data, size);

    struct store_segments segments;
    struct intern binaries = {0};
    require(store_segments_load(folder, &segments, &binaries) == 0);
    vec_free(&segments);
    intern_free(&binaries);

    struct store_snapshot *snapshot;
    struct error error;
    if (store_snapshot_open(folder, &snapshot, &error) == 0) {
        struct store_tables tables = {0};
        struct store_visitor visitor = {.on_event = check_event, .context = &tables};
        require(store_replay(snapshot, STORE_SPAN_ALL, &tables, &visitor) == 0);
        check_tables(&tables);
        store_tables_free(&tables);
        store_snapshot_close(snapshot);
    }
    store_segment_delete(folder, 1);
    store_segment_delete(folder, 2);
    return 0;
}
