/* Recordings as the JSON that `profd list` and the page show. */
#include "daemon/serve/listing.h"

#include "daemon/base/clock.h"
#include "daemon/base/json.h"
#include "daemon/serve/urls.h"
#include "daemon/store/losses.h"

static double ms_between(uint64_t from_ns, uint64_t to_ns)
{
    uint64_t us = to_ns > from_ns ? (to_ns - from_ns) / 1000 : 0;
    return (double)us / 1000;
}

static json_t *triggers_new(const struct store_meta *meta)
{
    json_t *array = json_array();
    vec_each (trigger, &meta->triggers)
        json_array_append_new(
            array, json_pack("{s:o,s:f,s:f,s:f,s:f}", "reason", json_text_new(trigger->reason),
                             "time_ms", ms_between(meta->start_ns, trigger->time_ns), "duration_ms",
                             ms_between(0, trigger->duration_ns), "from_ms",
                             ms_between(meta->start_ns, trigger->from_ns), "to_ms",
                             ms_between(meta->start_ns, trigger->to_ns)));
    return array;
}

static void set_count(json_t *entry, const char *key, uint64_t count)
{
    json_object_set_new(entry, key, json_integer((json_int_t)(count & INT64_MAX)));
}

/* meta.json lags the log by some seconds, and the log lacks what retention deleted. */
static void add_log(json_t *entry, struct listing *listing, const struct store_meta *meta)
{
    char *folder = store_recording_folder_new(listing->data, meta->id);
    struct store_segments segments = {0};
    struct store_losses losses;
    uint64_t bytes = store_recording_names_bytes(folder), samples = 0, lost = 0;
    json_t *texts = json_array();

    store_segments_load(folder, &segments, NULL);
    store_losses_among(&segments, meta, &losses);
    vec_each (segment, &segments) {
        bytes += segment->bytes;
        samples += segment->samples;
        lost += segment->lost;
        if (segment->bytes <= listing->verify_bytes) {
            listing->verify_bytes -= segment->bytes;
            store_losses_verify(folder, segment, &losses);
        }
    }
    lost = MAX(lost, meta->lost);
    vec_each (loss, &losses) {
        lost += loss->samples;
        json_array_append_new(texts, json_text_new(loss->text));
    }
    bool cut = segments.count && segments.items[0].number > 1;
    set_count(entry, "samples", meta->trimmed ? MAX(samples, meta->samples) : samples);
    set_count(entry, "lost", lost);
    set_count(entry, "bytes", bytes);
    json_object_set_new(entry, "losses", texts);
    json_object_set_new(entry, "kept_from_ms",
                        json_real(cut ? ms_between(meta->start_ns, segments.items[0].from_ns) : 0));
    vec_free(&losses);
    vec_free(&segments);
    free(folder);
}

static void add_links(json_t *entry, const struct listing *listing, const char *id)
{
    char *profile = urls_profile_new(listing->page, id, NULL, "");
    char *viewer = urls_in_viewer_new(listing->viewer, listing->page, profile);
    json_object_set_new(entry, "profile_url", json_text_new(profile));
    json_object_set_new(entry, "viewer_url", json_text_new(viewer));
    free(viewer);
    free(profile);
}

json_t *listing_entry_new(struct listing *listing, const struct store_meta *meta)
{
    uint64_t interval_ns = meta->interval_ns;
    json_t *entry = json_pack(
        "{s:s,s:o,s:I,s:b,s:b,s:b,s:f,s:o,s:O*}", "id", meta->id, "name", json_text_new(meta->name),
        "pid", (json_int_t)meta->pid, "live", meta->live, "keep", meta->keep, "pinned",
        meta->pinned, "duration_ms", ms_between(meta->start_ns, meta->end_ns), "triggers",
        triggers_new(meta), "trouble", json_object_get(listing->troubles, meta->id));

    set_count(entry, "started_ms", meta->start_wall_ns / CLOCK_MS);
    set_count(entry, "rate", interval_ns ? (CLOCK_SECOND + interval_ns / 2) / interval_ns : 0);
    add_log(entry, listing, meta);
    if (listing->page)
        add_links(entry, listing, meta->id);
    return entry;
}

int listing_load(struct listing *listing, json_t **array, struct error *error)
{
    struct store_catalog catalog = {0};
    int status = store_catalog_load(listing->data, &catalog, error);
    if (status < 0)
        return status;
    *array = json_array();
    vec_each (meta, &catalog)
        json_array_append_new(*array, listing_entry_new(listing, meta));
    store_catalog_free(&catalog);
    return 0;
}
