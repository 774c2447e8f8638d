/* Keeps the memories that a recording's processes handed over, and drains their rings. */
#include "daemon/ingest/rings.h"

#include <errno.h>
#include <unistd.h>

#include "daemon/base/clock.h"
#include "daemon/ingest/rings_events.h"

enum {
    POLL_MS = 20,
    POLL_BUSY_MS = 5,
    MEMORIES_MAX = 4096,
    SKIPS_MAX = 4096,
    POLL_BYTES = 4 << 20, /* for all rings together, so that a flood leaves room for other work */
};

struct ring {
    struct rings_thread *thread;
    uint64_t position;
    bool broken;
};

struct process {
    struct rings_source source;
    VEC(struct ring) rings;
    uint64_t lost, unmatched_ends; /* as far as they have been counted */
    uint64_t checked_ns;
    bool abandoned;
};

struct rings {
    struct ingest_target *target;
    struct rings_triggers triggers;
    VEC(struct process *) processes;
    VEC(struct trace_wire_skip) skips; /* until the sampler has said which threads they are */
    size_t backlogs;                   /* rings that had something to read at the last poll */
    uint64_t chunk[TRACE_CHUNK_SIZE / sizeof(uint64_t)];
};

/* Returns how many of the bytes are done with. */
static size_t take_records(struct ring *ring, const uint8_t *bytes, size_t size)
{
    size_t at = 0;

    while (at < size) {
        const struct trace_record *record = (const struct trace_record *)(bytes + at);
        if (record->type == TRACE_PAD)
            return size;
        ring->broken =
            record->size < sizeof *record || record->size % WIRE_ALIGN || record->size > size - at;
        struct bytes_reader tail = {.at = bytes + at + sizeof *record};
        if (ring->broken)
            break;
        tail.end = bytes + at + record->size;
        if (!rings_thread_take(ring->thread, record, tail))
            break;
        at += record->size;
    }
    return at;
}

/* Returns the bytes read. A ring that makes no sense is given up, and counts as a loss. */
static size_t drain_ring(struct rings *rings, struct process *process, uint32_t index,
                         size_t budget)
{
    struct rings_memory *memory = &process->source.memory;
    struct trace_slot *slot = &memory->header->slots[index];
    struct ring *ring = &process->rings.items[index];
    uint64_t head = atomic_load_explicit(&slot->head, memory_order_acquire), from = ring->position;

    if (ring->broken || head == from)
        return 0;
    ring->broken = head - from > TRACE_RING_SIZE || head % WIRE_ALIGN;
    rings_memory_tick(memory);
    while (!ring->broken && ring->position != head && ring->position - from < budget) {
        size_t size = rings_memory_read(memory, index, ring->position, head, rings->chunk);
        ring->broken = size == 0;
        size_t taken = take_records(ring, (const uint8_t *)rings->chunk, size);
        ring->position += taken;
        atomic_store_explicit(&slot->tail, ring->position, memory_order_release);
        if (taken < size)
            break;
    }
    if (ring->broken)
        rings->target->figures.totals[STORE_QUALITY_ZONES_LOST]++;
    return ring->position - from;
}

static void count_news(struct rings *rings, enum store_figure figure, uint64_t *counted,
                       uint64_t total)
{
    if (total <= *counted)
        return;
    rings->target->figures.totals[figure] += total - *counted;
    *counted = total;
}

/* Returns the most bytes read from one ring. */
static size_t drain(struct rings *rings, struct process *process, size_t budget)
{
    struct trace_header *header = process->source.memory.header;
    uint32_t used = header->rings_used;
    size_t most = 0;

    ingest_hide_code(rings->target, process->source.pid, header->hooks.start, header->hooks.size);
    rings_memory_tick(&process->source.memory);
    while (process->rings.count < used && process->rings.count < TRACE_THREADS_MAX)
        vec_push(&process->rings, (struct ring){.thread = rings_thread_new(&process->source)});
    for (uint32_t i = 0; i < process->rings.count; i++) {
        size_t bytes = drain_ring(rings, process, i, budget);
        rings->backlogs += bytes > 0;
        most = bytes > most ? bytes : most;
        /* Behind a backlog, the end of what looks open may be waiting. */
        if (!process->source.last_drain && bytes < budget)
            rings_thread_hold(process->rings.items[i].thread);
    }
    ingest_counters_hold(&process->source.counters, rings->target->writer);
    count_news(rings, STORE_QUALITY_ZONES_LOST, &process->lost, header->lost);
    count_news(rings, STORE_QUALITY_UNMATCHED_ENDS, &process->unmatched_ends,
               header->unmatched_ends);
    return most;
}

static void finish(struct rings *rings, size_t index, uint64_t end_ns)
{
    struct process *process = rings->processes.items[index];
    struct rings_memory *memory = &process->source.memory;
    uint64_t left_ns = memory->header->left_ns;

    memory->header->closed = 1;
    process->source.last_drain = true;
    drain(rings, process, TRACE_RING_SIZE);
    end_ns = left_ns && left_ns < end_ns ? left_ns : end_ns;
    vec_each (ring, &process->rings)
        rings_thread_free(ring->thread, end_ns);
    ingest_counters_end(&process->source.counters, rings->target->writer, end_ns);
    rings_sites_free(&process->source.sites);
    rings_memory_close(memory);
    vec_free(&process->rings);
    free(process);
    rings->processes.items[index] = rings->processes.items[--rings->processes.count];
}

/*
 * When the process stopped writing, or 0. The sampler knows better when a process ended, so it
 * gets a second to say so; but the rings may have come after that, or from a process it never saw.
 */
static uint64_t over_at(struct process *process, uint64_t now_ns)
{
    uint64_t left_ns = process->source.memory.header->left_ns;

    if (left_ns)
        return left_ns < now_ns ? left_ns : now_ns;
    if (now_ns - process->checked_ns < CLOCK_SECOND)
        return 0;
    if (process->abandoned)
        return process->checked_ns;
    process->abandoned = rings_memory_is_abandoned(&process->source.memory);
    process->checked_ns = now_ns;
    return 0;
}

static void apply_skips(struct rings *rings, bool patiently)
{
    for (size_t i = rings->skips.count; i-- > 0;) {
        struct trace_wire_skip skip = rings->skips.items[i];
        if (patiently && rings_await_sampler(rings->target, skip.pid, skip.time_ns))
            continue;
        rings->skips.items[i] = rings->skips.items[--rings->skips.count];
        ingest_skip_thread(rings->target, skip.pid,
                           ingest_outer_tid(rings->target, skip.pid, skip.inner_tid), skip.time_ns);
    }
}

int rings_poll(struct rings *rings)
{
    size_t budget = POLL_BYTES / (rings->backlogs + 1), most = 0;
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

    apply_skips(rings, true);
    rings->backlogs = 0;
    for (size_t i = rings->processes.count; i-- > 0;) {
        struct process *process = rings->processes.items[i];
        uint64_t end_ns = over_at(process, now_ns);
        if (end_ns) {
            finish(rings, i, end_ns);
            continue;
        }
        size_t bytes = drain(rings, process, budget);
        most = bytes > most ? bytes : most;
    }
    if (!rings->processes.count && !rings->skips.count)
        return -1;
    return most >= budget ? 1 : most >= TRACE_CHUNK_SIZE ? POLL_BUSY_MS : POLL_MS;
}

static int accept_memory(struct rings *rings, uint32_t pid, int fd, struct error *error)
{
    struct rings_memory memory;
    int status = rings_memory_open(&memory, fd, error);

    if (status < 0)
        return status;
    if (rings->processes.count == MEMORIES_MAX) {
        rings_memory_close(&memory);
        return error_set(error, -EMFILE, "more than %d processes of one recording sent zones",
                         MEMORIES_MAX);
    }
    struct process *process = memory_new(sizeof *process);
    process->source = (struct rings_source){
        .target = rings->target, .triggers = &rings->triggers, .pid = pid, .memory = memory};
    process->checked_ns = memory.newer.ns;
    vec_push(&rings->processes, process);
    return 0;
}

int rings_accept(struct rings *rings, uint32_t pid, const struct wire_header *record, int fd,
                 struct error *error)
{
    struct trace_wire_skip skip;

    if (record->type == TRACE_WIRE_RINGS)
        return accept_memory(rings, pid, fd, error);
    if (fd >= 0)
        close(fd);
    if (record->type != TRACE_WIRE_SKIP)
        return 0;
    if (record->size < sizeof skip)
        return error_set(error, -EPROTO, "the record of a skipped thread is too short");
    memcpy(&skip, record, sizeof skip);
    skip.pid = skip.pid ? skip.pid : pid;
    vec_push(&rings->skips, skip);
    if (rings->skips.count == SKIPS_MAX)
        apply_skips(rings, false);
    return 0;
}

/* The rings of the program that an exec started may be here already. */
void rings_process_ended(struct rings *rings, uint32_t pid, uint64_t time_ns)
{
    apply_skips(rings, true);
    for (size_t i = rings->processes.count; i-- > 0;) {
        const struct rings_source *source = &rings->processes.items[i]->source;
        if (source->pid == pid && source->memory.start_ns <= time_ns)
            finish(rings, i, time_ns);
    }
}

struct rings *rings_new(struct ingest_target *target)
{
    struct rings *rings = memory_new(sizeof *rings);
    rings->target = target;
    return rings;
}

void rings_free(struct rings *rings)
{
    apply_skips(rings, false);
    vec_free(&rings->skips);
    while (rings->processes.count)
        finish(rings, rings->processes.count - 1, clock_ns(CLOCK_MONOTONIC));
    vec_free(&rings->processes);
    free(rings);
}
