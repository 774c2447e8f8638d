/* Reads a ring of heap samples, and follows each block to its free. */
#include "daemon/ingest/heap/source.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/base/clock.h"
#include "daemon/cpu/cpu.h"
#include "daemon/ingest/rings_memory.h"

/* A sampler that polls may learn of a new library this long after its first allocation. */
#define MAPPING_LAG_NS (40 * CLOCK_MS)
#define SAMPLER_PATIENCE_NS CLOCK_SECOND
#define BLOCK_BYTES_MAX (1ull << 48)

enum {
    BLOCKS_MAX = 1 << 24
};

struct block {
    struct heap_site *site;
    uint64_t position;
    struct heap_amount amount;
};

int heap_source_open(struct heap_source *source, struct ingest_target *target, uint32_t pid, int fd,
                     struct error *error)
{
    struct stat about = {0};

    fd = rings_memory_reopen(fd, heap_memory_bytes(HEAP_RING_BYTES_MIN));
    fstat(fd, &about);
    uint64_t size = (uint64_t)about.st_size, ring_bytes = size - heap_memory_bytes(0);
    struct heap_header *shared = heap_is_ring_size(ring_bytes)
                                     ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                                     : MAP_FAILED;
    if (shared == MAP_FAILED || shared->magic != HEAP_MAGIC) {
        if (shared != MAP_FAILED)
            munmap(shared, size);
        if (fd >= 0)
            close(fd);
        return error_set(error, -EPROTO,
                         "heap samples came without a sealed memory file of a known format");
    }
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), start_ns = shared->start_ns;
    *source = (struct heap_source){.target = target,
                                   .pid = pid,
                                   .fd = fd,
                                   .shared = shared,
                                   .id = shared->id,
                                   .program = shared->program,
                                   .ring_bytes = ring_bytes,
                                   .start_ns = MIN(start_ns, now_ns),
                                   .parent_id = shared->parent_id,
                                   .parent_position = shared->parent_position,
                                   .ignores_malloc = shared->refusal != HEAP_WATCHED};
    source->alive_ns = source->start_ns;
    return 0;
}

void heap_source_close(struct heap_source *source)
{
    uint64_t size = heap_memory_bytes(source->ring_bytes);

    source->shared->closed = 1;
    fallocate(source->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, HEAP_HEADER_BYTES,
              (off_t)(size - HEAP_HEADER_BYTES));
    munmap(source->shared, size);
    close(source->fd);
    map_each (entry, &source->blocks)
        free(entry->pointer);
    map_free(&source->blocks);
    map_free(&source->parents_freed);
}

static struct block *take_block(struct heap_source *source, uint64_t address)
{
    struct block *block = map_get_pointer(&source->blocks, address);

    if (block)
        map_remove(&source->blocks, address);
    else if (source->parent_id && source->parents_freed.count < BLOCKS_MAX)
        map_put(&source->parents_freed, address, source->position + 1);
    return block;
}

static void check_level(struct heap_source *source, uint64_t time_ns)
{
    memory_trigger_check(
        &source->triggers, source->target,
        (struct memory_reading){source->pid, MEMORY_HEAP, source->account->live.bytes, time_ns});
}

static void end_block(struct heap_source *source, struct block *block, uint64_t time_ns)
{
    if (!block)
        return;
    heap_account_remove(source->account, block->site, block->amount, time_ns);
    check_level(source, time_ns);
    free(block);
}

/* A block that was at the address must have been freed, and that went unseen. */
static void put_block(struct heap_source *source, uint64_t address, struct block *block,
                      uint64_t time_ns)
{
    struct block *earlier = map_get_pointer(&source->blocks, address);

    source->account->figures[STORE_HEAP_FREES_UNSEEN] += earlier && !source->shared->frees_lost;
    end_block(source, earlier, time_ns);
    map_put_pointer(&source->blocks, address, block);
}

static bool awaits_sampler(const struct heap_source *source, uint64_t time_ns)
{
    return ingest_sampled_until(source->target, source->pid) < time_ns &&
           clock_ns(CLOCK_MONOTONIC) < time_ns + SAMPLER_PATIENCE_NS;
}

/* Takes what follows a sample's stack. False if no script's frames are there. */
static bool read_script(struct ingest_script_stack *script, struct bytes_reader sections)
{
    struct wire_section section;

    for (const uint8_t *bytes; (bytes = bytes_read(&sections, sizeof section));) {
        memcpy(&section, bytes, sizeof section);
        bytes = bytes_read(&sections, WIRE_ALIGNED((uint64_t)section.size));
        if (!bytes)
            break;
        if (section.tag == WIRE_SECTION_SCRIPT)
            return ingest_script_stack_read(
                script, (struct bytes_reader){.at = bytes, .end = bytes + section.size});
    }
    return false;
}

/* False if its mappings or names may still be on their way. A crowded ring waits least. */
static bool unwind(struct heap_source *source, const struct heap_sample *sample,
                   const uint8_t *stack, bool may_wait, struct store_record *origin)
{
    uint64_t registers[WIRE_REGISTERS] = {
        [CPU_FP] = sample->fp, [CPU_SP] = sample->sp, [CPU_PC] = sample->pc};
    struct unwind_input input = {.registers = registers,
                                 .known_registers = 1u << CPU_FP | 1u << CPU_SP | 1u << CPU_PC,
                                 .stack = stack,
                                 .stack_bytes = sample->stack_bytes};
    bool is_crowded = source->shared->head - source->position > source->ring_bytes / 16;

    if (may_wait && awaits_sampler(source, is_crowded ? source->start_ns : origin->time_ns))
        return false;
    const uint8_t *sections = stack + WIRE_ALIGNED(sample->stack_bytes);
    struct ingest_script_stack script;
    bool has_script = read_script(
        &script, (struct bytes_reader){.at = sections, .end = sections + sample->section_bytes});
    ingest_unwind_mixed(source->target, &input, has_script ? &script : NULL, origin);
    const struct unwind_result *unwound = &source->target->stacks.unwound;
    bool lacks_code = !origin->frame_count;
    for (size_t i = 0; origin->frame_count && i < unwound->count; i++)
        lacks_code |= !unwound->frames[i].mapping;
    for (size_t i = 0; has_script && i < script.count; i++)
        lacks_code |=
            !ingest_scripts_frame(&source->target->stacks.scripts, &script.frames[i]).origin;
    return !(may_wait && lacks_code && awaits_sampler(source, origin->time_ns + MAPPING_LAG_NS));
}

static bool is_left_out(const struct heap_source *source, uint32_t tid, uint64_t address)
{
    const struct ingest_thread *thread = map_get_pointer(&source->target->threads.by_tid, tid);
    return (thread && thread->skipped) || (source->ignores_malloc && !(address & HEAP_POOL_BIT));
}

static bool take_sample(struct heap_source *source, const struct heap_record *record, uint32_t size,
                        uint64_t time_ns, bool may_wait)
{
    struct heap_sample sample;
    struct store_record origin = {.pid = source->pid, .time_ns = time_ns};
    uint64_t *figures = source->account->figures;

    memcpy(&sample, record, sizeof sample);
    if (WIRE_ALIGNED((uint64_t)sample.stack_bytes) + sample.section_bytes > size - sizeof sample ||
        sample.bytes > BLOCK_BYTES_MAX || sample.interval > BLOCK_BYTES_MAX << 2 ||
        source->blocks.count >= BLOCKS_MAX) {
        figures[STORE_HEAP_SAMPLES_LOST]++;
        return true;
    }
    if (!unwind(source, &sample, (const uint8_t *)record + sizeof sample, may_wait, &origin))
        return false;
    origin.tid =
        sample.tid ? ingest_outer_tid(source->target, source->pid, sample.tid) : source->pid;
    if (is_left_out(source, origin.tid, sample.record.address))
        return true;
    struct block *block = memory_new(sizeof *block);
    block->position = source->position;
    block->amount = heap_amount_of(sample.bytes, sample.interval);
    put_block(source, sample.record.address, block, time_ns);
    block->site = heap_account_add(source->account, &origin, block->amount, true, time_ns);
    figures[STORE_HEAP_SAMPLES]++;
    check_level(source, time_ns);
    return true;
}

/* False if it has to wait. */
static bool take_record(struct heap_source *source, const struct heap_record *record, uint32_t size,
                        struct heap_drain drain)
{
    uint64_t time_ns = record->time_ns;
    uint32_t type = record->type;

    if (drain.drops_later && time_ns > drain.until_ns)
        return true;
    time_ns = MAX(MIN(time_ns, drain.until_ns), source->start_ns);
    if (type == HEAP_SAMPLE && size >= sizeof(struct heap_sample))
        return take_sample(source, record, size, time_ns, !drain.is_last);
    if (type == HEAP_FREE)
        end_block(source, take_block(source, record->address), time_ns);
    struct block *moved = type == HEAP_MOVE && size >= sizeof(struct heap_move)
                              ? take_block(source, record->address)
                              : NULL;
    if (moved)
        put_block(source, ((const struct heap_move *)record)->to, moved, time_ns);
    return true;
}

static void count_news(uint64_t *figure, uint64_t *counted, uint64_t total)
{
    *figure += MAX(total, *counted) - *counted;
    *counted = MAX(total, *counted);
}

uint64_t heap_source_drain(struct heap_source *source, struct heap_drain drain)
{
    struct heap_header *shared = source->shared;
    uint64_t *figures = source->account->figures;
    uint64_t from = source->position, head = shared->head;

    head = MIN(head, from + MIN(drain.budget, source->ring_bytes));
    while (source->position < head) {
        const struct heap_record *record =
            (const void *)((const char *)shared + HEAP_HEADER_BYTES +
                           (source->position & (source->ring_bytes - 1)));
        uint64_t seal = record->seal ^ source->id;
        uint32_t size = record->size;
        /* A thread may have died with its record half written. */
        bool is_torn = drain.is_last && ~seal == source->position;

        if ((seal != source->position && !is_torn) || size < sizeof *record || size % WIRE_ALIGN ||
            size > HEAP_RECORD_BYTES_MAX) {
            figures[STORE_HEAP_FREES_LOST] += drain.is_last && !drain.drops_later;
            break;
        }
        if (!is_torn && !take_record(source, record, size, drain))
            break;
        source->position += size;
        atomic_store_explicit(&shared->tail, source->position, memory_order_release);
    }
    count_news(&figures[STORE_HEAP_SAMPLES_LOST], &source->samples_lost, shared->samples_lost);
    count_news(&figures[STORE_HEAP_FREES_LOST], &source->frees_lost, shared->frees_lost);
    heap_account_flush(source->account);
    return source->position - from;
}

void heap_source_bequeath(struct heap_source *source, struct heap_source *child, uint64_t time_ns)
{
    map_each (entry, &source->blocks) {
        struct block *block = entry->pointer;
        if (block->position >= child->parent_position)
            continue;
        if (!map_get(&child->parents_freed, entry->key) && !map_get(&child->blocks, entry->key)) {
            struct store_record origin = *heap_site_origin(block->site);
            struct block *copy = memory_new(sizeof *copy);
            origin.tid = child->pid;
            copy->amount = block->amount;
            copy->site = heap_account_add(child->account, &origin, copy->amount, false, time_ns);
            map_put_pointer(&child->blocks, entry->key, copy);
        }
        heap_account_remove(source->account, block->site, block->amount, time_ns);
    }
}

void heap_source_disown(struct heap_source *source, uint64_t time_ns)
{
    map_each (entry, &source->blocks)
        end_block(source, entry->pointer, time_ns);
    map_free(&source->blocks);
}

void heap_source_bypass(const struct heap_source *source, struct heap_source *child)
{
    map_each (entry, &source->parents_freed)
        if (entry->value <= child->parent_position)
            map_put(&child->parents_freed, entry->key, 1);
    child->parent_id = source->parent_id;
    child->parent_position = source->parent_position;
    if (!child->parent_id)
        map_free(&child->parents_freed);
}
