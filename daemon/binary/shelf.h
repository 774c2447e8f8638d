/* The binaries that recordings refer to, kept in one folder by ID. Safe on any thread. */
#ifndef PROFD_BINARY_SHELF_H
#define PROFD_BINARY_SHELF_H

#include "daemon/binary/binary.h"

struct shelf;

/* The folder is made when the first binary is kept. */
struct shelf *shelf_new(const char *folder);
void shelf_free(struct shelf *shelf);

/* Takes, and so closes, a client's descriptor. Quick: copies nothing. NULL if it is no ELF. */
struct binary *shelf_adopt(struct shelf *shelf, int fd);

/* A stack has used this binary, so the next shelf_keep_wanted must store it. Quick. */
void shelf_want(struct shelf *shelf, struct binary *binary);
bool shelf_has_wanted(struct shelf *shelf);

/* Reflinks or copies what is wanted; on return it is all on disk, whoever copied it. Slow. */
int shelf_keep_wanted(struct shelf *shelf);

/* A new reference to an adopted or kept binary, or NULL. */
struct binary *shelf_find(struct shelf *shelf, const char *id);

/* Where the binary was when it was adopted, or NULL. A hint: that file may be another by now. */
char *shelf_origin_new(struct shelf *shelf, const char *id);

/* Deletes its own copies that are not open and that in_use disowns. Returns the bytes left. */
uint64_t shelf_sweep(struct shelf *shelf, bool (*in_use)(const char *id, void *context),
                     void *context);

#endif
