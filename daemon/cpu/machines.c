/* The processors whose binaries profd can name and list. */
#include "daemon/cpu/machines.h"

#include <elf.h>

#ifdef PROFD_HAVE_CAPSTONE
#include <capstone.h>
#define CAPSTONE(architecture, mode) architecture, mode
#else
#define CAPSTONE(architecture, mode) 0, 0
#endif

const struct machine_kind *machines_find(unsigned elf_machine)
{
    static const struct machine_kind kinds[] = {
        {EM_X86_64, CAPSTONE(CS_ARCH_X86, CS_MODE_64), 1},
        {EM_AARCH64, CAPSTONE(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN), 4},
    };

    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (kinds[i].elf_machine == elf_machine)
            return &kinds[i];
    return NULL;
}
