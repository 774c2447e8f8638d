/* Makes each of Julia's garbage collections a zone. julia_gc.jl registers these two functions. */
#include <profd.h>

/* The kind is what was asked for: 0 automatic, 1 full, 2 incremental. */
void before_gc(int kind)
{
    /* Julia collects on several threads, so count the whole process. */
    PROFD_ZONE_BEGIN_WITH(true, "GC", "Julia", PROFD_COUNT_ALL | PROFD_COUNT_PROCESS);
    PROFD_ZONE_MESSAGE("%s", kind == 0 ? "automatic" : kind == 1 ? "full" : "incremental");
    PROFD_ZONE_COLOR(kind == 1 ? 0xff0000 : 0xff9400);
}

void after_gc(int kind)
{
    (void)kind;
    PROFD_ZONE_END();
}
