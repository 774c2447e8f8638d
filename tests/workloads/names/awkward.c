/* "vfork" waits for a child that borrows its stack. "unwritten" works below a large, untouched
 * array. */
#include <string.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))

static volatile long work;

KEPT static void spawner(void)
{
    if (vfork() == 0) {
        usleep(300000);
        _exit(0);
    }
    work++;
}

KEPT static void spin(const char *array)
{
    for (int i = 0; array && i < 1000000; i++)
        work++;
}

KEPT static void roomy(void)
{
    char array[24 << 10];

    array[0] = 0;
    spin(array);
    work++;
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "vfork") == 0)
        spawner();
    else
        while (clock() < CLOCKS_PER_SEC)
            roomy();
    return 0;
}
