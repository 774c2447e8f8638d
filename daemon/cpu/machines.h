/* The processors whose binaries profd can name and list, whichever it runs on itself. */
#ifndef PROFD_CPU_MACHINES_H
#define PROFD_CPU_MACHINES_H

#include <stddef.h>

struct machine_kind {
    unsigned elf_machine;
    int capstone_architecture, capstone_mode; /* 0 in a build without capstone */
    size_t instruction_min;
};

/* NULL for any other. */
const struct machine_kind *machines_find(unsigned elf_machine);

#endif
