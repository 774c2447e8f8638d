/*
 * How a command asks the daemon something. After a hello with WIRE_ROLE_CONTROL it sends one
 * request and reads one reply, and the daemon hangs up. The tail of each is a JSON object, as
 * text; unknown keys are ignored. A failure is {"error": a sentence, "errno": a number}.
 *
 *   {"ask": "status"}
 *       {"pid", "data": the data folder, "viewer", "hosted": it runs inside another command,
 *        "kept_live": how many `record` and `attach` it serves, "page": its URL, if it has HTTP}
 *   {"ask": "figures", "id"}
 *       {"live", "figures": [by enum store_figure], "trouble": why the disk refused, or ""}
 *   {"ask": "wait", "id", "patience_ms"}
 *       The same, once the recording has ended or the patience has run out, and all is on disk.
 *   {"ask": "settle", "patience_ms"}
 *       {}, once all that any client had sent before is on disk, or the patience has run out
 *   {"ask": "troubles"}
 *       {ID: why the disk refuses it} for each live recording that is paused
 */
#ifndef PROFD_SCHEMA_CONTROL_H
#define PROFD_SCHEMA_CONTROL_H

#include "schema/wire.h"

enum control_type {
    CONTROL_REQUEST = 96,
    CONTROL_REPLY = 97,
};

enum {
    CONTROL_REQUEST_MAX = 4096,
};

#endif
