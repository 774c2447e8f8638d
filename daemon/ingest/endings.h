/* Asks the kernel how a process ended that is not the daemon's child. */
#ifndef PROFD_INGEST_ENDINGS_H
#define PROFD_INGEST_ENDINGS_H

#include <stdbool.h>
#include <stdint.h>

#include "schema/wire.h"

struct ingest_ending {
    enum wire_ending how;
    uint16_t code;
    int pidfd; /* -1 if the process is not watched */
    int pid;
};

/* The pid is as the daemon knows it. */
void ingest_ending_watch(struct ingest_ending *ending, int pid);
void ingest_ending_close(struct ingest_ending *ending);

/* Fills in how it ended, if the kernel still knows. False if it lives on. */
bool ingest_ending_look_up(struct ingest_ending *ending);

#endif
