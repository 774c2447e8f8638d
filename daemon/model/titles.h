/* Tells processes of one name apart by their arguments: "cc1 parser.c". */
#ifndef PROFD_MODEL_TITLES_H
#define PROFD_MODEL_TITLES_H

#include "daemon/model/model.h"

/* Sets each process's title, from its name and its command. */
void titles_assign(struct model *model);

#endif
