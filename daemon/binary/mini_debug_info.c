/* The symbols that a stripped binary keeps in .gnu_debugdata, which libdwfl unpacks. */
#include "daemon/binary/mini_debug_info.h"

/* Left to itself libdwfl would map the file, which a rebuild may shorten meanwhile. */
static int open_binary(Dwfl_Module *module, void **image, const char *name, Dwarf_Addr base,
                       char **path, Elf **elf)
{
    (void)module, (void)name, (void)base, (void)path;
    *elf = elf_begin(((struct image *)*image)->fd, ELF_C_READ, NULL);
    return -1;
}

static int find_no_debug_file(Dwfl_Module *module, void **image, const char *name, Dwarf_Addr base,
                              const char *path, const char *link, GElf_Word checksum, char **found)
{
    (void)module, (void)image, (void)name, (void)base;
    (void)path, (void)link, (void)checksum, (void)found;
    return -1;
}

void mini_debug_info_open(struct mini_debug_info *info, struct image *image)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = open_binary,
                                             .find_debuginfo = find_no_debug_file};
    void **context;

    *info = (struct mini_debug_info){0};
    if (!image_find_section(image, ".gnu_debugdata") || !(info->session = dwfl_begin(&callbacks)))
        return;
    info->module = dwfl_report_module(info->session, "", image->layout.base, UINT64_MAX);
    if (!dwfl_module_info(info->module, &context, NULL, NULL, NULL, NULL, NULL, NULL))
        return;
    *context = image;
    info->count = dwfl_module_getsymtab(info->module);
}

void mini_debug_info_close(struct mini_debug_info *info)
{
    dwfl_end(info->session);
}

const char *mini_debug_info_next(struct mini_debug_info *info, GElf_Sym *symbol)
{
    GElf_Addr address;
    while (info->next < info->count) {
        const char *name =
            dwfl_module_getsym_info(info->module, info->next++, symbol, &address, NULL, NULL, NULL);
        if (name)
            return name;
    }
    return NULL;
}
