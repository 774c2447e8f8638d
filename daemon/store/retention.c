/*
 * Deletes the oldest segments, recordings and binaries, to keep within the limits.
 *
 * It walks the segments from the most to the least precious, and keeps them while they fit. A
 * binary is charged to the first segment that needs it. The walk may be long, so it holds the data
 * lock only while it deletes, and looks again then at what may have changed.
 */
#include "daemon/store/retention.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "daemon/base/clock.h"
#include "daemon/store/losses.h"
#include "daemon/store/update.h"

enum {
    RECORDING_OVERHEAD = 8192, /* its folder and meta.json */
    UNSEALED_SECONDS = 5,      /* so long may a binary be in the cache before a segment names it */
    /* Shares of the cap, in percent. */
    SHARE_ALL = 90,       /* the rest is room to grow until the next run */
    SHARE_TRIGGERED = 80, /* at most, for what triggers pin */
    SHARE_ORDINARY = 10,  /* at least, however much is pinned */
};

enum rank {
    RANK_KEPT,
    RANK_GROWING,
    RANK_TRIGGERED,
    RANK_ORDINARY,
    RANK_COUNT
};

struct holding {
    const struct store_meta *meta;
    char *folder;
    size_t pieces_left;
    bool charged, crowded;
};

/* A segment, or with number 0 a recording that has none. */
struct piece {
    struct holding *holding;
    struct store_segment segment;
    bool is_last;
    enum rank rank;
    uint64_t bytes, end_wall_ns, age_ns;
    struct intern binaries;
};

struct survey {
    const struct retention *retention;
    char *cache_folder;
    VEC(struct piece) pieces;
    struct intern binaries; /* that the pieces which stay need */
    struct intern settled;  /* the recordings that had ended */
    uint64_t spent[RANK_COUNT];
    bool full[RANK_COUNT];
    bool unreadable;          /* some recording's needs are unknown */
    uint64_t damaged_wall_ns; /* the latest end of a log that may not name all its binaries */
    unsigned live;
    struct retention_result result;
};

static enum rank rank_of(const struct store_meta *meta, const struct store_segment *segment,
                         bool is_last)
{
    if (meta->keep || meta->pinned)
        return RANK_KEPT;
    if (meta->live && is_last)
        return RANK_GROWING;
    vec_each (trigger, &meta->triggers)
        if (trigger->from_ns <= segment->to_ns && segment->from_ns <= trigger->to_ns)
            return RANK_TRIGGERED;
    return RANK_ORDINARY;
}

static uint64_t wall_time(const struct store_meta *meta, uint64_t time_ns)
{
    return meta->start_wall_ns + (time_ns > meta->start_ns ? time_ns - meta->start_ns : 0);
}

static void add_piece(struct survey *survey, struct holding *holding,
                      const struct store_segment *segment, bool is_last)
{
    const struct store_meta *meta = holding->meta;
    struct piece piece = {.holding = holding,
                          .segment = *segment,
                          .is_last = is_last,
                          .rank = rank_of(meta, segment, is_last),
                          .bytes = segment->bytes,
                          .end_wall_ns = wall_time(meta, segment->to_ns)};
    struct store_segment again;

    /* A recording's own clock may be ahead of the wall's, which can be set back. */
    uint64_t now_ns = survey->retention->wall_ns, latest_ns = wall_time(meta, meta->end_ns);
    now_ns = latest_ns > now_ns ? latest_ns : now_ns;
    piece.age_ns = now_ns > piece.end_wall_ns ? now_ns - piece.end_wall_ns : 0;
    if (segment->number)
        store_segment_load(holding->folder, segment->number, &again, &piece.binaries);
    vec_push(&survey->pieces, piece);
    holding->pieces_left++;
}

static void add_holding(struct survey *survey, struct holding *holding,
                        const struct store_meta *meta)
{
    struct store_segments segments = {0};

    holding->meta = meta;
    holding->folder = store_recording_folder_new(survey->retention->data, meta->id);
    if (!meta->live)
        intern_add(&survey->settled, meta->id);
    if (store_segments_load(holding->folder, &segments, NULL) < 0)
        survey->unreadable = true;
    else if (!segments.count)
        add_piece(survey, holding, &(struct store_segment){0}, true);
    vec_each (segment, &segments) {
        /* A later release's segment may need binaries that this one cannot see. */
        survey->unreadable |= segment->version > STORE_VERSION;
        add_piece(survey, holding, segment, segment == vec_last(&segments));
    }
    struct store_losses losses;
    store_losses_among(&segments, meta, &losses);
    if (losses.count > meta->losses.count + (meta->unfinished && !meta->live))
        survey->damaged_wall_ns = MAX(survey->damaged_wall_ns, wall_time(meta, meta->end_ns));
    vec_free(&losses);
    vec_free(&segments);
}

static int by_worth(const void *one, const void *other)
{
    const struct piece *a = one, *b = other;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    if (a->end_wall_ns != b->end_wall_ns)
        return a->end_wall_ns > b->end_wall_ns ? -1 : 1;
    return (a->segment.number < b->segment.number) - (a->segment.number > b->segment.number);
}

static bool stat_binary(const struct survey *survey, const char *id, struct stat *status)
{
    char *path = memory_printf("%s/%s", survey->cache_folder, id);
    bool found = stat(path, status) == 0;
    free(path);
    return found;
}

static uint64_t cost_of(const struct survey *survey, const struct piece *piece)
{
    uint64_t bytes = piece->bytes;
    struct stat status;

    if (!piece->holding->charged)
        bytes += RECORDING_OVERHEAD + store_recording_names_bytes(piece->holding->folder);
    vec_each (id, &piece->binaries.texts)
        if (!intern_has(&survey->binaries, *id) && stat_binary(survey, *id, &status))
            bytes += (uint64_t)status.st_size;
    return bytes;
}

static bool fits(const struct survey *survey, enum rank rank, uint64_t bytes)
{
    uint64_t percent = survey->retention->limits.max_disk_bytes / 100;

    if (!percent || rank == RANK_KEPT || rank == RANK_GROWING)
        return true;
    if (survey->full[rank])
        return false;
    if (rank == RANK_TRIGGERED)
        return survey->spent[rank] + bytes <= SHARE_TRIGGERED * percent;
    return survey->result.bytes + bytes <= SHARE_ALL * percent ||
           survey->spent[rank] + survey->spent[RANK_GROWING] + bytes <= SHARE_ORDINARY * percent;
}

static void keep_piece(struct survey *survey, const struct piece *piece, uint64_t bytes)
{
    struct retention_result *result = &survey->result;
    uint64_t retain_ns = survey->retention->limits.retain_ns;

    survey->spent[piece->rank] += bytes;
    result->bytes += bytes;
    piece->holding->charged = true;
    vec_each (id, &piece->binaries.texts)
        intern_add(&survey->binaries, *id);
    uint64_t expiry_ns = piece->end_wall_ns + retain_ns;
    if (retain_ns && piece->rank == RANK_ORDINARY &&
        (!result->expiry_wall_ns || expiry_ns < result->expiry_wall_ns))
        result->expiry_wall_ns = expiry_ns;
}

/* So that the hole does not pass for damage. A full disk may take this only after the deletion. */
static void delete_segment(const char *data, struct store_meta *meta, const struct piece *piece)
{
    struct error error;
    bool marked = meta->trimmed;

    meta->trimmed = true;
    marked = marked || store_recording_save(data, meta, &error) == 0;
    store_segment_delete(piece->holding->folder, piece->segment.number);
    if (!marked)
        store_recording_save(data, meta, &error);
}

static void delete_piece(struct survey *survey, const struct piece *piece, uint64_t bytes)
{
    struct holding *holding = piece->holding;
    const char *data = survey->retention->data;
    struct store_meta meta;
    struct error error;
    int lock = store_lock(data);

    /* It may have been pinned or reopened since the survey. */
    if (store_recording_load(data, holding->meta->id, &meta, &error) == 0 &&
        rank_of(&meta, &piece->segment, piece->is_last) >= piece->rank) {
        survey->result.unpinned += piece->rank == RANK_TRIGGERED;
        if (piece->segment.number)
            delete_segment(data, &meta, piece);
        if (--holding->pieces_left == 0 && store_recording_delete(data, meta.id, &error) == 0)
            survey->result.crowded_out += holding->crowded;
    } else {
        keep_piece(survey, piece, bytes);
    }
    store_meta_free(&meta);
    store_unlock(lock);
}

static void judge(struct survey *survey, const struct piece *piece)
{
    uint64_t retain_ns = survey->retention->limits.retain_ns, bytes = cost_of(survey, piece);

    if (retain_ns && piece->rank == RANK_ORDINARY && piece->age_ns >= retain_ns) {
        delete_piece(survey, piece, bytes);
        return;
    }
    if (fits(survey, piece->rank, bytes)) {
        keep_piece(survey, piece, bytes);
        return;
    }
    /* What is older goes too, unless this one could never fit: it must not take all the rest. */
    if (bytes < survey->retention->limits.max_disk_bytes / 2)
        survey->full[piece->rank] = true;
    piece->holding->crowded = true;
    delete_piece(survey, piece, bytes);
}

static bool is_in_use(const char *id, void *context)
{
    const struct survey *survey = context;
    time_t now = (time_t)(survey->retention->wall_ns / CLOCK_SECOND);
    struct stat status;

    if (intern_has(&survey->binaries, id))
        return true;
    if (!stat_binary(survey, id, &status))
        return survey->live; /* a copy under way */
    return (survey->live && status.st_ctime + UNSEALED_SECONDS > now) ||
           status.st_ctime - UNSEALED_SECONDS < (time_t)(survey->damaged_wall_ns / CLOCK_SECOND);
}

/* Adds what is needed by the recordings that were live during the survey, or began after it. */
static void add_unsettled(struct survey *survey)
{
    char *parent = store_recording_folder_new(survey->retention->data, "");
    DIR *listing = opendir(parent);

    survey->unreadable |= !listing;
    for (struct dirent *entry; listing && (entry = readdir(listing));) {
        if (*entry->d_name == '.' || intern_has(&survey->settled, entry->d_name))
            continue;
        char *folder = store_recording_folder_new(survey->retention->data, entry->d_name);
        struct store_segments segments = {0};
        survey->live += store_writer_exists(folder);
        int status = store_segments_load(folder, &segments, &survey->binaries);
        survey->unreadable |= status < 0 && status != -ENOTDIR;
        vec_free(&segments);
        free(folder);
    }
    if (listing)
        closedir(listing);
    free(parent);
}

static void sweep_binaries(struct survey *survey)
{
    const struct retention *retention = survey->retention;
    int lock = store_lock(retention->data);

    add_unsettled(survey);
    /* Only its own cache knows which binaries another process has open. */
    bool others_write = survey->live > (retention->open_writers ? *retention->open_writers : 0);
    if (!others_write && !survey->unreadable)
        binary_cache_sweep(retention->cache, is_in_use, survey);
    store_unlock(lock);
}

static void apply(struct survey *survey, const struct store_catalog *catalog)
{
    struct holding *holdings = memory_new(catalog->count * sizeof *holdings);

    for (size_t i = 0; i < catalog->count; i++)
        add_holding(survey, &holdings[i], &catalog->items[i]);
    vec_sort(&survey->pieces, by_worth);
    vec_each (piece, &survey->pieces) {
        judge(survey, piece);
        intern_free(&piece->binaries);
    }
    sweep_binaries(survey);
    for (size_t i = 0; i < catalog->count; i++)
        free(holdings[i].folder);
    free(holdings);
}

struct retention_result retention_run(const struct retention *retention)
{
    struct survey survey = {.retention = retention,
                            .cache_folder = store_binaries_folder_new(retention->data)};
    struct store_catalog catalog = {0};
    struct error error;

    if (store_catalog_load(retention->data, &catalog, &error) == 0)
        apply(&survey, &catalog);
    store_catalog_free(&catalog);
    vec_free(&survey.pieces);
    intern_free(&survey.binaries);
    intern_free(&survey.settled);
    free(survey.cache_folder);
    survey.result.kept_bytes = survey.spent[RANK_KEPT];
    return survey.result;
}

void retention_sweep_binaries(const char *data)
{
    char *folder = store_binaries_folder_new(data);
    struct binary_cache *cache = binary_cache_new(folder);

    retention_run(
        &(struct retention){.data = data, .cache = cache, .wall_ns = clock_ns(CLOCK_REALTIME)});
    binary_cache_free(cache);
    free(folder);
}
