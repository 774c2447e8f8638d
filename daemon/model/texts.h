/*
 * Forgets the texts that nothing uses any more. Each zone may have a name and a message of its own,
 * and millions of them would otherwise stay in the table of strings.
 */
#ifndef PROFD_MODEL_TEXTS_H
#define PROFD_MODEL_TEXTS_H

#include "daemon/store/reader.h"

struct texts {
    struct store_tables *tables;
    VEC(uint8_t) uses; /* by string */
    size_t count_at_sweep;
};

/* Notes an event's texts, and blanks any that is forgotten. They last until a later sweep. */
void texts_see(struct texts *texts, struct store_event *event);
/* Makes one last for good. Returns it. */
uint32_t texts_pin(struct texts *texts, uint32_t text);

/* When a sweep is due, mark each text that is in use and not pinned, and then sweep. */
bool texts_sweep_is_due(const struct texts *texts);
void texts_mark(struct texts *texts, uint32_t text);
void texts_sweep(struct texts *texts);

void texts_free(struct texts *texts);

#endif
