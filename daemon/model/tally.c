/* Sums by a 64-bit key. */
#include "daemon/model/tally.h"

#include "daemon/model/window.h"

static int by_sum(const void *left, const void *right)
{
    const struct tally_entry *a = left, *b = right;
    return a->sum != b->sum ? MODEL_ORDER(b->sum, a->sum) : MODEL_ORDER(a->key, b->key);
}

void tally_rank(struct tally *tally, size_t top)
{
    map_free(&tally->places);
    vec_sort(tally, by_sum);
    tally->count = MIN(tally->count, top);
}

void tally_free(struct tally *tally)
{
    vec_free(tally);
    map_free(&tally->places);
}
