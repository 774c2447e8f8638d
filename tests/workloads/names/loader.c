/*
 * Runs entry() of ./part.so, which it loads in an awkward way: "memfd" from a copy in memory, and
 * "remapped" with its text then moved to anonymous memory, as loaders of huge pages do.
 * It says "ready" first. A second argument makes it go on until it is ended.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

static void remap(char *address)
{
    size_t size = (size_t)getpagesize();
    char *page = address - (uintptr_t)address % size;
    char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    memcpy(copy, page, size);
    (void)mmap(page, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    memcpy(page, copy, size);
    mprotect(page, size, PROT_READ | PROT_EXEC);
}

int main(int argc, char **argv)
{
    char path[64] = "./part.so";

    if (strcmp(argv[1], "memfd") == 0) {
        int copy = memfd_create("part", 0);
        sendfile(copy, open(path, O_RDONLY), NULL, 1 << 30);
        snprintf(path, sizeof path, "/proc/self/fd/%d", copy);
    }
    void (*entry)(void) = dlsym(dlopen(path, RTLD_NOW), "entry");
    if (strcmp(argv[1], "remapped") == 0)
        remap((char *)entry);
    puts("ready");
    fflush(stdout);
    do
        entry();
    while (argc > 2);
    return 0;
}
