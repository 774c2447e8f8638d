/* profd rm: deletes recordings, and the binaries that only they needed. */
#include <limits.h>

#include "daemon/base/clock.h"
#include "daemon/cli/commands.h"
#include "daemon/cli/message.h"
#include "daemon/store/retention.h"
#include "daemon/store/update.h"

static void sweep_binaries(const char *data)
{
    char *folder = store_binaries_folder_new(data);
    struct binary_cache *cache = binary_cache_new(folder);
    retention_run(
        &(struct retention){.data = data, .cache = cache, .wall_ns = clock_ns(CLOCK_REALTIME)});
    binary_cache_free(cache);
    free(folder);
}

static int run(const void *settings, char **operands)
{
    (void)settings;
    struct error error;
    int status = CLI_OK;
    bool deleted = false;
    char *data, id[WIRE_ID_SIZE];

    if (store_data_folder_new(&data, &error) < 0)
        return cli_fail_with(&error);
    for (char **prefix = operands; *prefix; prefix++) {
        if (store_delete(data, *prefix, id, &error) < 0) {
            status = cli_fail_with(&error);
            continue;
        }
        cli_say("deleted recording %s", id);
        deleted = true;
    }
    if (deleted)
        sweep_binaries(data);
    free(data);
    return status;
}

const struct cli_command cli_rm_command = {
    .name = "rm",
    .summary = "Delete recordings",
    .usage = "ID...",
    .description = "Deletes recordings that have ended, pinned ones too, and the kept binaries "
                   "that no other needs. ID is any unique prefix. It needs no daemon.",
    .operands = CLI_RECORDINGS,
    .least_operands = 1,
    .most_operands = INT_MAX,
    .run = run,
};
