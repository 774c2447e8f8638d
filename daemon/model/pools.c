/* Shares pooled time among catches, a batch at a time, each near its own moment. */
#include "daemon/model/pools.h"

#include <math.h>

#include "daemon/base/clock.h"
#include "daemon/base/vec.h"
#include "daemon/model/window.h"

#define BATCH_MIN_NS (200 * CLOCK_MS)
#define BATCH_NS (10 * CLOCK_SECOND)
#define PAUSE_NS (100 * CLOCK_MS)

enum {
    BATCH_CATCHES = 64, /* of equal weight, or as many others as are worth that */
    BURST_CATCHES = 16,
    HELD_MAX = 1 << 18,
};

struct spell {
    uint64_t time_ns, duration_ns;
    uint32_t stack, state;
};

struct catch
{
    uint64_t time_ns, weight_ns;
    double part;
    uint64_t from_ns, to_ns; /* its share, as a range of the batch's spells laid end to end */
    uint32_t stack, state, cause;
};

struct spells {
    struct spell *items;
    size_t count, capacity;
};

struct pool {
    uint32_t pid, tid;
    enum store_pool kind;
    uint64_t since_ns, until_ns;
    struct spells spells;
    struct spells preempted; /* no catch is made in these, which follow the others' stacks */
    VEC(struct catch) catches;
    double weights, squares; /* their sums */
};

static int by_time(const void *left, const void *right)
{
    const uint64_t *a = left, *b = right;
    return MODEL_ORDER(*a, *b);
}

static uint64_t total_of(const struct spells *spells)
{
    uint64_t total_ns = 0;

    vec_each (spell, spells)
        total_ns += spell->duration_ns;
    return total_ns;
}

/*
 * Gives each catch its part of the time. Together they may claim one standard error more than their
 * weights, and each has a part in that as it has in the variance.
 */
static void weigh_catches(struct pool *pool)
{
    double total_ns = (double)total_of(&pool->spells) + 1;
    double slack = fmax(0, fmin(total_ns - pool->weights, sqrt(pool->squares)));

    vec_each (catch, &pool->catches) {
        double weight = (double)catch->weight_ns;
        catch->part =
            (weight + slack * weight * weight / pool->squares) / fmax(total_ns, pool->weights);
    }
}

/* A catch stands for the time before it. Shares that would overlap push each other along. */
static void place_catches(struct pool *pool, const struct spells *spells)
{
    const struct spell *spell = spells->items, *end = spell + spells->count;
    uint64_t total_ns = total_of(spells), before_ns = 0, edge_ns = 0;

    vec_each (catch, &pool->catches) {
        uint64_t ns = (uint64_t)ceil(catch->part * (double)total_ns);
        for (; spell < end && spell->time_ns < catch->time_ns; spell++)
            before_ns += spell->duration_ns;
        catch->from_ns = MAX(edge_ns, before_ns - MIN(before_ns, ns));
        catch->to_ns = edge_ns = catch->from_ns + ns;
    }
    edge_ns = total_ns;
    for (size_t i = pool->catches.count; i--;) {
        struct catch *catch = &pool->catches.items[i];
        uint64_t ns = catch->to_ns - catch->from_ns;
        catch->to_ns = MIN(catch->to_ns, edge_ns);
        catch->from_ns = edge_ns = catch->to_ns - MIN(catch->to_ns, ns);
    }
}

/* Gives out the start of a spell, under a catch or NULL, and leaves the rest. */
static void give(struct pools *pools, const struct pool *pool, struct spell *spell, uint64_t ns,
                 const struct catch *catch)
{
    bool takes_state = catch && spell->state != WIRE_STATE_PREEMPTED;
    struct store_event slice = {
        .type = STORE_SLICE,
        .pid = pool->pid,
        .tid = pool->tid,
        .stack = catch ? catch->stack : spell->stack,
        .time_ns = spell->time_ns,
        .duration_ns = ns,
        .values = {[STORE_SLICE_STATE] = takes_state ? catch->state : spell->state,
                   [STORE_SLICE_KIND] = STORE_SLICE_FILL,
                   [STORE_SLEEP_CAUSE] = takes_state ? catch->cause : 0,
                   [STORE_SLICE_POOLED] = pool->kind,
                   [STORE_SLICE_STANDS_FOR_NS] = catch ? catch->to_ns - catch->from_ns : 0},
    };

    spell->time_ns += ns;
    spell->duration_ns -= ns;
    pools->on_slice(pools->context, &slice);
}

static void give_all(struct pools *pools, struct pool *pool, struct spells *spells)
{
    uint64_t at_ns = 0;
    size_t next = 0;

    if (!spells->count)
        return;
    vec_sort(spells, by_time);
    place_catches(pool, spells);
    vec_each (spell, spells) {
        while (spell->duration_ns) {
            while (next < pool->catches.count && pool->catches.items[next].to_ns <= at_ns)
                next++;
            const struct catch *catch = next < pool->catches.count ? &pool->catches.items[next] : 0;
            bool is_inside = catch && catch->from_ns <= at_ns;
            uint64_t edge_ns = is_inside ? catch->to_ns : catch ? catch->from_ns : UINT64_MAX;
            uint64_t ns = MIN(spell->duration_ns, edge_ns - at_ns);
            give(pools, pool, spell, ns, is_inside ? catch : NULL);
            at_ns += ns;
        }
    }
}

static size_t count_of(const struct pool *pool)
{
    return pool->spells.count + pool->preempted.count + pool->catches.count;
}

static void share_out(struct pools *pools, struct pool *pool)
{
    weigh_catches(pool);
    vec_sort(&pool->catches, by_time);
    give_all(pools, pool, &pool->spells);
    give_all(pools, pool, &pool->preempted);
    pools->held -= count_of(pool);
    vec_free(&pool->spells);
    vec_free(&pool->preempted);
    vec_free(&pool->catches);
    pool->weights = pool->squares = 0;
}

/* Else catches that overrate one burst of kernel work would be pushed into the time of another. */
static bool has_burst_ended(const struct pool *pool, uint64_t time_ns)
{
    return pool->kind == STORE_POOL_KERNEL && pool->catches.count >= BURST_CATCHES &&
           time_ns > pool->until_ns + PAUSE_NS;
}

static struct pool *pool_of(struct pools *pools, const struct store_event *slice)
{
    bool is_kernel = slice->values[STORE_SLICE_STATE] == WIRE_STATE_KERNEL ||
                     slice->values[STORE_SLICE_POOLED] == STORE_POOL_KERNEL;
    uint64_t key = (uint64_t)slice->pid << 33 ^ (uint64_t)slice->tid << 1 ^ is_kernel;

    if (pools->held >= HELD_MAX || pools->by_thread.count >= HELD_MAX / 4)
        pools_flush(pools);
    struct pool *pool = map_get_pointer(&pools->by_thread, key);
    if (!pool) {
        pool = memory_new(sizeof *pool);
        *pool = (struct pool){.pid = slice->pid,
                              .tid = slice->tid,
                              .kind = is_kernel ? STORE_POOL_KERNEL : STORE_POOL_SLEEPS};
        map_put_pointer(&pools->by_thread, key, pool);
    }
    if (slice->time_ns > pool->since_ns + BATCH_NS || has_burst_ended(pool, slice->time_ns))
        share_out(pools, pool);
    if (!count_of(pool))
        pool->since_ns = slice->time_ns;
    pool->until_ns = MAX(pool->until_ns, slice->time_ns + slice->duration_ns);
    pools->held++;
    return pool;
}

bool pools_add_time(struct pools *pools, const struct store_event *slice)
{
    if (slice->type != STORE_SLICE || !slice->values[STORE_SLICE_POOLED] || slice->open ||
        slice->duration_ns > BATCH_NS)
        return false;
    struct pool *pool = pool_of(pools, slice);
    struct spells *spells =
        slice->values[STORE_SLICE_STATE] == WIRE_STATE_PREEMPTED ? &pool->preempted : &pool->spells;

    vec_push(spells, (struct spell){slice->time_ns, slice->duration_ns, slice->stack,
                                    (uint32_t)slice->values[STORE_SLICE_STATE]});
    return true;
}

void pools_add_catch(struct pools *pools, const struct store_event *slice)
{
    struct pool *pool = pool_of(pools, slice);

    vec_push(&pool->catches, (struct catch){.time_ns = slice->time_ns,
                                            .weight_ns = slice->values[STORE_SLICE_STANDS_FOR_NS],
                                            .stack = slice->stack,
                                            .state = (uint32_t)slice->values[STORE_SLICE_STATE],
                                            .cause = (uint32_t)slice->values[STORE_SLEEP_CAUSE]});
    double weight = (double)vec_last(&pool->catches)->weight_ns;
    pool->weights += weight;
    pool->squares += weight * weight;
    if (pool->weights * pool->weights >= BATCH_CATCHES * pool->squares &&
        pool->weights > BATCH_MIN_NS)
        share_out(pools, pool);
}

void pools_flush(struct pools *pools)
{
    map_each (entry, &pools->by_thread) {
        share_out(pools, entry->pointer);
        free(entry->pointer);
    }
    map_free(&pools->by_thread);
}
