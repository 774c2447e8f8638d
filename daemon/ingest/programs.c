/* Keeps the code of the programs that ended last. */
#include "daemon/ingest/programs.h"

enum {
    PROGRAMS_MAX = 1024
};

static void forget_oldest(struct ingest_programs *programs)
{
    ingest_code_replace(&programs->items[0]->code, NULL);
    free(programs->items[0]);
    memmove(programs->items, programs->items + 1,
            --programs->count * sizeof(struct ingest_program *));
}

void ingest_programs_keep(struct ingest_programs *programs, struct ingest_program program)
{
    if (programs->count == PROGRAMS_MAX)
        forget_oldest(programs);
    ingest_code_name_late(&program.code);
    vec_push(programs, memory_copy(&program, sizeof program));
}

struct ingest_program *ingest_programs_find(const struct ingest_programs *programs, uint32_t pid,
                                            uint64_t time_ns)
{
    for (size_t i = programs->count; i--;)
        if (programs->items[i]->code.pid == pid && programs->items[i]->exec_ns < time_ns)
            return programs->items[i];
    return NULL;
}

void ingest_programs_expire(struct ingest_programs *programs, uint64_t now_ns)
{
    while (programs->count && programs->items[0]->expires_ns < now_ns)
        forget_oldest(programs);
    if (!programs->count)
        vec_free(programs);
}
