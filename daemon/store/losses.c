/* Finds what a stored recording lacks, by holding its log against its meta. */
#include "daemon/store/losses.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <sys/param.h>
#include <unistd.h>

#include "daemon/base/units.h"
#include "daemon/store/blocks.h"

__attribute__((format(printf, 4, 5))) static struct store_loss *
add_loss(struct store_losses *losses, uint64_t from_ns, uint64_t to_ns, const char *format, ...)
{
    struct store_loss *loss =
        vec_push(losses, (struct store_loss){.from_ns = from_ns, .to_ns = MAX(from_ns, to_ns)});
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(loss->text, sizeof loss->text, format, arguments);
    va_end(arguments);
    return loss;
}

/* A walk along the log, in which neighbouring faults make one loss. */
struct walk {
    const struct store_meta *meta;
    struct store_losses *losses;
    uint64_t read_until_ns;
    uint32_t faulty;   /* the first segment at fault since then, or 0 */
    const char *fault; /* what is wrong with it */
};

static void note_fault(struct walk *walk, uint32_t number, const char *fault)
{
    if (walk->faulty)
        return;
    walk->faulty = number;
    walk->fault = fault;
}

static void end_fault(struct walk *walk, uint64_t to_ns)
{
    uint64_t from_ns = walk->read_until_ns;
    struct store_segment_name name = store_segment_name(walk->faulty);

    if (walk->faulty && to_ns > from_ns)
        add_loss(walk->losses, from_ns, to_ns,
                 "the stored log is damaged: %s %s, so %s are lost, from %s on", name.text,
                 walk->fault, units_duration_text(to_ns - from_ns).text,
                 units_duration_text(from_ns - walk->meta->start_ns).text);
    else if (walk->faulty)
        add_loss(walk->losses, from_ns, from_ns, "the stored log is damaged: %s %s", name.text,
                 walk->fault);
    walk->faulty = 0;
}

static void walk_log(const struct store_segments *segments, const struct store_meta *meta,
                     struct store_losses *losses)
{
    struct walk walk = {.meta = meta, .losses = losses, .read_until_ns = meta->start_ns};
    uint32_t next = 1;

    vec_each (segment, segments) {
        if (segment->number != next && !meta->trimmed)
            note_fault(&walk, next, "is missing");
        next = segment->number + 1;
        if (segment->version) {
            end_fault(&walk, segment->from_ns);
            walk.read_until_ns = MAX(walk.read_until_ns, segment->to_ns);
        }
        if (!segment->has_trailer && !(meta->live && segment == vec_last(segments)))
            note_fault(&walk, segment->number,
                       segment->version ? "is cut short" : "is empty or cannot be read");
    }
    uint64_t explained_ns = walk.read_until_ns;
    vec_each (loss, &meta->losses)
        explained_ns = MAX(explained_ns, loss->to_ns);
    bool ends_early = !meta->live && meta->end_ns > explained_ns;
    if (ends_early && !walk.faulty && meta->trimmed)
        add_loss(losses, walk.read_until_ns, meta->end_ns,
                 "the last %s of the log have been deleted",
                 units_duration_text(meta->end_ns - walk.read_until_ns).text);
    else if (ends_early)
        note_fault(&walk, next, "is missing, or meta.json has the wrong end");
    end_fault(&walk, meta->end_ns);
}

static uint64_t missing_samples(const struct store_segments *segments,
                                const struct store_meta *meta)
{
    uint64_t found = 0;
    vec_each (segment, segments)
        found += segment->samples;
    return meta->trimmed || found > meta->samples ? 0 : meta->samples - found;
}

void store_losses_among(const struct store_segments *segments, const struct store_meta *meta,
                        struct store_losses *losses)
{
    uint64_t missing = missing_samples(segments, meta);

    *losses = (struct store_losses){0};
    walk_log(segments, meta, losses);
    if (missing && !losses->count)
        add_loss(losses, meta->start_ns, meta->start_ns,
                 "the stored log is damaged: it lacks %" PRIu64
                 " of the samples that meta.json counts",
                 missing);
    if (missing)
        losses->items[0].samples = missing;
    vec_each (loss, &meta->losses)
        vec_push(losses, *loss);
    if (meta->unfinished && !meta->live)
        add_loss(losses, meta->end_ns, meta->end_ns,
                 "the recording was never closed, so its end may be lost: the daemon was killed, "
                 "or could not write");
    if (meta->recovered)
        add_loss(losses, meta->start_ns, meta->start_ns,
                 "meta.json was damaged or missing, so the name, date, length and sample rate may "
                 "be wrong; "
                 "retention leaves this recording alone");
}

void store_losses_find(const char *folder, const struct store_meta *meta,
                       struct store_losses *losses)
{
    struct store_segments segments;

    store_segments_load(folder, &segments, NULL);
    store_losses_among(&segments, meta, losses);
    vec_free(&segments);
}

void store_losses_verify(const char *folder, const struct store_segment *segment,
                         struct store_losses *losses)
{
    int fd = store_segment_open(folder, segment->number, O_RDONLY);
    struct store_blocks blocks;

    if (fd < 0)
        return;
    store_blocks_open(&blocks, fd, segment->block_bytes);
    while (store_blocks_next(&blocks) && !blocks.follows_damage)
        continue;
    if (blocks.follows_damage || blocks.end < segment->block_bytes)
        add_loss(losses, segment->from_ns, segment->from_ns,
                 "the stored log is damaged: part of %s cannot be read",
                 store_segment_name(segment->number).text);
    store_blocks_close(&blocks);
    close(fd);
}
