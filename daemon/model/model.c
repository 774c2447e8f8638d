/* Words for what a model holds, and freeing it. */
#include "daemon/model/model.h"

#include "daemon/base/signals.h"

#include <string.h>

const char *model_state_name(enum wire_state state)
{
    static const char *const names[WIRE_STATE_COUNT] = {"User", "Kernel", "Preempted", "Lock",
                                                        "Idle"};
    return names[state];
}

char *model_ending_new(const struct model_process *process)
{
    const char *signal = signals_name((int)process->code);

    switch (process->ending) {
    case WIRE_ENDING_NONE:
        return NULL;
    case WIRE_ENDING_EXITED:
        return memory_printf("exited with status %u", process->code);
    case WIRE_ENDING_SIGNALED:
        return signal ? memory_printf("was killed by %s (signal %u)", signal, process->code)
                      : memory_printf("was killed by signal %u", process->code);
    case WIRE_ENDING_VANISHED:
        return memory_printf("fell silent: it crashed, was killed or ran another program");
    default:
        return memory_printf("ended");
    }
}

bool model_has_heap(const struct model *model)
{
    vec_each (process, &model->processes)
        if (process->heap.interval)
            return true;
    return false;
}

void model_markers_free(struct model_markers *markers)
{
    vec_each (marker, markers)
        free(marker->more_values);
    vec_free(markers);
}

static void free_processes(struct model_processes *processes)
{
    vec_each (process, processes) {
        vec_each (thread, &process->threads) {
            vec_free(&thread->slices);
            if (process->whole)
                vec_free(&thread->markers);
            model_markers_free(&thread->markers);
            for (size_t i = 0; !process->whole && i < thread->heap.count; i++)
                vec_free(&thread->heap.items[i].steps);
            vec_free(&thread->heap);
        }
        vec_free(&process->threads);
        if (process->whole)
            continue;
        vec_each (track, &process->tracks)
            vec_free(&track->points);
        vec_free(&process->tracks);
    }
    vec_free(processes);
}

void model_free(struct model *model)
{
    if (!model)
        return;
    free_processes(&model->processes);
    free_processes(&model->unfiltered);
    free(model->folder);
    vec_free(&model->zones);
    vec_free(&model->locks);
    vec_free(&model->causes);
    vec_free(&model->notes);
    vec_free(&model->speeds);
    store_tables_free(&model->tables);
    store_meta_free(&model->meta);
    free(model);
}
