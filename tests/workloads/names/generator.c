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

#include "tests/cpu/cpu.h"

enum {
    CODE_BYTES = 64
};

static const char count_down[] = TEST_COUNTING_CODE;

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
