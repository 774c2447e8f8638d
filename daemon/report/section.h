/* One part of a report: its members of the JSON, its text, and what a diff compares of it. */
#ifndef PROFD_REPORT_SECTION_H
#define PROFD_REPORT_SECTION_H

#include <math.h>
#include <stdio.h>

#include "daemon/model/metrics.h"
#include "daemon/model/names.h"
#include "daemon/model/tasks.h"

struct report_input {
    const struct model *model;
    struct names *names;
    size_t top; /* the most entries that a ranking may have */
    const struct task_index *tasks;
};

/* A list in the report, whose entries a diff matches by name. */
struct report_ranking {
    char key[64], title[128];    /* in the diff */
    const char *heading;         /* of its column of names */
    const struct metric *metric; /* if the list lies in this one's ranking; else it holds times */
    const char *owner; /* or in this member of the report, which has the whole under `amount` */
    const char *list;
    const char *amount; /* the member of an entry, without the unit's suffix */
    const char *error;  /* with a metric: likewise, its standard error */
    const char *speed;  /* the whole key of the machine's speed meanwhile, if it may have one */
    bool gates;         /* growth in it can fail `diff --fail-over` */
    const char *(*name_of)(json_t *entry); /* NULL for its `name` */
};

struct report_rankings {
    struct report_ranking *items;
    size_t count, capacity;
};

struct report_section {
    void (*add)(json_t *report, const struct report_input *input);
    /* From the JSON alone, so that the two agree. */
    void (*print)(json_t *report, size_t top, FILE *out);
    void (*list_rankings)(struct report_rankings *rankings); /* may be NULL */
};

extern const struct report_section report_processes, report_threads, report_focus, report_scripts,
    report_functions, report_sleeps, report_locks, report_zones, report_memory, report_heap,
    report_triggers, report_quality, report_deadlocks, report_waits, report_critical_path,
    report_process_tree;

/* A member of a report's object; 0 or "" if it is missing. */
static inline double report_number(json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static inline const char *report_text(json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

/* Null for one that was not measured. */
static inline json_t *report_speed_new(double speed)
{
    return speed > 0 ? json_real(round(speed)) : json_null();
}

/* The key of an amount ends in its unit, as "self_ms" does. */
struct report_key {
    char text[64];
};

static inline struct report_key report_key(const char *stem, const struct metric_unit *unit)
{
    struct report_key key;
    snprintf(key.text, sizeof key.text, "%s_%s", stem, unit->suffix);
    return key;
}

/* How many things a list stands for. Its [other] entry, if it has one, comes last with a count. */
static inline size_t report_count(json_t *list)
{
    size_t size = json_array_size(list);
    double others = report_number(json_array_get(list, size - 1), "count");
    return others > 0 ? size - 1 + (size_t)others : size;
}

#endif
