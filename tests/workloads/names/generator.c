/*
 * Runs generated code that its perf map names. With "fork" a child runs it. With "rewrite" or
 * "replace" it first gives the map other content, in the same file or in a new one. With "flood" it
 * names the code only as it exits, after a million other lines.
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    CODE_BYTES = 64
};

/* It keeps a frame record, and counts its argument down. */
#ifdef __aarch64__
static const unsigned count_down[] = {0xa9bf7bfd, 0x910003fd, 0xf1000400,
                                      0x54ffffe1, 0xa8c17bfd, 0xd65f03c0};
#else
static const char count_down[] = "\x55\x48\x89\xe5\x48\xff\xcf\x75\xfb\x5d\xc3";
#endif

static void write_map(const char *path, const char *code, const char *name)
{
    FILE *map = fopen(path, "w");
    fprintf(map, "%lx %x %s\n", (unsigned long)code, CODE_BYTES, name);
    fclose(map);
}

__attribute__((noinline)) static void run(char *code, clock_t length)
{
    memcpy(code, count_down, sizeof count_down);
    __builtin___clear_cache(code, code + CODE_BYTES);
    for (clock_t start = clock(); clock() - start < length;)
        ((void (*)(long))code)(1000000);
}

int main(int argc, char **argv)
{
    char *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char path[64];

    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    if (argc > 1 && strcmp(argv[1], "flood") == 0) {
        run(code, CLOCKS_PER_SEC / 2);
        FILE *map = fopen(path, "w");
        for (int i = 0; i < 1000000; i++)
            fprintf(map, "%x 10 unused_%d\n", 16 * i, i);
        fprintf(map, "%lx %x generated_2\n", (unsigned long)code, CODE_BYTES);
        return fclose(map);
    }
    write_map(path, code, "generated_1");
    run(code, CLOCKS_PER_SEC / 5);
    if (argc > 1 && strcmp(argv[1], "fork") == 0) {
        if (fork() == 0) {
            run(code, CLOCKS_PER_SEC / 5);
            _exit(0);
        }
        wait(NULL);
    } else {
        if (argc > 1 && strcmp(argv[1], "replace") == 0)
            unlink(path);
        write_map(path, code + CODE_BYTES, "generated_2");
        run(code + CODE_BYTES, CLOCKS_PER_SEC / 5);
    }
    return unlink(path);
}
