/* profd pin: puts a recording out of retention's reach. */
#include "daemon/cli/commands.h"
#include "daemon/cli/import.h"
#include "daemon/cli/message.h"
#include "daemon/store/update.h"

static const struct cli_option options[] = {
    {"remove", 0, CLI_FLAG, 0, .help = "Take the pin away again"},
    {0},
};

static int run(const void *remove, char **operands)
{
    bool pinned = !*(const bool *)remove;
    char *data, id[WIRE_ID_SIZE];
    struct store_meta meta = {0};
    struct error error;

    if (store_data_folder_new(&data, &error) < 0)
        return cli_fail_with(&error);
    int status = import_or_find(data, operands[0], &meta, &error)
                     ?: store_pin(data, meta.id, pinned, id, &error);
    store_meta_free(&meta);
    free(data);
    if (status < 0)
        return cli_fail_with(&error);
    cli_say("%s recording %s", pinned ? "pinned" : "unpinned", id);
    return CLI_OK;
}

const struct cli_command cli_pin_command = {
    .name = "pin",
    .summary = "Keep a recording from retention",
    .usage = "[--remove] [ID]",
    .description = "Pins a whole recording, with all that it still gains, so that only 'profd rm' "
                   "deletes it. It needs no daemon.\n" CLI_ID_HELP,
    .groups = {{"Options", options, 0}},
    .operands = CLI_RECORDINGS,
    .most_operands = 1,
    .settings_size = sizeof(bool),
    .run = run,
};
