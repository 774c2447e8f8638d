# The daemon as a library, which the tests link too, and the profd command on top of it.
include(${PROJECT_SOURCE_DIR}/cmake/dependencies.cmake)

file(GLOB daemon_sources CONFIGURE_DEPENDS
  base/*.c binary/*.c store/*.c unwind/*.c symbolize/*.c ingest/*.c model/*.c symbol_api/*.c
  export/*.c report/*.c serve/*.c ingest/heap/*.c model/heap/*.c)
add_library(profd_daemon STATIC ${daemon_sources} cpu/machines.c cpu/yardstick.c
  cpu/${PROFD_PROCESSOR}.c)
target_link_libraries(profd_daemon PUBLIC PkgConfig::DEPS ${IBERTY_LIBRARY}
  Threads::Threads m ${CMAKE_DL_LIBS} profd_sanitize)
if(CAPSTONE_FOUND)
  target_link_libraries(profd_daemon PUBLIC PkgConfig::CAPSTONE)
  target_compile_definitions(profd_daemon PUBLIC PROFD_HAVE_CAPSTONE)
endif()

include(${PROJECT_SOURCE_DIR}/cmake/call_names.cmake)
profd_write_call_names(profd_daemon)

include(${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
file(GLOB web_files CONFIGURE_DEPENDS ../web/*.html ../web/*.css ../web/*.js ../web/*.svg)
file(GLOB marker_schemas CONFIGURE_DEPENDS ../schema/markers.json)
profd_embed(profd_daemon embedded_web ${web_files})
profd_embed(profd_daemon embedded_markers ${marker_schemas})
profd_embed(profd_daemon embedded_flame_graph ${CMAKE_CURRENT_SOURCE_DIR}/export/flame_graph.js)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(profd ${cli_sources})
target_link_libraries(profd PRIVATE profd_daemon profd_inner_client)
# The command uses no hooks, and must not load a back end of theirs, such as Tracy.
target_link_options(profd PRIVATE LINKER:--as-needed)
