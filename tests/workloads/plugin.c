/* A library that spends its time in a function whose name, PLUGIN_WORK, the build chooses. */
#include "work.h"

__attribute__((noinline)) void PLUGIN_WORK(int ms)
{
    work_spin(ms);
}

void plugin_entry(int ms)
{
    PLUGIN_WORK(ms);
}
