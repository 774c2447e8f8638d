# The manual's interpreter, with each of the client libraries.
add_executable(toy_interpreter ../examples/toy_interpreter.c)
target_link_libraries(toy_interpreter PRIVATE profd_shared)
add_executable(toy_interpreter_static ../examples/toy_interpreter.c)
target_link_libraries(toy_interpreter_static PRIVATE profd_static)
