/* A filter as a person types it and reads it. */
#include <errno.h>
#include <string.h>

#include "daemon/base/text.h"
#include "daemon/model/filter.h"

static int append(char *list, size_t size, const char *text, struct error *error)
{
    char *trimmed = text_trimmed_new(text);
    size_t used = strlen(list);
    int result = 0;

    if (!*trimmed)
        result = error_set(error, -EINVAL, "the value is empty; give one");
    else if (used + 1 + strlen(trimmed) >= size)
        result = error_set(error, -EINVAL, "that is over %zu bytes; shorten it with a *", size - 2);
    else
        snprintf(list + used, size - used, "%s%s", used ? "," : "", trimmed);
    free(trimmed);
    return result;
}

int filter_add_thread(struct model_filter *filter, const char *text, struct error *error)
{
    return append(filter->threads, sizeof filter->threads, text, error);
}

int filter_add_pid(struct model_filter *filter, const char *text, struct error *error)
{
    if (!strpbrk(text, "123456789") || text[strspn(text, "0123456789, \t\r\n")])
        return error_set(error, -EINVAL, "'%.40s' is not a pid; a report's JSON lists them", text);
    return append(filter->pids, sizeof filter->pids, text, error);
}

int filter_set_focus(struct model_filter *filter, const char *text, struct error *error)
{
    *filter->focus = 0;
    return append(filter->focus, sizeof filter->focus, text, error);
}

char *filter_words_new(const struct model_filter *filter)
{
    char *words = memory_printf("%s%s%s%s%s%s", *filter->threads ? ", thread " : "",
                                filter->threads, *filter->pids ? ", pid " : "", filter->pids,
                                *filter->focus ? ", stacks through " : "", filter->focus);
    char *valid = text_utf8_new(words + (*words ? 2 : 0), strlen(words));

    free(words);
    return valid;
}
