/* What the commands that read stored recordings share. None of it needs a daemon. */
#ifndef PROFD_CLI_READING_H
#define PROFD_CLI_READING_H

#include "daemon/cli/options.h"
#include "daemon/model/model.h"

struct cli_reading {
    char *data;
    struct binary_cache *cache;
    struct symbolizer *symbolizer;
    struct model_window window;
    struct model_progress progress; /* on a terminal, once the job has taken a while */
    uint64_t next_progress_ns;
};

/* Fills in a zeroed one, for a data folder that is known. */
void cli_reading_open(struct cli_reading *reading, const char *data,
                      const struct symbolize_options *options);

/* These return an exit status, after a message if it is not CLI_OK. End it whatever they return. */
int cli_reading_begin(struct cli_reading *reading, const struct cli_window *window,
                      const struct cli_symbols *symbols);
/* The whole ID of what a person typed; NULL is the newest. */
int cli_reading_find(const struct cli_reading *reading, const char *typed, char id[WIRE_ID_SIZE]);
int cli_reading_report(struct cli_reading *reading, const char *typed, size_t top, json_t **report);

/* From now on Ctrl-C makes the progress callback return -ECANCELED, so that a job can clean up. */
void cli_reading_catch_interrupts(void);

/* If a signal was caught, the process now dies of it, as a shell expects. */
void cli_reading_end(struct cli_reading *reading);

/* On stdout, indented, with nothing in it that could drive a terminal. */
void cli_print_json(json_t *json);

#endif
