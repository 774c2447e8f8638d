/* Runs until it is ended, in deep stacks that hardly ever repeat, as a compiler does. */
#include <stdlib.h>

#define KEPT __attribute__((noipa))

enum {
    DEPTH = 1500,
    RANDOM_TURNS = 24,
};

static volatile unsigned long work;

KEPT static void spin(int rounds)
{
    for (int i = 0; i < rounds; i++)
        work++;
}

KEPT static void light(void)
{
    spin(30000);
    work++;
}

KEPT static void heavy(void)
{
    spin(90000);
    work++;
}

static void (*const turns[2])(int);

static inline __attribute__((always_inline)) void go_on(int depth)
{
    if (depth)
        turns[depth < RANDOM_TURNS && random() % 2](depth - 1);
    else if (random() % 2)
        light();
    else
        heavy();
    work++;
}

KEPT static void turn_left(int depth)
{
    go_on(depth);
}

KEPT static void turn_right(int depth)
{
    go_on(depth);
}

static void (*const turns[2])(int) = {turn_left, turn_right};

int main(void)
{
    for (;;)
        go_on(DEPTH);
}
