# Writes call_names.inc: the name of each system call by its number, from the C library's headers.
function(profd_write_call_names target)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/generated)
  execute_process(COMMAND ${CMAKE_C_COMPILER} -dM -E -include sys/syscall.h -x c /dev/null
    OUTPUT_VARIABLE macros COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "#define SYS_[a-z0-9_]+" calls "${macros}")
  list(SORT calls)
  list(TRANSFORM calls REPLACE "#define SYS_(.+)" "[SYS_\\1] = \"[syscall \\1]\",\n")
  list(JOIN calls "" rows)
  file(GENERATE OUTPUT ${folder}/call_names.inc CONTENT "${rows}")
  target_include_directories(${target} PRIVATE ${folder})
endfunction()
