/* Tells processes of one name apart by their arguments. */
#include "daemon/model/titles.h"

#include <string.h>

#include "daemon/base/memory.h"
#include "daemon/base/text.h"
#include "daemon/model/tally.h"

enum {
    WORD_SHOWN_BYTES = 48
};

struct census {
    struct intern words;
    struct tally users;   /* by name and word: how many processes have it. Word 0 is in all */
    struct map last_user; /* by the same: a word that is repeated counts once */
};

static uint64_t key_of(struct census *census, const struct model_process *process, const char *word)
{
    return (uint64_t)process->name << 32 | intern_add(&census->words, word);
}

static uint64_t users_of(struct census *census, const struct model_process *process,
                         const char *word)
{
    return tally_add(&census->users, key_of(census, process, word), 0)->sum;
}

/* A copy of its command without the program, for strtok_r to take apart. */
static char *arguments_new(const struct model *model, const struct model_process *process)
{
    const char *command = model_text(model, process->command);
    return memory_printf("%s", command + strcspn(command, " "));
}

static void count_words(struct census *census, const struct model *model,
                        const struct model_process *process)
{
    char *arguments = arguments_new(model, process), *rest = arguments;
    uint64_t number = (uint64_t)(process - model->processes.items) + 1;

    tally_add(&census->users, key_of(census, process, ""), 1);
    for (char *word; (word = strtok_r(rest, " \n", &rest));) {
        uint64_t key = key_of(census, process, word);
        tally_add(&census->users, key, map_get(&census->last_user, key) != number);
        map_put(&census->last_user, key, number);
    }
    free(arguments);
}

/* Less is better. An option or a temporary file says less than any other word as rare as it. */
static uint64_t cost_of(const char *word, uint64_t users)
{
    return 2 * users + (*word == '-' || strncmp(word, "/tmp/", 5) == 0);
}

/* Its name, and the first of the arguments that the fewest of its namesakes have. */
static uint32_t title_of(struct census *census, struct model *model,
                         const struct model_process *process)
{
    char *arguments = arguments_new(model, process), *rest = arguments;
    uint64_t least = cost_of("", users_of(census, process, ""));
    const char *best = NULL;
    uint32_t title = process->name;

    for (char *word; (word = strtok_r(rest, " \n", &rest));) {
        uint64_t cost = cost_of(word, users_of(census, process, word));
        if (cost < least) {
            least = cost;
            best = word;
        }
    }
    if (best) {
        const char *slash = strrchr(best, '/'), *shown = slash && slash[1] ? slash + 1 : best;
        char *text = memory_printf("%s %.*s", model_text(model, process->name),
                                   (int)text_length_within(shown, WORD_SHOWN_BYTES), shown);
        title = intern_add(&model->tables.strings, text);
        free(text);
    }
    free(arguments);
    return title;
}

void titles_assign(struct model *model)
{
    struct census census = {0};

    intern_add(&census.words, "");
    vec_each (process, &model->processes)
        count_words(&census, model, process);
    vec_each (process, &model->processes)
        process->title = title_of(&census, model, process);
    intern_free(&census.words);
    tally_free(&census.users);
    map_free(&census.last_user);
}
