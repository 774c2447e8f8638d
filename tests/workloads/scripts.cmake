# The manual's interpreter, with each of the client libraries.
add_executable(toy_interpreter ../examples/toy_interpreter.c)
target_link_libraries(toy_interpreter PRIVATE profd_shared)
add_executable(toy_interpreter_static ../examples/toy_interpreter.c)
target_link_libraries(toy_interpreter_static PRIVATE profd_static)

# Its test links it, with conda-forge's libpython. It is compiled here to keep it checked.
add_library(embedder OBJECT workloads/embedder.c)
target_link_libraries(embedder PRIVATE profd_shared)
