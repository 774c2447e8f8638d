/* Writes pprof: whole for a file, and for a scrape within what a fleet's server accepts. */
#include "daemon/export/pprof_encoder.h"

/* Pyroscope's defaults. It counts the labels of the request among the bytes, too. */
enum {
    SCRAPE_ROWS_MAX = 16000,
    SCRAPE_BYTES_MAX = (2 << 20) - (64 << 10),
};

/* Of the budget, so that the next try is likely to fit. */
#define AIM 0.95

struct scrape {
    const struct export *export;
    VEC(struct names *) names; /* of each recording */
    size_t whole_count, merged_count;
};

static void write_whole(const struct export *export, struct output *output)
{
    struct pprof_rows rows = pprof_rows_of(export);
    struct pprof_encoder encoder;

    pprof_encoder_begin(&encoder, export, output);
    for (uint32_t i = 0;
         i < export->models.count && output_advance(output, i, export->models.count); i++) {
        struct names *names = export_names_new(export, export->models.items[i]);
        pprof_encoder_recording(&encoder, names, i);
        vec_each (process, &names->model->processes) {
            vec_each (thread, &process->threads) {
                pprof_rows_add(&rows, names, i, process, thread);
                pprof_encoder_rows(&encoder, &rows);
                pprof_rows_free(&rows);
            }
        }
        names_free(names);
    }
    pprof_encoder_end(&encoder);
}

static char *reduction_new(const struct scrape *scrape, const struct pprof_rows *rows)
{
    char *thinning = rows->count < scrape->merged_count
                         ? memory_printf(", and the lightest were thinned evenly to %zu in all, "
                                         "which keeps the shares",
                                         rows->count)
                         : NULL;
    char *text = memory_printf("to fit a scrape, %zu stacks were merged into %zu without their "
                               "lines, pid and tid%s; `profd export` gives them whole",
                               scrape->whole_count, scrape->merged_count, thinning ?: "");
    free(thinning);
    return text;
}

/* Gives the size. With no output it only measures. */
static size_t encode(const struct scrape *scrape, const struct pprof_rows *rows,
                     struct output *output)
{
    char *reduction = rows->merged ? reduction_new(scrape, rows) : NULL;
    struct pprof_encoder encoder;

    pprof_encoder_begin(&encoder, scrape->export, output);
    pprof_encoder_comment(&encoder, reduction);
    for (uint32_t i = 0; i < scrape->names.count; i++)
        pprof_encoder_recording(&encoder, scrape->names.items[i], i);
    pprof_encoder_rows(&encoder, rows);
    free(reduction);
    return pprof_encoder_end(&encoder);
}

/* How many of the rows would fit: all of them, or else fewer. */
static size_t rows_that_fit(const struct scrape *scrape, const struct pprof_rows *rows)
{
    if (rows->count > SCRAPE_ROWS_MAX)
        return SCRAPE_ROWS_MAX;
    size_t size = encode(scrape, rows, NULL);
    return size <= SCRAPE_BYTES_MAX
               ? rows->count
               : (size_t)(AIM * SCRAPE_BYTES_MAX * (double)rows->count / (double)size);
}

static void write_scrape(const struct export *export, struct output *output)
{
    struct scrape scrape = {.export = export};
    struct pprof_rows rows = pprof_rows_of(export), picked = {0};
    const struct pprof_rows *written = &rows;

    for (uint32_t i = 0;
         i < export->models.count && output_advance(output, i, export->models.count); i++) {
        struct names *names = names_new(export->models.items[i], export->options.symbolizer);
        vec_push(&scrape.names, names);
        vec_each (process, &names->model->processes)
            vec_each (thread, &process->threads)
                pprof_rows_add(&rows, names, i, process, thread);
    }
    scrape.whole_count = rows.count;
    if (rows_that_fit(&scrape, &rows) < rows.count)
        pprof_rows_merge(&rows);
    scrape.merged_count = rows.count;
    for (size_t most; rows.merged && (most = rows_that_fit(&scrape, written)) < written->count;
         written = &picked) {
        pprof_rows_free(&picked);
        pprof_rows_thin(&rows, most, &picked);
    }
    encode(&scrape, written, output);
    pprof_rows_free(&picked);
    pprof_rows_free(&rows);
    vec_each (names, &scrape.names)
        names_free(*names);
    vec_free(&scrape.names);
}

void pprof_write(const struct export *export, struct output *output)
{
    (export->options.scrape ? write_scrape : write_whole)(export, output);
}
