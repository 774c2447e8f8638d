/* What the commands that read stored recordings share. None of it needs a daemon. */
#ifndef PROFD_CLI_READING_H
#define PROFD_CLI_READING_H

#include "daemon/cli/options.h"
#include "daemon/cli/window.h"
#include "daemon/report/report.h"
#include "daemon/store/unpack.h"

struct cli_reading {
    char *data;
    struct binary_cache *cache;
    struct symbolizer *symbolizer;
    const struct cli_window *window;
    struct model_progress progress; /* on a terminal, once the job has taken a while */
    uint64_t next_progress_ns;
    bool may_be_empty;         /* as in model_options */
    const struct metric *tree; /* if not NULL, a report has the call tree by it */
};

/* Fills in a zeroed one, for a data folder that is known. */
void cli_reading_open(struct cli_reading *reading, const char *data,
                      const struct symbolize_options *options);

/* These return an exit status, after a message if it is not CLI_OK. End it whatever they return. */
int cli_reading_begin(struct cli_reading *reading, const struct cli_window *window,
                      const struct cli_symbols *symbols);

/* A stored recording, or a file that is unpacked for as long as it is read. */
struct cli_recording {
    const char *data;
    char id[WIRE_ID_SIZE];
    struct model_window window;
    struct store_unpacked unpacked;
};

/* What a person typed; NULL is the newest. Close it whatever it returns. */
int cli_recording_open(const struct cli_reading *reading, const char *typed,
                       struct cli_recording *recording);
void cli_recording_close(struct cli_recording *recording);

int cli_reading_report(struct cli_reading *reading, const char *typed, size_t top, json_t **report);

/* From now on Ctrl-C makes the progress callback return -ECANCELED, so that a job can clean up. */
void cli_reading_catch_interrupts(void);

/* If a signal was caught, the process now dies of it, as a shell expects. */
void cli_reading_end(struct cli_reading *reading);

/* On stdout, indented, with nothing in it that could drive a terminal. */
void cli_print_json(json_t *json);

#endif
