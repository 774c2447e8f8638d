/* Replays a time window of a snapshot. */
#include "daemon/store/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "daemon/store/blocks.h"
#include "daemon/store/decoder.h"
#include "daemon/store/snapshot.h"

struct held {
    uint64_t id;
    struct store_event event;
    bool stale;        /* stated in an earlier segment, and not yet in this one */
    uint64_t until_ns; /* if so, where that segment ends */
};

struct replay {
    struct store_span window;
    const struct store_visitor *visitor;
    int result;
    struct store_decoder decoder;
    struct map held;    /* by ID */
    uint32_t run;       /* of the writer whose IDs those are */
    uint64_t now_ns;    /* where the last good block ends */
    uint64_t damage_ns; /* where the last damage starts */
};

const char *store_gap_text(enum store_gap_cause cause)
{
    static const char *const texts[] = {
        [STORE_GAP_DAMAGED] = "The stored log is damaged here.",
        [STORE_GAP_DELETED] = "This part of the recording has been deleted.",
        [STORE_GAP_INTERRUPTED] = "No daemon was storing the recording during this time.",
    };
    return texts[cause];
}

static bool touches(const struct replay *replay, uint64_t from_ns, uint64_t to_ns)
{
    return from_ns <= replay->window.to_ns && to_ns >= replay->window.from_ns;
}

static void report_gap(struct replay *replay, uint64_t from_ns, uint64_t to_ns,
                       enum store_gap_cause cause)
{
    const struct store_visitor *visitor = replay->visitor;
    if (visitor->on_gap && !replay->result && from_ns <= to_ns && touches(replay, from_ns, to_ns))
        visitor->on_gap(visitor->context, (struct store_span){from_ns, to_ns}, cause);
}

static void deliver(struct replay *replay, const struct store_event *event)
{
    bool wanted =
        touches(replay, event->time_ns, store_end_ns(event->time_ns, event->duration_ns)) ||
        event->type == STORE_LATE_NAME || (event->type == STORE_NOTE && !event->duration_ns);
    if (wanted && !replay->result)
        replay->result = replay->visitor->on_event(replay->visitor->context, event);
}

static void forget(struct replay *replay, struct held *held)
{
    map_remove(&replay->held, held->id);
    free(held);
}

static void deliver_open(struct replay *replay, struct held *held, uint64_t until_ns)
{
    struct store_event *event = &held->event;
    event->open = true;
    event->duration_ns = until_ns > event->time_ns ? until_ns - event->time_ns : 0;
    deliver(replay, event);
    forget(replay, held);
}

static void read_hold(struct replay *replay, struct bytes_reader *body)
{
    uint64_t id = bytes_read_varint(body);
    uint64_t type = bytes_read_varint(body);
    const struct store_event *event = store_decode_record(&replay->decoder, type, body);
    if (!event)
        return;
    struct held *held = map_get_pointer(&replay->held, id);
    if (!held) {
        held = memory_new(sizeof *held);
        map_put_pointer(&replay->held, id, held);
    }
    *held = (struct held){.id = id, .event = *event};
}

/* If only the repeat of a release is seen, the final record went with the first one. */
static void read_release(struct replay *replay, uint64_t type, struct bytes_reader *body)
{
    struct held *held = map_get_pointer(&replay->held, bytes_read_varint(body));
    if (held && type == STORE_ENTRY_RELEASE)
        forget(replay, held);
    else if (held)
        deliver_open(replay, held, held->stale ? held->until_ns : replay->damage_ns);
}

static void read_block(struct replay *replay, struct bytes_reader entries)
{
    uint64_t type;
    store_decoder_next_frame(&replay->decoder);
    for (struct bytes_reader body; !replay->result && store_entry_next(&entries, &type, &body);) {
        if (type >= STORE_FIRST_RECORD) {
            const struct store_event *event = store_decode_record(&replay->decoder, type, &body);
            if (event)
                deliver(replay, event);
        } else if (type == STORE_ENTRY_HOLD) {
            read_hold(replay, &body);
        } else if (type == STORE_ENTRY_RELEASE || type == STORE_ENTRY_RELEASE_AGAIN) {
            read_release(replay, type, &body);
        } else {
            store_decode_definition(&replay->decoder, type, &body);
        }
    }
}

static int by_id(const void *left, const void *right)
{
    uint64_t a = (*(struct held *const *)left)->id, b = (*(struct held *const *)right)->id;
    return (a > b) - (a < b);
}

/* Delivers what the segment did not restate; the rest waits to be restated by the next one. */
static void age_holds(struct replay *replay)
{
    VEC(struct held *) ended = {0};
    map_each (entry, &replay->held) {
        struct held *held = entry->pointer;
        if (held->stale)
            vec_push(&ended, held);
        else
            held->until_ns = replay->now_ns;
        held->stale = true;
    }
    vec_sort(&ended, by_id);
    vec_each (held, &ended)
        deliver_open(replay, *held, (*held)->until_ns);
    vec_free(&ended);
}

static void report_damage(struct replay *replay, uint64_t to_ns)
{
    replay->damage_ns = replay->now_ns;
    report_gap(replay, replay->now_ns, to_ns, STORE_GAP_DAMAGED);
}

static void read_segment(struct replay *replay, const struct store_segment *segment, int fd)
{
    if (segment->run != replay->run)
        age_holds(replay);
    replay->run = segment->run;
    replay->now_ns = replay->damage_ns = segment->from_ns;

    struct store_blocks blocks;
    store_blocks_open(&blocks, fd, segment->block_bytes);
    while (!replay->result && store_blocks_next(&blocks)) {
        if (blocks.follows_damage)
            report_damage(replay, blocks.from_ns);
        read_block(replay, blocks.entries);
        replay->now_ns = blocks.head.to_ns;
    }
    if (blocks.end < segment->block_bytes)
        report_damage(replay, segment->to_ns);
    store_blocks_close(&blocks);
    store_decoder_end_segment(&replay->decoder);
    age_holds(replay);
}

static void open_and_read(struct replay *replay, const char *folder,
                          const struct store_segment *segment)
{
    int fd = store_segment_open(folder, segment->number, O_RDONLY);
    if (fd >= 0) {
        read_segment(replay, segment, fd);
        close(fd);
    } else if (fd == -ENOENT) {
        report_gap(replay, segment->from_ns, segment->to_ns, STORE_GAP_DELETED);
    } else {
        replay->result = fd;
    }
}

static void report_gap_before(struct replay *replay, const struct store_snapshot_segment *next)
{
    const struct store_segment *before = &next[-1].segment, *after = &next->segment;
    if (after->from_ns <= before->to_ns)
        return;
    enum store_gap_cause cause = STORE_GAP_DAMAGED;
    if (after->number != before->number + 1)
        cause = next->follows_damage ? STORE_GAP_DAMAGED : STORE_GAP_DELETED;
    else if (after->run != before->run)
        cause = STORE_GAP_INTERRUPTED;
    report_gap(replay, before->to_ns, after->from_ns, cause);
}

int store_replay(struct store_snapshot *snapshot, struct store_span window,
                 struct store_tables *tables, const struct store_visitor *visitor)
{
    struct replay *replay = memory_new(sizeof *replay);
    replay->window = window;
    replay->visitor = visitor;
    replay->decoder.tables = tables;
    store_tables_begin(tables);

    vec_each (each, &snapshot->segments) {
        if (each != snapshot->segments.items)
            report_gap_before(replay, each);
        if (replay->result || !touches(replay, each->segment.earliest_ns, each->segment.to_ns))
            continue;
        if (each->fd >= 0)
            read_segment(replay, &each->segment, each->fd);
        else
            open_and_read(replay, snapshot->folder, &each->segment);
    }
    age_holds(replay);

    int result = replay->result;
    map_free(&replay->held);
    free(replay);
    return result;
}
