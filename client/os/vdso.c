/* Finds the clock in the vDSO. dlopen allocates, and musl's does not know the name. */
#include "client/os/vdso.h"

#include <link.h>
#include <string.h>
#include <sys/auxv.h>

#include "client/cpu/cpu.h"
#include "client/os/clock.h"

static int (*read_clock)(clockid_t clock, struct timespec *time);

bool os_vdso_find_clock(void)
{
    const char *image = (const char *)getauxval(AT_SYSINFO_EHDR);
    const ElfW(Ehdr) *header = (const void *)image;

    if (read_clock || !image)
        return read_clock;
    /* The whole file is mapped, as it was linked: at address 0, and with its section headers. */
    const ElfW(Shdr) *sections = (const void *)(image + header->e_shoff);
    for (const ElfW(Shdr) *table = sections; table < sections + header->e_shnum; table++) {
        const ElfW(Sym) *symbols = (const void *)(image + table->sh_offset);
        const char *names = image + sections[table->sh_link].sh_offset;

        for (size_t i = 0; table->sh_type == SHT_DYNSYM && i < table->sh_size / sizeof *symbols;
             i++)
            if (strcmp(names + symbols[i].st_name, CPU_VDSO_CLOCK) == 0)
                read_clock = (__typeof__(read_clock))(image + symbols[i].st_value);
    }
    return read_clock;
}

/* The vDSO has none of the marks by which clang checks the type of a function that it calls. */
__attribute__((no_sanitize("undefined"))) uint64_t os_vdso_coarse_ns(void)
{
    struct timespec now = {0};

    read_clock(CLOCK_MONOTONIC_COARSE, &now);
    return os_timespec_ns(now);
}
