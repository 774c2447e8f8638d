/* Says what was left out of a profile to keep it within its budget. */
#include "daemon/export/thinned.h"

#include <inttypes.h>

#include "daemon/base/units.h"

char *export_thinned_new(const struct model *model, const struct rows_plan *plan)
{
    uint64_t interval_ns = plan ? plan->interval_ns : model->grain_ns;
    bool folded = plan && plan->folded && !plan->weighted;
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);

    if (!out)
        return NULL;
    if (folded)
        fprintf(out,
                "each Idle sleep has at most %" PRIu64 " samples, so Idle time is understated; ",
                plan->sleep_rows);
    if (interval_ns > model->quality.interval_ns)
        fprintf(out, "samples were thinned evenly to one each %s; ",
                units_duration_text(interval_ns).text);
    if (model->markers_kept < model->markers_seen)
        fprintf(out, "markers were thinned evenly to %" PRIu64 " of %" PRIu64 "; ",
                model->markers_kept, model->markers_seen);
    if (plan && model->points_kept < model->points_seen)
        fprintf(out, "counters were thinned evenly to %" PRIu64 " of %" PRIu64 " points; ",
                model->points_kept, model->points_seen);
    if (ftell(out))
        fprintf(out, "to see it all, choose a time window (--last, --from, --to)%s",
                folded ? " or the processed format" : "");
    fclose(out);
    if (size)
        return text;
    free(text);
    return NULL;
}
