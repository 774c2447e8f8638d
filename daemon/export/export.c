/* Loads what an export needs, and runs its writer. */
#include "daemon/export/job.h"

#include <errno.h>
#include <fnmatch.h>
#include <strings.h>

#include "daemon/base/text.h"
#include "daemon/export/thinned.h"
#include "daemon/model/filter.h"
#include "daemon/model/name_notes.h"
#include "daemon/store/catalog.h"

/* Loading counts for this much of the progress, and writing for the rest. */
#define LOADING_SHARE 0.5

static const struct {
    struct export_format_info info;
    export_writer *write;
} formats[EXPORT_FORMAT_COUNT] = {
    [EXPORT_GECKO] = {{"gecko", ".json", "application/json"}, gecko_write},
    [EXPORT_PROCESSED] = {{"processed", ".json", "application/json"}, processed_write},
    [EXPORT_PPROF] = {{"pprof", ".pb.gz", "application/octet-stream"}, pprof_write},
    [EXPORT_FOLDED] = {{"folded", ".folded", "text/plain; charset=utf-8"}, folded_write},
    [EXPORT_SVG] = {{"svg", ".svg", "image/svg+xml"}, flame_graph_write},
    [EXPORT_ARCHIVE] = {{"profd", ".profd", "application/octet-stream"}, archive_write},
};

const struct export_format_info *export_format_info(enum export_format format)
{
    return &formats[format].info;
}

int export_format_parse(const char *text, enum export_format *format, struct error *error)
{
    char *name = text_trimmed_new(text);

    *format = strcasecmp(name, "collapsed") == 0 ? EXPORT_FOLDED : EXPORT_FORMAT_COUNT;
    for (enum export_format each = 0; each < EXPORT_FORMAT_COUNT; each++)
        if (strcasecmp(formats[each].info.name, name) == 0)
            *format = each;
    free(name);
    if (*format < EXPORT_FORMAT_COUNT)
        return 0;
    *format = EXPORT_GECKO;
    return error_set(error, -EINVAL,
                     "there is no such format; use gecko, processed, pprof, folded, svg or profd");
}

enum export_format export_format_of_name(const char *path)
{
    static const struct {
        const char *pattern;
        enum export_format format;
    } endings[] = {
        {"*.@(pb|pprof)?(.gz)", EXPORT_PPROF},
        {"*.@(folded|collapsed)?(.gz)", EXPORT_FOLDED},
        {"*.svg?(.gz)", EXPORT_SVG},
        {"*.profd?(.gz)", EXPORT_ARCHIVE},
    };
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (fnmatch(endings[i].pattern, path, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
            return endings[i].format;
    return EXPORT_GECKO;
}

/* One part of a longer job. */
struct stage {
    struct model_progress whole;
    double from, share;
};

static int on_stage_progress(void *context, double done)
{
    const struct stage *stage = context;
    return stage->whole.on_progress
               ? stage->whole.on_progress(stage->whole.context, stage->from + stage->share * done)
               : 0;
}

static int load_models(struct export *export, const char *const *ids, size_t id_count,
                       struct error *error)
{
    const struct export_options *options = &export->options;

    for (size_t i = 0; i < id_count; i++) {
        double share = LOADING_SHARE / (double)id_count;
        struct stage stage = {options->progress, share * (double)i, share};
        struct model_options loading = {.window = options->window,
                                        .max_markers = options->max_markers,
                                        .progress = {on_stage_progress, &stage},
                                        .symbolizer = options->symbolizer,
                                        .heap_only = options->heap_only};
        struct model *model;
        int result = model_load(options->data, ids[i], &loading, &model, error);
        if (!result)
            vec_push(&export->models, model);
        else if (id_count == 1 || (result != -ERANGE && result != -ENOENT))
            return result;
    }
    return 0;
}

static int check_options(const struct export_options *options, size_t id_count, struct error *error)
{
    const struct model_window *window = &options->window;
    enum export_format format = options->format;

    if (id_count != 1 && format != EXPORT_PPROF)
        return error_set(error, -EINVAL, "only pprof can hold several recordings; name one");
    if (options->sources && format != EXPORT_PROCESSED)
        return error_set(error, -EINVAL,
                         "only the processed format can hold source text; use that");
    if (format == EXPORT_ARCHIVE && (window->from_ns || window->to_ns || window->last_ns ||
                                     filter_narrows(&window->filter) || window->filter.no_inline))
        return error_set(error, -EINVAL,
                         "a .profd file holds a whole recording; give the window or the filter to "
                         "the command that reads it");
    return 0;
}

int export_open(const struct export_options *options, const char *const *ids, size_t id_count,
                struct export **opened, struct error *error)
{
    enum export_format format = options->format;
    bool for_viewer = format == EXPORT_GECKO || format == EXPORT_PROCESSED;

    *opened = NULL;
    if (check_options(options, id_count, error))
        return -EINVAL;

    struct export *export = memory_new(sizeof *export);
    export->options = *options;
    export->notes = json_array();
    int result = load_models(export, ids, id_count, error);
    if (!result && id_count == 1)
        result = metric_check(options->metric, export->models.items[0], error);
    if (result) {
        export_close(export);
        return result;
    }
    /* A symbol server knows neither a recording's own names nor its filter. */
    if (options->addresses && (options->window.filter.no_inline ||
                               store_recording_names_bytes(export->models.items[0]->folder)))
        export->options.addresses = false;
    if (for_viewer)
        export->plan =
            rows_plan(export->models.items[0], options->max_rows ? options->max_rows : ROWS_BUDGET,
                      format == EXPORT_PROCESSED);
    vec_each (model, &export->models)
        if (!export->thinned && format != EXPORT_ARCHIVE)
            export->thinned = export_thinned_new(*model, for_viewer ? &export->plan : NULL);
    *opened = export;
    return 0;
}

void export_close(struct export *export)
{
    if (!export)
        return;
    vec_each (model, &export->models)
        model_free(*model);
    vec_free(&export->models);
    free(export->thinned);
    json_decref(export->notes);
    free(export);
}

const char *export_thinned(const struct export *export)
{
    return export->thinned;
}

struct names *export_names_new(const struct export *export, const struct model *model)
{
    struct names *names = names_new(model, export->options.symbolizer);
    name_notes_add(export->notes, names, &metrics[METRIC_CPU]);
    return names;
}

json_t *export_notes(const struct export *export)
{
    return export->notes;
}

const struct quality *export_quality(const struct export *export)
{
    return export->models.count ? &export->models.items[0]->quality : NULL;
}

int export_write(struct export *export, const struct export_sink *sink)
{
    struct stage stage = {export->options.progress, LOADING_SHARE, 1 - LOADING_SHARE};
    struct output *output = output_new(sink, (struct model_progress){on_stage_progress, &stage});

    formats[export->options.format].write(export, output);
    return output_finish(output);
}
