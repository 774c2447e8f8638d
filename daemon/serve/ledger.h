/* The former names of what store/meta.h now holds, for the test that still uses them. */
#ifndef PROFD_SERVE_LEDGER_H
#define PROFD_SERVE_LEDGER_H

#include "daemon/store/meta.h"

#define ledger_add_trigger store_meta_add_trigger
#define LEDGER_TRIGGERS_MAX STORE_TRIGGERS_MAX

#endif
