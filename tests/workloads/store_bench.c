/* Times the log on a million samples and a million zones, and prints the figures as JSON. */
#include <stdio.h>

#include "daemon/base/clock.h"
#include "daemon/store/reader.h"
#include "daemon/store/writer.h"

enum {
    COUNT = 1000000,
    DEPTH = 30,
    PER_SEAL = 200
};

static uint64_t cpu_ns(void)
{
    return clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

/* At 1 kHz with some jitter, over a few thousand stacks that differ near the leaf. */
static void append_samples(struct store_writer *writer)
{
    struct store_origin *origin = store_origin_get(writer, STORE_FRAME_NATIVE, "/bin/app", "a1");
    struct store_frame frames[DEPTH];
    for (size_t i = 0; i < DEPTH; i++)
        frames[i] = (struct store_frame){origin, 0x10000 + i * 0x1234};
    struct store_record sample = {
        .type = STORE_SLICE, .duration_ns = CLOCK_MS, .frames = frames, .frame_count = DEPTH};
    for (uint64_t i = 1; i <= COUNT; i++) {
        uint64_t noise = (uint64_t)lrand48();
        frames[0].address = 0x8000 + noise % 256;
        frames[3].address = 0x9000 + (noise >> 8) % 16;
        sample.time_ns = i * CLOCK_MS + (noise >> 12) % 4096;
        store_append(writer, &sample);
        if (i % PER_SEAL == 0)
            store_seal(writer);
    }
    store_origin_release(origin);
}

static void append_zones(struct store_writer *writer)
{
    struct store_record zone = {.type = STORE_ZONE,
                                .time_ns = (COUNT + 1) * CLOCK_MS,
                                .texts = {"parse", "compiler", "/src/compiler/parse.c"}};
    for (int i = 0; i < COUNT; i++) {
        zone.time_ns += 1000;
        zone.duration_ns = (uint64_t)lrand48() % 900;
        store_append(writer, &zone);
    }
    store_seal(writer);
}

static int count_event(void *context, const struct store_event *event)
{
    *(size_t *)context += event->stack != 0;
    return 0;
}

static size_t replay_samples(const char *folder)
{
    size_t count = 0;
    struct store_snapshot *snapshot;
    struct store_tables tables = {0};
    struct error error;
    if (store_snapshot_open(folder, &snapshot, &error) == 0)
        store_replay(snapshot, STORE_SPAN_ALL, &tables,
                     &(struct store_visitor){.on_event = count_event, .context = &count});
    store_snapshot_close(snapshot);
    store_tables_free(&tables);
    return count;
}

int main(int argc, char **argv)
{
    struct store_writer *writer;
    if (argc != 2 || store_writer_open(argv[1], &writer)) {
        fputs("usage: store_bench EMPTY_FOLDER\n", stderr);
        return 2;
    }
    uint64_t start = cpu_ns();
    append_samples(writer);
    uint64_t appended = cpu_ns();
    size_t replayed_count = replay_samples(argv[1]);
    uint64_t replayed = cpu_ns();
    append_zones(writer);
    printf("{\"count\": %d, \"replayed\": %zu, \"append_ns\": %.1f, \"replay_ns\": %.1f, "
           "\"zone_ns\": %.1f}\n",
           COUNT, replayed_count, (double)(appended - start) / COUNT,
           (double)(replayed - appended) / COUNT, (double)(cpu_ns() - replayed) / COUNT);
    store_writer_close(writer);
    return 0;
}
