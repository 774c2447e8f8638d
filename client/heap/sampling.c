/* Picks allocations as a Poisson process over their bytes, and writes their records. */
#include "client/heap/sampling.h"

#include "client/guest/ticks.h"
#include "client/heap/random.h"
#include "client/heap/session.h"
#include "client/heap/stack.h"
#include "client/os/arithmetic.h"
#include "client/os/clock.h"
#include "client/os/syscall.h"
#include "client/scripts/host.h"

enum {
    /* With sampling off, a thread looks this often whether it is on again. */
    IDLE_BYTES = 64 << 10,
    DOUBLINGS_MAX = 20,
};

_Static_assert(sizeof(struct heap_sample) + HEAP_STACK_MAX + sizeof(struct script_stack) <=
                   HEAP_RECORD_BYTES_MAX,
               "the largest sample must fit");

OS_THREAD_LOCAL uint64_t heap_countdown;

static OS_THREAD_LOCAL struct {
    uint64_t random;
    uint32_t interval; /* that the countdown was drawn with */
    uint32_t tid;
    uint64_t ring_id; /* for which the tid was asked */
} local;

void heap_sampling_restart_thread(void)
{
    heap_countdown = 0;
    local.interval = 0;
}

void heap_sampling_after_fork(void)
{
    heap_sampling_restart_thread();
    local.random = 0;
}

static uint64_t draw(uint64_t interval)
{
    if (!local.random)
        local.random = os_now_ns() * 0xd6e8feb86659fd93ull ^ (uintptr_t)&local;
    return interval > 1 ? heap_random_distance(&local.random, interval) : 0;
}

/* As the ring fills, samples are taken further apart, and weigh more. */
static unsigned doublings_for_backlog(void)
{
    struct heap_header *ring = heap_session_hold();
    uint64_t doublings = 0;

    if (ring) {
        uint64_t tail = ring->tail, backlog = ring->head - tail, quarter = ring->ring_bytes / 4;
        doublings = least(excess(backlog, 2 * quarter) * DOUBLINGS_MAX / quarter, DOUBLINGS_MAX);
    }
    heap_session_release(ring);
    return (unsigned)doublings;
}

uint64_t heap_pick_interval(uint64_t bytes)
{
    uint32_t interval = heap_session_interval();
    uint64_t first = heap_countdown + bytes; /* where the first point falls in the block */

    if (interval != local.interval)
        first = draw(local.interval = interval);
    heap_countdown = !interval ? IDLE_BYTES : first >= bytes ? first - bytes : draw(interval);
    if (!interval || first >= bytes)
        return 0;
    unsigned doublings = interval > 1 ? doublings_for_backlog() : 0;
    uint64_t wider = (uint64_t)interval << doublings;
    /* Thinning the points leaves the first by chance, or else one of the later ones. */
    if (doublings && heap_random(&local.random) >> (64 - doublings) && draw(wider) >= bytes - first)
        return 0;
    return wider;
}

static uint32_t own_tid(const struct heap_header *ring)
{
    if (local.ring_id != ring->id) {
        local.tid = heap_may_call() ? (uint32_t)OS_SYSCALL(SYS_gettid) : 0;
        local.ring_id = ring->id;
    }
    return local.tid;
}

static bool write_sample(struct heap_header *ring, const struct heap_pick *pick, uint64_t address,
                         const struct script_stack *script)
{
    size_t stack_bytes = heap_stack_bytes(pick->sp), script_bytes = script_stack_bytes(script);
    struct heap_sample *sample =
        heap_session_claim(ring, HEAP_SAMPLE, sizeof *sample + script_bytes + stack_bytes);

    if (!sample)
        return false;
    sample->record.address = address;
    sample->bytes = pick->bytes;
    sample->interval = pick->interval;
    sample->pc = pick->pc;
    sample->sp = pick->sp;
    sample->fp = pick->fp;
    sample->tid = own_tid(ring);
    uint8_t *stack = (uint8_t *)(sample + 1);
    sample->stack_bytes =
        (uint32_t)heap_stack_copy(heap_may_call() ? local.tid : 0, stack, pick->sp, stack_bytes);
    cpu_copy(stack + WIRE_ALIGNED(sample->stack_bytes), script, script_bytes);
    sample->section_bytes = (uint32_t)script_bytes;
    sample->reserved = 0;
    heap_session_commit(&sample->record);
    return true;
}

/* The names of a script's functions go by the timer engine's ring, so there are none without it. */
static const struct script_stack *take_script(uintptr_t sp)
{
    struct guest_ring *ticks =
        guest_self && scripts_host_has_runtime() ? guest_ticks_hold_ring() : NULL;
    const struct script_stack *script = ticks ? scripts_host_take(ticks, guest_self, sp) : NULL;

    if (ticks)
        guest_ticks_release_ring();
    return script;
}

/* An address that is there already was freed unseen. The daemon can tell, and counts it. */
static bool track(uint64_t address)
{
    heap_blocks_remove(address);
    return heap_blocks_add(address);
}

void heap_allocated(const struct heap_pick *pick, uint64_t address)
{
    struct heap_header *ring = pick->interval && address ? heap_session_hold() : NULL;

    if (!ring)
        return;
    const struct script_stack *script = take_script(pick->sp);
    if (!track(address))
        ring->samples_lost++;
    else if (!write_sample(ring, pick, address, script))
        heap_blocks_remove(address);
    scripts_host_release(script);
    heap_session_release(ring);
}

/* Its place in the ring is taken first, since another thread may be given the address next. */
struct heap_freeing heap_begin_free(uint64_t address)
{
    if (!heap_blocks_remove(address))
        return (struct heap_freeing){0};
    struct heap_header *ring = heap_session_hold();
    return (struct heap_freeing){
        address, ring,
        ring ? heap_session_claim(ring, HEAP_FREE, sizeof(struct heap_record)) : NULL};
}

void heap_end_free(const struct heap_freeing *freeing, bool is_freed)
{
    if (freeing->address && !is_freed && !heap_blocks_add(freeing->address) && freeing->ring)
        freeing->ring->frees_lost++;
    if (freeing->record) {
        freeing->record->type = is_freed ? HEAP_FREE : HEAP_VOID;
        freeing->record->address = freeing->address;
        heap_session_commit(freeing->record);
    }
    heap_session_release(freeing->ring);
}

void heap_freed(uint64_t address)
{
    struct heap_freeing freeing = heap_begin_free(address);
    heap_end_free(&freeing, true);
}

void heap_moved(uint64_t from, uint64_t to)
{
    if (!heap_blocks_remove(from))
        return;
    struct heap_header *ring = heap_session_hold();
    if (!ring)
        return;
    struct heap_move *move = heap_session_claim(ring, HEAP_MOVE, sizeof *move);
    if (move) {
        ring->frees_lost += !track(to);
        move->record.address = from;
        move->to = to;
        heap_session_commit(&move->record);
    }
    heap_session_release(ring);
}
