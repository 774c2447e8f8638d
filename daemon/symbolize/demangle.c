/* Turns a linker's name for a function into a programmer's. */
#include "daemon/symbolize/demangle.h"

#include <setjmp.h>

#include "daemon/base/bytes.h"
#include "daemon/base/text.h"

#define HAVE_DECL_BASENAME 1 /* or libiberty declares one that clashes with glibc's */
#include <libiberty/demangle.h>

enum {
    NAME_BYTES_MAX = 4096,
};

struct output {
    char text[NAME_BYTES_MAX];
    size_t size;
    jmp_buf full;
};

/* A short name can expand without bound. The demanglers that call back hold nothing to free. */
static void append(const char *text, size_t size, void *context)
{
    struct output *output = context;
    size_t room = sizeof output->text - output->size;

    memcpy(output->text + output->size, text, size < room ? size : room);
    output->size += size < room ? size : room;
    if (size >= room)
        longjmp(output->full, 1);
}

/* The numbers change from build to build, and would split one function's time. */
static void drop_clone_suffixes(char *name)
{
    static const char *const kinds[] = {".constprop.", ".isra.", ".part.", ".lto_priv.", ".llvm."};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        char *suffix = strstr(name, kinds[i]);
        if (suffix && suffix != name && strspn(suffix + strlen(kinds[i]), "0123456789"))
            *suffix = 0;
    }
}

/* Rust goes first, since its older names are valid C++ too. */
static bool demangle_into(const char *name, struct output *output)
{
    if (setjmp(output->full))
        return true;
    if (rust_demangle_callback(name, 0, append, output))
        return true;
    output->size = 0;
    return !strncmp(name, "_Z", 2) &&
           cplus_demangle_v3_callback(name, DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP, append,
                                      output);
}

char *demangle_new(const char *symbol)
{
    char *name = memory_copy(symbol, strlen(symbol));
    struct output output;

    output.size = 0;
    drop_clone_suffixes(name);
    char *text = demangle_into(name, &output) ? text_utf8_new(output.text, output.size)
                                              : text_utf8_new(name, NAME_BYTES_MAX);
    free(name);
    return text;
}
