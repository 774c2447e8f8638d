/* profd import: keeps a FILE.profd among the stored recordings. */
#include "daemon/cli/import.h"

#include <errno.h>
#include <limits.h>

#include "daemon/cli/commands.h"
#include "daemon/cli/message.h"
#include "daemon/cli/operand.h"
#include "daemon/store/losses.h"
#include "daemon/store/unpack.h"

static void warn_of_losses(const char *data, const char *id)
{
    char *folder = store_recording_folder_new(data, id);
    struct store_losses losses = {0};
    struct store_meta meta;
    struct error ignored;

    if (store_recording_load(data, id, &meta, &ignored) == 0)
        store_losses_find(folder, &meta, &losses);
    vec_each (loss, &losses)
        cli_say("warning: %s", loss->text);
    vec_free(&losses);
    store_meta_free(&meta);
    free(folder);
}

static int import_file(const char *data, const char *path, char id[WIRE_ID_SIZE],
                       struct error *error)
{
    int status = store_import(data, path, id, error);
    if (status == -ENOEXEC && !operand_has_magic(path))
        operand_explain_file(path, error);
    if (status < 0)
        return status;
    warn_of_losses(data, id);
    cli_say("%s is %s stored as recording %s", path, status ? "already" : "now", id);
    return 0;
}

int import_or_find(const char *data, const char *typed, struct store_meta *meta,
                   struct error *error)
{
    char id[WIRE_ID_SIZE];

    if (operand_is_archive(typed))
        return import_file(data, typed, id, error) ?: store_recording_load(data, id, meta, error);
    int status = store_recording_find(data, typed, meta, error);
    if (status == -ENOENT)
        operand_explain_file(typed, error);
    return status;
}

static int run(const void *settings, char **operands)
{
    (void)settings;
    char *data, id[WIRE_ID_SIZE];
    struct error error;
    int status = CLI_OK;

    if (store_data_folder_new(&data, &error) < 0)
        return cli_fail_with(&error);
    for (char **path = operands; *path; path++)
        if (import_file(data, *path, id, &error) < 0)
            status = cli_fail_with(&error);
        else
            cli_print("%s", id);
    free(data);
    return status;
}

const struct cli_command cli_import_command = {
    .name = "import",
    .summary = "Keep a FILE.profd among the recordings",
    .usage = "FILE...",
    .description =
        "Stores the recording that a FILE.profd holds, so that the list and the page "
        "show it, and prints its ID. To read such a file, there is no need to import it.",
    .examples = "profd import baseline.profd",
    .operands = CLI_FILES,
    .least_operands = 1,
    .most_operands = INT_MAX,
    .run = run,
};
