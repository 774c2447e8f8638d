/* Evaluates the DWARF expressions that call frame information may hold. */
#ifndef PROFD_UNWIND_EXPRESSION_H
#define PROFD_UNWIND_EXPRESSION_H

#include "daemon/base/encoding.h"
#include "daemon/unwind/cursor.h"

/* Its stack starts with *first, unless that is NULL. */
bool expression_evaluate(struct bytes_reader code, struct cursor *cursor, const uint64_t *first,
                         uint64_t *result);

#endif
