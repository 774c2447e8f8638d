/* Turns a linker's name for a function into a programmer's. */
#include "daemon/symbolize/demangle.h"

#include <ctype.h>
#include <setjmp.h>

#include "daemon/base/bytes.h"
#include "daemon/base/text.h"

#define HAVE_DECL_BASENAME 1 /* or libiberty declares one that clashes with glibc's */
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h> /* as on Fedora */
#endif

enum {
    /* The C++ demangler keeps its tables on the stack. These keep them within 3 MiB. */
    MANGLED_BYTES_MAX = 16 << 10,
    TEMPLATE_COPIES_MAX = 32 << 10,
};

struct output {
    char text[DEMANGLE_BYTES_MAX];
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

/* The numbers change from build to build, and every suffix would split one function's time. */
static void drop_clone_suffixes(char *name)
{
    static const char *const numbered[] = {".constprop.", ".isra.",        ".part.",
                                           ".lto_priv.",  ".llvm.",        ".__uniq.",
                                           ".cold.",      ".specialized.", ".__part."};
    static const char *const plain[] = {".cold", ".localalias"};

    for (size_t i = 0; i < COUNT_OF(numbered); i++) {
        char *suffix = strstr(name, numbered[i]);
        if (suffix && suffix != name && isdigit((unsigned char)suffix[strlen(numbered[i])]))
            *suffix = 0;
    }
    for (size_t i = 0; i < COUNT_OF(plain); i++) {
        char *suffix = strrchr(name, '.');
        if (suffix && suffix != name && !strcmp(suffix, plain[i]))
            *suffix = 0;
    }
}

/* Writes a code point below U+110000 as UTF-8, and gives its length. */
static size_t put_utf8(char *to, unsigned long point)
{
    size_t length = point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
    for (size_t i = length; --i; point >>= 6)
        to[i] = (char)(0x80 | (point & 0x3f));
    *to = (char)(length == 1 ? point : 0xf00u >> length | point);
    return length;
}

/* Reads one of the escapes of Rust's older names. Gives its length, or 0 if there is none. */
static size_t read_rust_escape(const char *at, unsigned long *point)
{
    static const char *const named[] = {"$SP$@", "$BP$*", "$RF$&", "$LT$<",
                                        "$GT$>", "$LP$(", "$RP$)", "$C$,"};
    size_t digits = strncmp(at, "$u", 2) ? 0 : strspn(at + 2, "0123456789abcdef");

    if (digits && at[2 + digits] == '$') {
        *point = strtoul(at + 2, NULL, 16);
        return *point >= ' ' && *point < 0x110000 ? digits + 3 : 0;
    }
    for (size_t i = 0; *at == '$' && i < COUNT_OF(named); i++) {
        size_t length = strlen(named[i]) - 1;
        if (!strncmp(at, named[i], length)) {
            *point = (unsigned char)named[i][length];
            return length;
        }
    }
    return 0;
}

/* libiberty leaves the rest of an identifier as it is from its first letter outside ASCII. */
static void unescape_rust(struct output *output)
{
    char *text = memory_copy(output->text, output->size), *at = strstr(text, "$u");

    if (at)
        output->size = (size_t)(at - text);
    while (at && *at) {
        unsigned long point;
        size_t length = read_rust_escape(at, &point);
        if (length) {
            output->size += put_utf8(output->text + output->size, point);
        } else {
            length = strncmp(at, "..", 2) ? 1 : 2;
            memcpy(output->text + output->size, length == 2 ? "::" : at, length);
            output->size += length;
        }
        at += length;
    }
    free(text);
}

/* It makes room for a copy of each template for each reference to a template's parameter. */
static bool fits_the_stack(const char *name)
{
    size_t templates = 0, references = 0;
    for (const char *at = name; *at; at++) {
        templates += *at == 'I';
        references += (*at == 'R' || *at == 'O') && (at[1] == 'T' || at[1] == 'S');
    }
    return strlen(name) < MANGLED_BYTES_MAX && templates * references <= TEMPLATE_COPIES_MAX;
}

/* For a name that is too large: the identifiers that it starts with, as in app::run<...>. */
static bool demangle_outline(const char *name, struct output *output)
{
    const char *at = name + 2 + strspn(name + 2, "NKL");

    if (!strncmp(at, "St", 2)) {
        append("std", 3, output);
        at += 2;
    }
    for (char *word; isdigit((unsigned char)*at);) {
        size_t length = strtoul(at, &word, 10);
        length = strnlen(word, length);
        append("::", output->size ? 2 : 0, output);
        append(word, length, output);
        at = word + length;
    }
    if (!output->size)
        return false;
    append(*at == 'I' ? "<...>" : "(...)", 5, output);
    return true;
}

/* Rust goes first, since its older names are valid C++ too. */
static bool demangle_into(const char *name, struct output *output)
{
    enum {
        OPTIONS = DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP | DMGL_NO_RECURSE_LIMIT
    };

    if (setjmp(output->full))
        return true;
    if (rust_demangle_callback(name, 0, append, output)) {
        unescape_rust(output);
        return true;
    }
    output->size = 0;
    if (strncmp(name, "_Z", 2) != 0)
        return false;
    return fits_the_stack(name) ? cplus_demangle_v3_callback(name, OPTIONS, append, output)
                                : demangle_outline(name, output);
}

char *demangle_new(const char *symbol)
{
    char *name = memory_copy(symbol, strlen(symbol));
    struct output output;

    output.size = 0;
    drop_clone_suffixes(name);
    char *text = demangle_into(name, &output) ? text_utf8_new(output.text, output.size)
                                              : text_utf8_new(name, DEMANGLE_BYTES_MAX);
    free(name);
    return text;
}
