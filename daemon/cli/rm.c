/* profd rm: deletes recordings, and the binaries that only they needed. */
#include <errno.h>
#include <limits.h>

#include "daemon/base/clock.h"
#include "daemon/cli/commands.h"
#include "daemon/cli/message.h"
#include "daemon/cli/operand.h"
#include "daemon/store/retention.h"
#include "daemon/store/update.h"

#define ANY_AGE UINT64_MAX

struct settings {
    bool all;
    uint64_t age_ns;
};

static const struct cli_option options[] = {
    {"all", 0, CLI_FLAG, offsetof(struct settings, all),
     .help = "Every recording that is neither live nor pinned"},
    {"older-than", 0, CLI_DURATION, offsetof(struct settings, age_ns), "TIME",
     .help = "Of those, the ones that ended this long ago, as in 7d"},
    {0},
};

struct deletion {
    char *data;
    size_t count;
    int status;
};

static void delete_one(struct deletion *deletion, const char *typed)
{
    char id[WIRE_ID_SIZE];
    struct error error;

    int status = store_delete(deletion->data, typed, id, &error);
    if (status == -ENOENT)
        operand_explain_file(typed, &error);
    if (status < 0) {
        deletion->status = cli_fail_with(&error);
        return;
    }
    cli_say("deleted recording %s", id);
    deletion->count++;
}

static void delete_older(struct deletion *deletion, uint64_t age_ns)
{
    uint64_t now_ns = clock_ns(CLOCK_REALTIME);
    struct store_catalog catalog;
    struct error error;

    if (store_catalog_load(deletion->data, &catalog, &error) < 0)
        deletion->status = cli_fail_with(&error);
    vec_each (meta, &catalog) {
        uint64_t ended_ns = meta->start_wall_ns + (meta->end_ns - meta->start_ns);
        if (age_ns != ANY_AGE && (ended_ns > now_ns || now_ns - ended_ns < age_ns))
            continue;
        if (meta->live || meta->pinned)
            cli_say("left recording %s, which is %s", meta->id, meta->live ? "live" : "pinned");
        else
            delete_one(deletion, meta->id);
    }
    if (!deletion->count && deletion->status == CLI_OK)
        cli_say("there was no recording to delete");
    store_catalog_free(&catalog);
}

static int run(const void *parsed, char **operands)
{
    const struct settings *settings = parsed;
    bool in_bulk = settings->all || settings->age_ns != ANY_AGE;
    struct deletion deletion = {.status = CLI_OK};
    struct error error;

    if (in_bulk && *operands)
        return cli_usage_error("give either IDs, or --all or --older-than");
    if (!in_bulk && !*operands)
        return cli_usage_error("rm needs the ID of a recording, --all or --older-than TIME");
    if (store_data_folder_new(&deletion.data, &error) < 0)
        return cli_fail_with(&error);
    if (in_bulk)
        delete_older(&deletion, settings->age_ns);
    for (char **typed = operands; *typed; typed++)
        delete_one(&deletion, *typed);
    if (deletion.count || settings->all)
        retention_sweep_binaries(deletion.data);
    free(deletion.data);
    return deletion.status;
}

const struct cli_command cli_rm_command = {
    .name = "rm",
    .summary = "Delete recordings",
    .usage = "ID... | --all | --older-than TIME",
    .description = "Deletes recordings that have ended, and the kept binaries that no other needs. "
                   "A pinned one goes only when it is named. ID is a unique prefix, a name that "
                   "only one has, or 'latest'. It needs no daemon.",
    .examples = "profd rm latest\nprofd rm --older-than 7d",
    .groups = {{"Options", options, 0}},
    .operands = CLI_RECORDINGS,
    .most_operands = INT_MAX,
    .settings_size = sizeof(struct settings),
    .defaults = &(const struct settings){.age_ns = ANY_AGE},
    .run = run,
};
