/* Loads what an export needs, and runs its writer. */
#include "daemon/export/job.h"

#include <ctype.h>
#include <errno.h>
#include <strings.h>

#include "daemon/export/thinned.h"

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
};

const struct export_format_info *export_format_info(enum export_format format)
{
    return &formats[format].info;
}

int export_format_parse(const char *text, enum export_format *format, struct error *error)
{
    while (isspace((unsigned char)*text))
        text++;
    size_t length = strlen(text);
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    for (*format = EXPORT_GECKO; *format < EXPORT_FORMAT_COUNT; (*format)++) {
        const char *name = formats[*format].info.name;
        if (strlen(name) == length && strncasecmp(name, text, length) == 0)
            return 0;
    }
    *format = EXPORT_GECKO;
    return error_set(error, -EINVAL,
                     "there is no such format; use gecko, processed, pprof or folded");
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
                                        .progress = {on_stage_progress, &stage}};
        struct model *model;
        int result = model_load(options->data, ids[i], &loading, &model, error);
        if (!result)
            vec_push(&export->models, model);
        else if (id_count == 1 || (result != -ERANGE && result != -ENOENT))
            return result;
    }
    return 0;
}

int export_open(const struct export_options *options, const char *const *ids, size_t id_count,
                struct export **opened, struct error *error)
{
    enum export_format format = options->format;
    bool for_viewer = format == EXPORT_GECKO || format == EXPORT_PROCESSED;

    *opened = NULL;
    if (id_count != 1 && format != EXPORT_PPROF)
        return error_set(error, -EINVAL, "only pprof can hold several recordings; name one");
    if (options->sources && format != EXPORT_PROCESSED)
        return error_set(error, -EINVAL,
                         "only the processed format can hold source text; use that");

    struct export *export = memory_new(sizeof *export);
    export->options = *options;
    int result = load_models(export, ids, id_count, error);
    if (result) {
        export_close(export);
        return result;
    }
    if (for_viewer)
        export->plan =
            rows_plan(export->models.items[0], options->max_rows ? options->max_rows : ROWS_BUDGET,
                      format == EXPORT_PROCESSED);
    vec_each (model, &export->models)
        if (!export->thinned)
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
    free(export);
}

const char *export_thinned(const struct export *export)
{
    return export->thinned;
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
