/* What the files that load a model share. */
#ifndef PROFD_MODEL_LOADER_H
#define PROFD_MODEL_LOADER_H

#include "daemon/model/model.h"
#include "daemon/store/reader.h"

/* One PROCESS or THREAD record, or several of them joined. */
struct life {
    uint64_t start_ns, end_ns;
    uint32_t name, command, parent_pid, code;
    enum wire_ending ending; /* a thread's is NONE or EXITED */
    bool skipped;
    size_t order; /* of arrival */
};

struct lives {
    struct life *items;
    size_t count, capacity;
};

/* Totals that can be found again by what they are about. */
struct totals {
    struct model_totals list;
    struct map places;
};

/*
 * All that was recorded under one pid and tid. Only at the end is it known how many threads that
 * was, and which of them are skipped.
 */
struct strand {
    uint32_t pid;
    struct model_thread thread;
    struct lives lives;
    bool unsorted;                  /* its slices */
    struct model_marker run;        /* still growing, if it has a duration */
    VEC(struct store_event) sleeps; /* open ones */
    uint64_t straddler_ns;          /* the last true start of a slice that the window cuts */
    struct totals zones, locks;
};

/* All that was recorded under one pid, apart from its threads. */
struct family {
    uint32_t pid;
    struct lives lives;
    VEC(struct model_process) processes; /* one for each life, once they are known */
    struct map late_names;               /* address to string */
};

struct series {
    uint32_t pid;
    struct model_track track;
    uint64_t seen, stride;
    bool last_is_extra; /* the last point is off the stride, and gives way to the next */
};

/* The markers of one kind and name, which are thinned alike. */
struct marker_group {
    size_t kept;
    unsigned halvings;
};

struct loader {
    struct model *model;
    struct model_options options;
    struct store_span window; /* on the log's clock */
    bool figures_only;
    uint64_t events;
    uint32_t not_sampled_stack, lost_stack;

    VEC(struct strand *) strands;
    VEC(struct family *) families;
    VEC(struct series) series;
    VEC(struct marker_group) groups;
    struct map strand_of, family_of, series_of, group_of, noted, warned;
    size_t slice_count;
    VEC(uint8_t) text_uses; /* by string */
    size_t texts_at_sweep;
};

/* A span, clipped to the window and counted from the recording's start. */
struct clipped {
    uint64_t start_ns, duration_ns;
    bool outside;
};

struct clipped loader_clip(const struct loader *loader, const struct store_event *event);
struct strand *loader_strand(struct loader *loader, const struct store_event *event);
struct family *loader_family(struct loader *loader, uint32_t pid);

void lives_add(struct loader *loader, const struct store_event *event);
/* Moves the strands into the model's processes. */
void lives_finish(struct loader *loader);
/* Of a family whose processes are made: the last to begin before that time, else the first. */
struct model_process *lives_process_at(struct family *family, uint64_t time_ns);

void slices_add(struct loader *loader, const struct store_event *event);
void slices_finish(struct loader *loader);

void markers_add(struct loader *loader, const struct store_event *event);
void markers_finish(struct loader *loader);
/* Frees what one marker owns. */
void markers_release(struct model_marker *marker);
void markers_free(struct model_thread *thread);
/* Takes the marker, unless it is thinned away. */
void thinning_offer(struct loader *loader, struct strand *strand, struct model_marker marker);

/* Notes how an event uses its texts, and blanks any that has been forgotten. */
void messages_note(struct loader *loader, struct store_event *event);
/* Now and then, forgets the messages of zones that were thinned away. */
void messages_sweep(struct loader *loader);

/* A zone that is `recursive` counts, but its time is in the outer one of its name already. */
void totals_add(struct strand *strand, const struct model_marker *marker, bool recursive);
/* Sums those of the strands that are not skipped. */
void totals_finish(struct loader *loader);
void totals_free(struct totals *totals);

void tracks_add(struct loader *loader, const struct store_event *event);
/* Moves the series into the families' processes. */
void tracks_finish(struct loader *loader);

/* Pairs a thread's lock waits with its sleeps. */
void waits_match(struct model_thread *thread);

void late_names_apply(struct store_tables *tables, const struct map *names,
                      struct model_process *process);

#endif
