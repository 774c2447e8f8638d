/* Turns recordings into profiles. Needs no daemon; safe on any thread, and slow: use a job. */
#ifndef PROFD_EXPORT_EXPORT_H
#define PROFD_EXPORT_EXPORT_H

#include "daemon/export/sink.h"
#include "daemon/model/metrics.h"
#include "daemon/symbolize/symbolize.h"

enum export_format {
    EXPORT_GECKO,
    EXPORT_PROCESSED,
    EXPORT_PPROF, /* its readers expect the body itself to be EXPORT_GZIP */
    EXPORT_FOLDED,
    EXPORT_SVG,
    EXPORT_ARCHIVE, /* a FILE.profd */
    EXPORT_FORMAT_COUNT
};

struct export_format_info {
    const char *name;       /* "gecko" */
    const char *suffix;     /* of a file: ".json" */
    const char *media_type; /* "application/json" */
};

const struct export_format_info *export_format_info(enum export_format format);

/* In any case, with spaces around it. -EINVAL lists the formats. */
int export_format_parse(const char *text, enum export_format *format, struct error *error);

/* By the ending of a file's name, in any case and before any ".gz". Gecko for the rest. */
enum export_format export_format_of_name(const char *path);

/* Fields left at zero take their defaults. */
struct export_options {
    const char *data; /* the data folder */
    struct symbolizer *symbolizer;
    struct model_window window;
    enum export_format format;
    const struct metric *metric;  /* folded and SVG: what it weighs; wall time by default */
    bool addresses;               /* Gecko only: leave the naming to the link's symbolServer */
    bool sources;                 /* processed only: embed the source text */
    bool script_sources;          /* processed only: embed that of Python, Ruby and #! scripts */
    bool binaries;                /* a FILE.profd only: embed the kept binaries */
    bool scrape;                  /* pprof only: keep within what a fleet's server accepts */
    bool heap_only;               /* of a scrape: the heap's metrics in place of the others */
    size_t max_rows, max_markers; /* the budget of the viewer's formats */
    struct model_progress progress;
};

/* A profile that is ready to be written: all that can be refused has been checked. */
struct export;

/*
 * Loads the window of one recording, by its whole ID. Only pprof takes more, or none; of several it
 * passes over those that are gone or have nothing in the window. -ENOENT for an unknown ID, -ERANGE
 * for an empty window, -EINVAL for options that do not fit the format. The options' pointers must
 * outlive it.
 */
int export_open(const struct export_options *options, const char *const *ids, size_t id_count,
                struct export **export, struct error *error);
void export_close(struct export *export); /* takes NULL */

/* A sentence on what was thinned and how to get it whole, or NULL. The profile holds it too. */
const char *export_thinned(const struct export *export);

/* Once it is written: an array of sentences on the files that lack names, and what to install. */
json_t *export_notes(const struct export *export);

/* Of the first recording, for quality_warnings_new; NULL if there is none. */
const struct quality *export_quality(const struct export *export);

/* Returns 0, or what the sink or the progress callback stopped it with. */
int export_write(struct export *export, const struct export_sink *sink);

/*
 * Writes a file, 0600, and gzipped if it is pprof or its name ends in ".gz". One that is there is
 * replaced only by a whole profile. "-" is standard output; a pipe or a device is written to.
 */
int export_save(struct export *export, const char *path, struct error *error);

/* Whether export_save could write there. Leaves nothing behind, and changes nothing. */
int export_check_path(const char *path, struct error *error);

#endif
