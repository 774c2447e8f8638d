/* Collects what is said of the recording as a whole: notes, warnings, gaps and triggers. */
#ifndef PROFD_MODEL_NOTES_H
#define PROFD_MODEL_NOTES_H

#include "daemon/model/model.h"
#include "daemon/model/texts.h"

struct notes {
    struct model *model; /* takes the notes, the warnings and the length of the gaps */
    struct window window;
    struct texts *texts;
    struct map noted, warned;    /* by text */
    VEC(struct model_note) gaps; /* once finished: by start, and none touches another */
};

/* A NOTE or a TRIGGER. */
void notes_add(struct notes *notes, const struct store_event *event);

/* Something that the log lacks. The span may be empty. A `warning` is one whatever the window. */
void notes_add_loss(struct notes *notes, struct store_span span, const char *text, bool warning);

void notes_finish(struct notes *notes);

/* Once finished: whether any gap reaches into a span, counted from the recording's start. */
bool notes_have_gap(const struct notes *notes, uint64_t from_ns, uint64_t to_ns);

void notes_free(struct notes *notes);

#endif
