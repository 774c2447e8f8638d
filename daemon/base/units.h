/* Durations and sizes, as people type and read them. */
#ifndef PROFD_BASE_UNITS_H
#define PROFD_BASE_UNITS_H

#include <stdint.h>

#include "daemon/base/error.h"

/* "1.5s", "500 ms", "2 Hours", "1h30m". A bare number is seconds. */
int units_parse_duration(const char *text, uint64_t *ns, struct error *error);

/* "16K", "2 GiB", "1.5gb": all powers of 1024. A bare number is bytes. */
int units_parse_size(const char *text, uint64_t *bytes, struct error *error);

/* A whole number: "1000", "10k", "1,000", and for rates "10 kHz". */
int units_parse_count(const char *text, uint64_t *count, struct error *error);

struct units_text {
    char text[32];
};

/* "1.5 s" and "2 GiB", to three or four digits. */
struct units_text units_duration_text(uint64_t ns);
struct units_text units_size_text(uint64_t bytes);

#endif
