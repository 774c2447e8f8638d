/* Appends to one recording's log: decides when blocks are sealed and segments are cut. */
#include "daemon/store/writer.h"

#include "daemon/base/clock.h"
#include "daemon/store/appender.h"
#include "daemon/store/holds.h"

enum {
    BLOCK_BYTES = 256 << 10,
    SEGMENT_BYTES = 4 << 20,
    DICTIONARY_BYTES = 16 << 20,
    HOLD_COPIES = 2,
};
#define SEGMENT_NS (30 * CLOCK_SECOND)

/* What is lost if the disk refuses a block, with the losses that the block itself reports. */
struct loss {
    uint64_t samples, records;
};

struct store_writer {
    struct store_appender appender;
    struct store_encoder encoder;
    struct store_holds holds;
    struct map origins;
    size_t listed_origins; /* of the dictionary: their binaries are in the appender */
    size_t held_bytes;     /* of the dictionary: what a new segment would need again */

    bool has_news, has_time;
    bool has_written;    /* a block, ever */
    uint64_t now_ns;     /* the last time known */
    uint64_t written_ns; /* where the last block on the disk ends */
    uint64_t began_ns;   /* the last time known when the segment began */
    uint64_t segment_ns, segment_bytes;

    uint64_t open_samples, open_lost;       /* the sums of the open block's QUALITY records */
    uint64_t written_samples, written_lost; /* and of all that reached the disk */
    struct loss open, dropped;
    uint64_t dropped_ns; /* where the last dropped block ends */
    int refusal;         /* why the last block was dropped; 0 once one is written */
};

void store_writer_limit_segments(struct store_writer *writer, uint64_t ns, uint64_t bytes)
{
    writer->segment_ns = ns && ns < SEGMENT_NS ? ns : SEGMENT_NS;
    writer->segment_bytes = bytes && bytes < SEGMENT_BYTES ? bytes : SEGMENT_BYTES;
}

int store_writer_open(const char *folder, struct store_writer **writer)
{
    *writer = memory_new(sizeof **writer);
    store_writer_limit_segments(*writer, SEGMENT_NS, SEGMENT_BYTES);
    int result = store_appender_open(&(*writer)->appender, folder);
    if (result) {
        store_writer_close(*writer);
        *writer = NULL;
    }
    return result;
}

void store_writer_close(struct store_writer *writer)
{
    store_seal(writer);
    store_holds_free(&writer->holds);
    store_encoder_free(&writer->encoder);
    store_origin_pool_free(&writer->origins);
    store_appender_close(&writer->appender);
    free(writer);
}

struct store_origin *store_origin_get(struct store_writer *writer, enum store_frame_kind kind,
                                      const char *name, const char *id)
{
    return store_origin_pool_get(&writer->origins, kind, name, id);
}

/* Widens the segment's summary to take in a span. */
static void cover(struct store_writer *writer, uint64_t from_ns, uint64_t to_ns)
{
    struct store_segment *segment = &writer->appender.segment;
    if (!writer->has_time) {
        writer->has_time = true;
        writer->began_ns = to_ns;
        segment->earliest_ns = from_ns;
    }
    if (from_ns < segment->earliest_ns)
        segment->earliest_ns = from_ns;
    if (!writer->has_written)
        segment->from_ns = writer->written_ns = segment->earliest_ns;
    if (to_ns > writer->now_ns)
        writer->now_ns = to_ns;
}

static void start_segment(struct store_writer *writer)
{
    store_appender_end_segment(&writer->appender, writer->written_ns);
    store_encoder_next_segment(&writer->encoder);
    store_holds_next_segment(&writer->holds);
    writer->listed_origins = writer->held_bytes = 0;
    writer->began_ns = writer->now_ns;
}

static void list_binaries(struct store_writer *writer)
{
    const struct store_dictionary *dictionary = &writer->encoder.dictionary;
    for (; writer->listed_origins < dictionary->origins.count; writer->listed_origins++) {
        const struct store_origin *origin = dictionary->origins.items[writer->listed_origins];
        if (origin->kind == STORE_FRAME_NATIVE && *origin->id)
            intern_add(&writer->appender.binaries, origin->id);
    }
}

/* A dropped block takes definitions with it, so the next one starts a segment. */
static int write_block(struct store_writer *writer)
{
    store_holds_end_frame(&writer->holds, &writer->encoder);
    list_binaries(writer);
    writer->appender.segment.to_ns = writer->now_ns;
    writer->refusal =
        store_appender_write(&writer->appender, &writer->encoder.entries, writer->written_ns);
    if (writer->refusal) {
        writer->dropped.samples += writer->open.samples;
        writer->dropped.records += writer->open.records;
        writer->dropped_ns = writer->now_ns;
        start_segment(writer);
    } else {
        writer->dropped = (struct loss){0};
        writer->written_samples += writer->open_samples;
        writer->written_lost += writer->open_lost;
        writer->written_ns = writer->now_ns;
        writer->has_written = true;
        store_encoder_next_frame(&writer->encoder);
    }
    writer->open = (struct loss){0};
    writer->open_samples = writer->open_lost = 0;
    return writer->refusal;
}

static void encode(struct store_writer *writer, const struct store_record *record)
{
    cover(writer, record->time_ns, store_end_ns(record->time_ns, record->duration_ns));
    store_encode_record(&writer->encoder, record);
    if (record->type == STORE_QUALITY) {
        writer->appender.segment.samples += record->values[STORE_QUALITY_SAMPLES];
        writer->appender.segment.lost += record->values[STORE_QUALITY_SAMPLES_LOST];
        writer->open_samples += record->values[STORE_QUALITY_SAMPLES];
        writer->open_lost += record->values[STORE_QUALITY_SAMPLES_LOST];
    }
}

static void encode_gap(struct store_writer *writer)
{
    char *text =
        memory_printf("Nothing could be stored during this time: %s.", strerror(-writer->refusal));
    encode(writer, &(struct store_record){.type = STORE_NOTE,
                                          .time_ns = writer->written_ns,
                                          .duration_ns = writer->dropped_ns - writer->written_ns,
                                          .texts[STORE_NOTE_TEXT] = text});
    encode(writer, &(struct store_record){
                       .type = STORE_QUALITY,
                       .time_ns = writer->dropped_ns,
                       .values = {[STORE_QUALITY_SAMPLES_LOST] = writer->dropped.samples,
                                  [STORE_QUALITY_RECORDS_LOST] = writer->dropped.records}});
    free(text);
}

/* Very many of them fill blocks of their own. */
static int encode_holds(struct store_writer *writer)
{
    vec_each (each, &writer->holds.held) {
        struct store_hold *hold = *each;
        if (hold->copies == HOLD_COPIES)
            continue;
        if (writer->encoder.entries.count >= (size_t)2 * BLOCK_BYTES && write_block(writer))
            return writer->refusal;
        if (!hold->start_in_log)
            cover(writer, hold->record.time_ns, hold->record.time_ns);
        size_t bytes_before = writer->encoder.dictionary.bytes;
        store_encode_hold(&writer->encoder, hold->id, &hold->record);
        writer->held_bytes += writer->encoder.dictionary.bytes - bytes_before;
        hold->copies++;
        hold->in_log = hold->start_in_log = true;
    }
    return 0;
}

static bool segment_is_old(const struct store_writer *writer)
{
    return writer->now_ns - writer->began_ns >= writer->segment_ns;
}

static bool segment_is_full(const struct store_writer *writer)
{
    return segment_is_old(writer) || writer->appender.segment.bytes >= writer->segment_bytes ||
           writer->encoder.dictionary.bytes - writer->held_bytes >= DICTIONARY_BYTES;
}

int store_seal(struct store_writer *writer)
{
    if (!writer->has_news && !writer->refusal)
        return 0;
    writer->has_news = false;
    if (!writer->has_time && !writer->holds.held.count)
        return 0;
    if (writer->refusal)
        encode_gap(writer);
    if (encode_holds(writer) || write_block(writer))
        return writer->refusal;
    if (segment_is_full(writer))
        start_segment(writer);
    return 0;
}

struct store_written store_writer_written(const struct store_writer *writer)
{
    return (struct store_written){.samples = writer->written_samples,
                                  .lost = writer->written_lost,
                                  .until_ns = writer->written_ns,
                                  .refusal = writer->refusal,
                                  .refused_samples = writer->dropped.samples,
                                  .refused_until_ns = writer->dropped_ns};
}

static void weigh(struct loss *loss, const struct store_record *record)
{
    if (record->type == STORE_QUALITY) {
        loss->samples += record->values[STORE_QUALITY_SAMPLES_LOST];
        loss->records += record->values[STORE_QUALITY_RECORDS_LOST];
    } else if (record->type == STORE_SLICE &&
               record->values[STORE_SLICE_KIND] == STORE_SLICE_SAMPLE) {
        loss->samples++;
    } else {
        loss->records++;
    }
}

/* Sealing after a record, never before, keeps a release and its final record in one block. */
void store_append(struct store_writer *writer, const struct store_record *record)
{
    encode(writer, record);
    weigh(&writer->open, record);
    writer->has_news = true;
    if (writer->encoder.entries.count >= BLOCK_BYTES || segment_is_old(writer))
        store_seal(writer);
}

void store_hold(struct store_writer *writer, struct store_hold **hold,
                const struct store_record *record)
{
    store_holds_put(&writer->holds, hold, record);
    writer->has_news = true;
}

void store_release(struct store_writer *writer, struct store_hold **hold)
{
    if (*hold && store_holds_release(&writer->holds, *hold, &writer->encoder))
        writer->has_news = true;
    *hold = NULL;
}

void store_advance(struct store_writer *writer, uint64_t time_ns)
{
    if (time_ns <= writer->now_ns)
        return;
    cover(writer, time_ns, time_ns);
    writer->has_news = true;
}
