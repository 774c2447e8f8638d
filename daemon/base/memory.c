/* Allocation that ends the daemon when it fails. */
#include "daemon/base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *checked(void *block)
{
    if (block)
        return block;
    fputs("profd: out of memory; raise the limit, or ask for less with --last\n", stderr);
    _exit(1);
}

void *memory_new(size_t size)
{
    return checked(calloc(1, size ? size : 1));
}

void *memory_resize(void *block, size_t count, size_t item_size)
{
    return checked(reallocarray(block, count ? count : 1, item_size));
}

void *memory_copy(const void *bytes, size_t size)
{
    char *copy = checked(malloc(size + 1));
    if (size)
        memcpy(copy, bytes, size);
    copy[size] = 0;
    return copy;
}

char *memory_printf(const char *format, ...)
{
    va_list arguments;
    char *text;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return checked(length < 0 ? NULL : text);
}
