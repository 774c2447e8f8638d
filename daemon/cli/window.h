/* The options that choose a part of a recording: a window of time, and a filter. */
#ifndef PROFD_CLI_WINDOW_H
#define PROFD_CLI_WINDOW_H

#include "daemon/cli/command.h"
#include "daemon/model/model.h"

struct cli_window {
    const char *from, *to, *focus;
    uint64_t last_ns;
    struct cli_list threads, pids;
    bool no_inline;
};

extern const struct cli_option cli_window_options[], cli_filter_options[];
#define CLI_FILTER_GROUP(type, field)                                                              \
    {                                                                                              \
        "Filters", cli_filter_options, offsetof(type, field)                                       \
    }
#define CLI_WINDOW_GROUPS(type, field)                                                             \
    {"Time window", cli_window_options, offsetof(type, field)}, CLI_FILTER_GROUP(type, field)

/*
 * Times of day need the recording; with a NULL meta it only checks the options. Returns an exit
 * status, after a message if it is not CLI_OK.
 */
int cli_window_read(const struct cli_window *asked, const struct store_meta *meta,
                    struct model_window *window);

#endif
