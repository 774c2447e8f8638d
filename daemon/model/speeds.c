/* How fast the target's CPUs ran, over time. */
#include "daemon/model/speeds.h"

#include "daemon/base/sorted.h"

enum {
    NEIGHBOURS = 4,       /* on each side, since one reading alone is rough */
    SPEEDS_MAX = 1 << 20, /* over two days of them */
};

void speeds_add(struct model_speeds *speeds, struct window window, const struct store_event *event)
{
    if (event->values[STORE_SPEED_ROUNDS_A_MS] && speeds->count < SPEEDS_MAX)
        vec_push(speeds, (struct model_speed){window_clip(window, event).start_ns,
                                              (double)event->values[STORE_SPEED_ROUNDS_A_MS]});
}

void speeds_finish(struct model_speeds *speeds)
{
    vec_sort(speeds, sorted_compare);
    for (size_t i = 1; i < speeds->count; i++)
        speeds->items[i].sum += speeds->items[i - 1].sum;
}

double speeds_during(const struct model_speeds *speeds, uint64_t start_ns, uint64_t duration_ns)
{
    if (speeds->count < NEIGHBOURS)
        return 0;
    size_t first = sorted_rank(speeds, start_ns);
    size_t end = duration_ns ? sorted_rank(speeds, start_ns + duration_ns) : first;
    first -= MIN(first, NEIGHBOURS);
    end = MIN(end + NEIGHBOURS, speeds->count);
    return (speeds->items[end - 1].sum - (first ? speeds->items[first - 1].sum : 0)) /
           (double)(end - first);
}
