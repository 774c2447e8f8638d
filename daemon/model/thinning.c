/*
 * Keeps the markers within their bound. It halves the most numerous kinds first, so that a rare
 * zone survives beside millions of others, and picks by a hash, so that no rhythm can alias.
 */
#include "daemon/model/loader.h"

static struct marker_group *group_of(struct loader *loader, const struct model_marker *marker)
{
    uint64_t key = (uint64_t)marker->kind << 32 | marker->name;
    uint64_t place = map_get(&loader->group_of, key);
    if (!place) {
        vec_push(&loader->groups, (struct marker_group){0});
        map_put(&loader->group_of, key, place = loader->groups.count);
    }
    return &loader->groups.items[place - 1];
}

static bool survives(const struct marker_group *group, const struct strand *strand,
                     const struct model_marker *marker)
{
    uint64_t hash = marker->start_ns + marker->duration_ns * 31 + strand->thread.tid;

    if (!group->halvings)
        return true;
    for (int round = 0; round < 3; round++)
        hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15ull;
    return group->halvings < 64 && hash >> (64 - group->halvings) == 0;
}

/* The size up to which groups may stay whole. */
static size_t fair_size(const struct loader *loader)
{
    size_t size = loader->options.max_markers;
    for (; size; size /= 2) {
        size_t total = 0;
        vec_each (group, &loader->groups)
            total += MIN(group->kept, size);
        if (total <= loader->options.max_markers / 2)
            break;
    }
    return size;
}

static void halve(struct loader *loader)
{
    size_t size = fair_size(loader);

    vec_each (group, &loader->groups)
        group->halvings += group->kept > size;
    vec_each (strand, &loader->strands) {
        size_t kept = 0;
        vec_each (marker, &(*strand)->thread.markers) {
            struct marker_group *group = group_of(loader, marker);
            if (survives(group, *strand, marker)) {
                (*strand)->thread.markers.items[kept++] = *marker;
                continue;
            }
            markers_release(marker);
            group->kept--;
            loader->model->markers_kept--;
        }
        (*strand)->thread.markers.count = kept;
    }
}

void thinning_offer(struct loader *loader, struct strand *strand, struct model_marker marker)
{
    struct marker_group *group = group_of(loader, &marker);

    loader->model->markers_seen++;
    if (!survives(group, strand, &marker)) {
        markers_release(&marker);
        return;
    }
    vec_push(&strand->thread.markers, marker);
    group->kept++;
    loader->model->markers_kept++;
    while (loader->model->markers_kept > loader->options.max_markers)
        halve(loader);
}
