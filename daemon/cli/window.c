/* The options that choose a part of a recording. */
#include "daemon/cli/window.h"

#include <errno.h>
#include <string.h>
#include <time.h>

#include "daemon/base/clock.h"
#include "daemon/base/units.h"
#include "daemon/cli/message.h"
#include "daemon/model/filter.h"

#define FIELD(name) offsetof(struct cli_window, name)

const struct cli_option cli_window_options[] = {
    {"last", 0, CLI_DURATION, FIELD(last_ns), "TIME",
     .help = "Only this much, back from the end, as in 10s", .least = 1},
    {"from", 0, CLI_TEXT, FIELD(from), "TIME",
     .help = "Begin this long after the start, or at 14:03:20"},
    {"to", 0, CLI_TEXT, FIELD(to), "TIME", .help = "End then"},
    {0},
};

const struct cli_option cli_filter_options[] = {
    {"thread", 0, CLI_LIST, FIELD(threads), "GLOB",
     .help = "Only threads of this name or tid (repeatable)"},
    {"pid", 'p', CLI_LIST, FIELD(pids), "PID", .help = "Only this process (repeatable)"},
    {"focus", 0, CLI_TEXT, FIELD(focus), "FUNCTION",
     .help = "Only the stacks through this function"},
    {"no-inline", 0, CLI_FLAG, FIELD(no_inline), .help = "Fold inlined calls into their function"},
    {0},
};

struct clock_time {
    struct tm parts;
    bool has_date, is_utc;
    double fraction;
};

static bool parse_clock_time(const char *text, struct clock_time *time)
{
    *time = (struct clock_time){0};
    const char *at = strptime(text, " %F", &time->parts);

    time->has_date = at;
    at = strptime(at ? at + (*at == 'T') : text, " %H:%M", &time->parts);
    if (at && *at == ':')
        at = strptime(at, ":%S", &time->parts);
    if (at && *at == '.') {
        char *end;
        time->fraction = strtod(at, &end);
        at = end;
    }
    time->is_utc = at && *at == 'Z';
    return at && time->fraction < 1 && !at[time->is_utc + strspn(at + time->is_utc, " \t\r\n")];
}

/* Seconds since the recording's start. A time with no date is taken `days` after that day. */
static double seconds_into(const struct store_meta *meta, struct clock_time time, int days)
{
    time_t start = (time_t)(meta->start_wall_ns / CLOCK_SECOND);
    struct tm day = {0};

    (time.is_utc ? gmtime_r : localtime_r)(&start, &day);
    if (!time.has_date) {
        time.parts.tm_year = day.tm_year;
        time.parts.tm_mon = day.tm_mon;
        time.parts.tm_mday = day.tm_mday + days;
    }
    time.parts.tm_isdst = -1;
    return difftime((time.is_utc ? timegm : mktime)(&time.parts), start) + time.fraction -
           (double)(meta->start_wall_ns % CLOCK_SECOND) / 1e9;
}

static struct units_text date_text(uint64_t wall_ns)
{
    time_t seconds = (time_t)(wall_ns / CLOCK_SECOND);
    struct units_text date = {""};
    struct tm parts;

    if (localtime_r(&seconds, &parts))
        strftime(date.text, sizeof date.text, "%F %T", &parts);
    return date;
}

/* Without a date: the day on which it lies nearest to the recording, and the latest of several. */
static int place_clock_time(const struct store_meta *meta, struct clock_time time, bool is_end,
                            uint64_t *ns, struct error *error)
{
    uint64_t length_ns = meta->end_ns - meta->start_ns;
    double length = (double)length_ns / 1e9, best = 0, least_distance = -1;
    int last_day = (int)(length / 86400) + 1;

    for (int days = MAX(-1, last_day - 3); days <= last_day; days++) {
        double seconds = seconds_into(meta, time, days);
        double distance = MAX(0, MAX(-seconds, seconds - length));
        if (least_distance < 0 || distance <= least_distance) {
            least_distance = distance;
            best = seconds;
        }
    }
    /* Far from it, "1:30" is more likely a duration than a time of day. */
    if ((is_end ? best <= 0 : best >= length) || (!time.has_date && least_distance > 3600))
        return error_set(error, -ERANGE,
                         "that time of day is outside recording %s, which runs from %s to %s; give "
                         "one inside it, or a duration such as 1m30s",
                         meta->id, date_text(meta->start_wall_ns).text,
                         date_text(meta->start_wall_ns + length_ns).text);
    *ns = (uint64_t)(MIN(MAX(best, 0), 1e9) * 1e9);
    return 0;
}

static int read_time(const char *text, const struct store_meta *meta, bool is_end, uint64_t *ns)
{
    const char *option = is_end ? "--to" : "--from";
    struct clock_time time;
    struct error error;

    if (!text)
        return CLI_OK;
    if (!strchr(text, ':')) {
        if (units_parse_duration(text, ns, &error) < 0)
            return cli_usage_error("%s: %s", option, error.text);
        return is_end && !*ns ? cli_usage_error("--to: the window is empty; give a later time")
                              : CLI_OK;
    }
    if (!parse_clock_time(text, &time))
        return cli_usage_error("%s: '%s' is not a time of day; write it like 14:03:20 or "
                               "'2025-03-01 14:03'",
                               option, text);
    if (meta && place_clock_time(meta, time, is_end, ns, &error) < 0)
        return cli_fail("%s: %s", option, error.text);
    return CLI_OK;
}

static int read_filter(const struct cli_window *asked, struct model_filter *filter)
{
    struct error error;

    filter->no_inline = asked->no_inline;
    vec_each (thread, &asked->threads)
        if (filter_add_thread(filter, *thread, &error) < 0)
            return cli_usage_error("--thread: %s", error.text);
    vec_each (pid, &asked->pids)
        if (filter_add_pid(filter, *pid, &error) < 0)
            return cli_usage_error("--pid: %s", error.text);
    if (asked->focus && filter_set_focus(filter, asked->focus, &error) < 0)
        return cli_usage_error("--focus: %s", error.text);
    return CLI_OK;
}

int cli_window_read(const struct cli_window *asked, const struct store_meta *meta,
                    struct model_window *window)
{
    *window = (struct model_window){.last_ns = asked->last_ns};
    int status = read_time(asked->from, meta, false, &window->from_ns)
                     ?: read_time(asked->to, meta, true, &window->to_ns);

    if (status != CLI_OK)
        return status;
    if (window->last_ns &&
        (window->from_ns || asked->to || (asked->from && strchr(asked->from, ':'))))
        return cli_usage_error("--last cannot go with --from or --to; give one or the other");
    if (window->to_ns && window->to_ns <= window->from_ns)
        return cli_usage_error("the window is empty; give a --to that is later than --from");
    return read_filter(asked, &window->filter);
}
