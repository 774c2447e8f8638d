/* Chooses which markers go. */
#include "daemon/model/thinning.h"

enum {
    GROUPS_MAX = 1 << 16 /* later names share the group of their kind's nameless markers */
};

static struct thinning_group *group_of(struct thinning *thinning, const struct model_marker *marker)
{
    uint64_t kind = (uint64_t)marker->type << 32, key = kind | marker->texts[0];
    uint64_t place = map_get(&thinning->group_of, key);

    if (!place && thinning->groups.count >= GROUPS_MAX)
        place = map_get(&thinning->group_of, key = kind);
    if (!place) {
        vec_push(&thinning->groups, (struct thinning_group){0});
        map_put(&thinning->group_of, key, place = thinning->groups.count);
    }
    return &thinning->groups.items[place - 1];
}

bool thinning_keeps(struct thinning *thinning, const struct model_marker *marker, uint32_t tid)
{
    struct thinning_group *group = group_of(thinning, marker);
    uint64_t hash = marker->start_ns + marker->duration_ns * 31 + tid;

    for (int round = 0; round < 3; round++)
        hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15ull;
    bool kept = !group->halvings || (group->halvings < 64 && hash >> (64 - group->halvings) == 0);
    group->kept += kept;
    return kept;
}

/* The size up to which groups may stay whole. */
static size_t fair_size(const struct thinning *thinning, size_t max_count)
{
    size_t size = max_count;
    for (; size; size /= 2) {
        size_t total = 0;
        vec_each (group, &thinning->groups)
            total += MIN(group->kept, size);
        if (total <= max_count / 2)
            break;
    }
    return size;
}

void thinning_halve(struct thinning *thinning, size_t max_count)
{
    size_t size = fair_size(thinning, max_count);

    vec_each (group, &thinning->groups) {
        group->halvings += group->kept > size;
        group->kept = 0;
    }
}

void thinning_free(struct thinning *thinning)
{
    vec_free(&thinning->groups);
    map_free(&thinning->group_of);
}
