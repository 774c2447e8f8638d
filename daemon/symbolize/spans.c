/*
 * Named ranges of addresses over time. A span is filed under its start, in buckets at least as wide
 * as itself, so a lookup reads two buckets for each class of size.
 */
#include "daemon/symbolize/spans.h"

#include <stdbool.h>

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

static void file_span(struct spans *spans, struct span span)
{
    unsigned bits = CLASS_BITS_MIN;
    while (span.size > 1ull << bits)
        bits += CLASS_BITS_STEP;
    uint64_t key = bucket_key(bits, span.start >> bits);
    span.older = (uint32_t)map_get(&spans->buckets, key);
    vec_push(&spans->spans, span);
    map_put(&spans->buckets, key, spans->spans.count);
    spans->classes |= 1ull << bits;
}

/* Keeps the newer half, and up to a quarter of older spans that are still current. */
static void forget_old(struct spans *spans)
{
    struct spans kept = {0};
    vec_each (span, &spans->spans) {
        bool is_new = span - spans->spans.items >= SPANS_MAX / 2;
        if (is_new || (kept.spans.count < SPANS_MAX / 4 &&
                       spans_name_at(spans, span->start, UINT64_MAX) == span->name)) {
            file_span(&kept, *span);
            span->name = NULL;
        }
    }
    spans_free(spans);
    *spans = kept;
}

void spans_add(struct spans *spans, uint64_t time_ns, uint64_t start, uint64_t size, char *name)
{
    if (!size || size > 1ull << CLASS_BITS_MAX) {
        free(name);
        return;
    }
    if (spans->spans.count == SPANS_MAX)
        forget_old(spans);
    file_span(spans, (struct span){.start = start, .size = size, .time_ns = time_ns, .name = name});
}

/* Of spans with one time, as a perf map's are when they arrive together, the last wins. */
static bool is_better(const struct span *span, const struct span *best, uint64_t time_ns)
{
    if (!best || span->time_ns == best->time_ns)
        return !best || span > best;
    if (span->time_ns <= time_ns)
        return best->time_ns > time_ns || span->time_ns > best->time_ns;
    return span->time_ns < best->time_ns;
}

const char *spans_name_at(const struct spans *spans, uint64_t address, uint64_t time_ns)
{
    const struct span *best = NULL;
    for (uint64_t classes = spans->classes; classes; classes &= classes - 1) {
        unsigned bits = (unsigned)__builtin_ctzll(classes);
        for (uint64_t back = 0; back < 2; back++) {
            uint64_t next = map_get(&spans->buckets, bucket_key(bits, (address >> bits) - back));
            for (int steps = 0; next && steps < BUCKET_STEPS_MAX; steps++) {
                const struct span *span = &spans->spans.items[next - 1];
                if (address - span->start < span->size && is_better(span, best, time_ns))
                    best = span;
                next = span->older;
            }
        }
    }
    return best ? best->name : NULL;
}

void spans_free(struct spans *spans)
{
    vec_each (span, &spans->spans)
        free(span->name);
    vec_free(&spans->spans);
    map_free(&spans->buckets);
    spans->classes = 0;
}
