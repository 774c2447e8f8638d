/* profd list: the recordings, newest first. */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "daemon/base/clock.h"
#include "daemon/base/units.h"
#include "daemon/cli/commands.h"
#include "daemon/cli/daemon_handle.h"
#include "daemon/cli/message.h"
#include "daemon/cli/reading.h"
#include "daemon/serve/listing.h"

#define ROW "%-*s  %-16s  %9s  %10s  %6s  %9s  %-6s  %s"

enum {
    TRIGGERS_SHOWN = 5,
    VERIFIED_BYTES = 16 << 20,
};

static const struct cli_option options[] = {
    {"json", 0, CLI_FLAG, 0, .help = "Print a JSON array, with every trigger and the links"},
    {0},
};

static const char *text_of(json_t *entry, const char *key)
{
    return json_string_value(json_object_get(entry, key));
}

static double number_of(json_t *entry, const char *key)
{
    return json_number_value(json_object_get(entry, key));
}

static struct units_text count_text(json_t *entry, const char *key)
{
    struct units_text count;
    snprintf(count.text, sizeof count.text, "%.0f", number_of(entry, key));
    return count;
}

static struct units_text date_text(double ms, const char *format)
{
    struct units_text date = {""};
    time_t seconds = (time_t)(ms / 1000);
    struct tm parts;
    if (localtime_r(&seconds, &parts))
        strftime(date.text, sizeof date.text, format, &parts);
    return date;
}

static const char *state_of(json_t *entry)
{
    static const char *const states[][2] = {
        {"trouble", "paused"}, {"live", "live"}, {"pinned", "pinned"}, {"keep", "kept"}};
    for (size_t i = 0; i < COUNT_OF(states); i++) {
        json_t *value = json_object_get(entry, states[i][0]);
        if (value && !json_is_false(value))
            return states[i][1];
    }
    return "ended";
}

static void print_triggers(json_t *entry)
{
    json_t *triggers = json_object_get(entry, "triggers");
    size_t count = json_array_size(triggers);
    size_t first = count > TRIGGERS_SHOWN ? count - TRIGGERS_SHOWN : 0;

    if (first)
        cli_print("  %zu earlier triggers: see --json", first);
    for (size_t i = first; i < count; i++) {
        json_t *trigger = json_array_get(triggers, i);
        double wall_ms = number_of(entry, "started_ms") + number_of(trigger, "time_ms");
        cli_print("  trigger at %s: %s (--from %.3fs --to %.3fs)", date_text(wall_ms, "%F %T").text,
                  text_of(trigger, "reason"), number_of(trigger, "from_ms") / 1000,
                  number_of(trigger, "to_ms") / 1000);
    }
}

static void print_table(json_t *entries)
{
    int width = 2;
    json_t *entry;
    size_t i;

    json_array_foreach (entries, i, entry)
        if ((int)strlen(text_of(entry, "id")) > width)
            width = (int)strlen(text_of(entry, "id"));
    cli_print(ROW, width, "ID", "STARTED", "LENGTH", "SAMPLES", "LOST", "SIZE", "STATE", "NAME");
    json_array_foreach (entries, i, entry) {
        cli_print(ROW " (pid %s)", width, text_of(entry, "id"),
                  date_text(number_of(entry, "started_ms"), "%F %R").text,
                  units_duration_text((uint64_t)number_of(entry, "duration_ms") * CLOCK_MS).text,
                  count_text(entry, "samples").text, count_text(entry, "lost").text,
                  units_size_text((uint64_t)number_of(entry, "bytes")).text, state_of(entry),
                  text_of(entry, "name"), count_text(entry, "pid").text);
        if (text_of(entry, "trouble"))
            cli_print("  %s", text_of(entry, "trouble"));
        json_t *losses = json_object_get(entry, "losses");
        for (size_t k = 0; k < json_array_size(losses); k++)
            cli_print("  warning: %s", json_string_value(json_array_get(losses, k)));
        print_triggers(entry);
    }
}

static void print_size(const char *data)
{
    char *binaries = store_binaries_folder_new(data);

    cli_print("%s", "");
    cli_print("In all: %s in %s, of which %s are kept binaries.",
              units_size_text(store_folder_bytes(data)).text, data,
              units_size_text(store_folder_bytes(binaries)).text);
    free(binaries);
}

static bool is_same_folder(const char *one, const char *other)
{
    struct stat a, b;
    /* Where neither is there, there is nothing to miss. */
    if (stat(other, &b) < 0)
        return errno == ENOENT && stat(one, &a) < 0;
    return stat(one, &a) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

/* The list itself needs no daemon, so whatever is wrong with one only costs the links. */
static struct daemon_handle *add_daemon(struct listing *listing)
{
    struct error error;
    struct daemon_handle *daemon;

    int status = daemon_open(DAEMON_EXISTING, &daemon, &error);
    if (status < 0 && status != -ENOENT)
        cli_say("%s", error.text);
    if (status < 0)
        return NULL;
    daemon_settle();
    if (is_same_folder(listing->data, daemon_data_folder(daemon))) {
        listing->page = daemon_page_url(daemon);
        listing->viewer = daemon_viewer(daemon);
        listing->troubles = daemon_troubles_new(daemon);
    } else {
        cli_say(
            "the running daemon stores in %s; set PROFD_DATA_DIR to that to list its recordings",
            daemon_data_folder(daemon));
    }
    return daemon;
}

static int run(const void *as_json, char **operands)
{
    (void)operands;
    struct error error;
    json_t *entries = NULL;
    char *data;

    if (store_data_folder_new(&data, &error) < 0)
        return cli_fail_with(&error);
    struct listing listing = {.data = data, .verify_bytes = VERIFIED_BYTES};
    struct daemon_handle *daemon = add_daemon(&listing);
    int status = listing_load(&listing, &entries, &error) < 0 ? cli_fail_with(&error) : CLI_OK;
    if (entries && *(const bool *)as_json) {
        cli_print_json(entries);
    } else if (json_array_size(entries)) {
        print_table(entries);
        print_size(data);
    } else if (entries) {
        cli_say("there are no recordings yet; make one with 'profd record -- CMD'");
    }
    json_decref(entries);
    json_decref(listing.troubles);
    daemon_close(daemon);
    free(data);
    return status;
}

const struct cli_command cli_list_command = {
    .name = "list",
    .alias = "ls",
    .summary = "List the recordings, newest first",
    .usage = "[--json]",
    .description =
        "Lists the stored recordings, newest first, with their triggers, and the size of the data "
        "folder. It needs no "
        "daemon.\nA recording is live, paused (the disk refuses it), pinned, kept (made "
        "by 'record' or 'attach') or ended. Retention leaves pinned and kept ones alone.",
    .groups = {{"Options", options, 0}},
    .settings_size = sizeof(bool),
    .run = run,
};
