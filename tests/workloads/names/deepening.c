/* Spins near the root of its stack, and then under a frame of 10 KiB. */
#include <time.h>

__attribute__((noinline)) static void spin(clock_t until)
{
    while (clock() < until)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

__attribute__((noinline)) static int deep(void)
{
    volatile char room[10 << 10];

    room[0] = 0;
    spin(CLOCKS_PER_SEC);
    return room[0];
}

int main(void)
{
    spin(CLOCKS_PER_SEC / 4);
    return deep();
}
