/* Numbers the different things that sleeps waited for, within a bound on memory. */
#ifndef PROFD_MODEL_CAUSES_H
#define PROFD_MODEL_CAUSES_H

#include "daemon/model/model.h"
#include "daemon/model/texts.h"

struct causes {
    struct model *model; /* whose causes these are. The first are one for each bare kind */
    struct texts *texts;
    struct map numbers;
    struct map by_callers; /* what each text of callers says: a kind plus one */
    bool overflowed;
};

void causes_begin(struct causes *causes, struct model *model, struct texts *texts);

/* With an address and no `what`, that becomes the address as text. */
uint32_t causes_number(struct causes *causes, struct model_cause cause);

/* Turns the facts of a SLICE, a HANDOVER or a DEADLOCK into its state and its STORE_SLEEP_CAUSE. */
void causes_classify(struct causes *causes, struct store_event *event);

void causes_free(struct causes *causes);

#endif
