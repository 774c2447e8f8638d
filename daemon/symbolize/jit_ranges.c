/*
 * Named ranges of addresses over time. A range is filed under its start, in buckets at least as
 * wide as itself, so a lookup reads two buckets for each class of size.
 */
#include "daemon/symbolize/jit_ranges.h"

#include <string.h>
#include <sys/param.h>

enum {
    CLASS_BITS_MIN = 8,
    CLASS_BITS_STEP = 4,
    CLASS_BITS_MAX = 40,
    BUCKET_STEPS_MAX = 1024, /* so that one address, reused without end, stays cheap */
};

static uint64_t bucket_key(unsigned bits, uint64_t bucket)
{
    return bucket << CLASS_BITS_MIN | bits;
}

static void file_range(struct jit_ranges *ranges, struct jit_range range)
{
    unsigned bits = CLASS_BITS_MIN;
    while (range.size > 1ull << bits)
        bits += CLASS_BITS_STEP;
    uint64_t key = bucket_key(bits, range.start >> bits);
    range.older = (uint32_t)map_get(&ranges->buckets, key);
    vec_push(&ranges->ranges, range);
    map_put(&ranges->buckets, key, ranges->ranges.count);
    ranges->classes |= 1ull << bits;
    ranges->name_bytes += strlen(range.name);
}

static bool is_full(const struct jit_ranges *ranges)
{
    return ranges->ranges.count >= JIT_RANGES_MAX || ranges->name_bytes >= JIT_NAMES_BYTES_MAX;
}

/* Keeps the newer half, and the older ranges that are still current, as far as there is room. */
static void forget_old(struct jit_ranges *ranges)
{
    struct jit_ranges kept = {.has_overflowed = ranges->has_overflowed};
    size_t half = ranges->ranges.count / 2;
    size_t room = is_full(ranges) ? half / 2 : half;

    vec_each (range, &ranges->ranges) {
        bool is_old = (size_t)(range - ranges->ranges.items) < half;
        if (is_old && jit_ranges_find(ranges, range->start, UINT64_MAX) != range)
            continue;
        if (is_old && kept.ranges.count == room) {
            kept.has_overflowed = true;
            continue;
        }
        file_range(&kept, *range);
        range->name = NULL;
    }
    while (kept.tidy_at < MIN(kept.ranges.count * 4 / 3, JIT_RANGES_MAX))
        kept.tidy_at = kept.tidy_at * 2 ?: JIT_RANGES_TIDY;
    jit_ranges_free(ranges);
    *ranges = kept;
}

void jit_ranges_add(struct jit_ranges *ranges, uint64_t time_ns, uint64_t start, uint64_t size,
                    char *name)
{
    if (!size || size > 1ull << CLASS_BITS_MAX) {
        free(name);
        return;
    }
    if (ranges->ranges.count >= MAX(ranges->tidy_at, JIT_RANGES_TIDY) || is_full(ranges))
        forget_old(ranges);
    file_range(ranges,
               (struct jit_range){.start = start, .size = size, .time_ns = time_ns, .name = name});
}

/* Of ranges with one time, as a perf map's are when they arrive together, the last wins. */
static bool is_better(const struct jit_range *range, const struct jit_range *best, uint64_t time_ns)
{
    if (!best || range->time_ns == best->time_ns)
        return !best || range > best;
    if (range->time_ns <= time_ns)
        return best->time_ns > time_ns || range->time_ns > best->time_ns;
    return range->time_ns < best->time_ns;
}

const struct jit_range *jit_ranges_find(const struct jit_ranges *ranges, uint64_t address,
                                        uint64_t time_ns)
{
    const struct jit_range *best = NULL;
    for (uint64_t classes = ranges->classes; classes; classes &= classes - 1) {
        unsigned bits = (unsigned)__builtin_ctzll(classes);
        for (uint64_t back = 0; back < 2; back++) {
            uint64_t next = map_get(&ranges->buckets, bucket_key(bits, (address >> bits) - back));
            for (int steps = 0; next && steps < BUCKET_STEPS_MAX; steps++) {
                const struct jit_range *range = &ranges->ranges.items[next - 1];
                if (address - range->start < range->size && is_better(range, best, time_ns))
                    best = range;
                next = range->older;
            }
        }
    }
    return best;
}

void jit_ranges_free(struct jit_ranges *ranges)
{
    vec_each (range, &ranges->ranges)
        free(range->name);
    vec_free(&ranges->ranges);
    map_free(&ranges->buckets);
    *ranges = (struct jit_ranges){0};
}
