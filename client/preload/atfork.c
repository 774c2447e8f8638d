/*
 * Lets this library load into a child that is built against musl, which would otherwise fail to
 * start: glibc's pthread_atfork is a stub that is linked in, and calls a function that musl lacks.
 */
#include <dlfcn.h>
#include <errno.h>
#include <stddef.h>

typedef void handler(void);

/* Hidden like all our inner names, so it serves this library alone. */
int pthread_atfork(handler *prepare, handler *parent, handler *child)
{
    /* musl's function ignores the last argument. */
    int (*add)(handler *, handler *, handler *, void *) =
        dlsym(RTLD_NEXT, "__register_atfork") ?: dlsym(RTLD_NEXT, "pthread_atfork");
    return add ? add(prepare, parent, child, NULL) : ENOSYS;
}
