/* A function's name without what makes a C++ or Rust name long. */
#ifndef PROFD_MODEL_SHORT_NAME_H
#define PROFD_MODEL_SHORT_NAME_H

/* Without its return type, template arguments, parameters and qualifiers: "std::vector::at". */
char *short_name_new(const char *name);

#endif
