# What is installed, and where. Only the systemd service names the prefix, so the tree can be moved.
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/profd)
install(TARGETS profd_shared profd_static EXPORT profd
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS profd_preload profd_itt)
install(FILES ../client/include/profd.h TYPE INCLUDE)

install(EXPORT profd NAMESPACE profd:: FILE profd-targets.cmake DESTINATION ${package_folder})
configure_file(profd-config.cmake.in profd-config.cmake @ONLY)
write_basic_package_version_file(profd-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/profd-config.cmake
  ${CMAKE_CURRENT_BINARY_DIR}/profd-config-version.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH pc_to_includes ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(profd.pc.in profd.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/profd.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(NOT PROFD_BUILD_DAEMON)
  install(FILES ../LICENSE TYPE DOC RENAME copyright)
  return()
endif()

install(TARGETS profd)
file(RELATIVE_PATH bin_to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
target_compile_definitions(profd PRIVATE PROFD_LIBRARY_FOLDER="${bin_to_libraries}")

file(READ ../LICENSE license)
configure_file(copyright.in copyright @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/copyright TYPE DOC)
install(FILES ../README.md TYPE DOC OPTIONAL)
install(DIRECTORY ../docs TYPE DOC)
install(DIRECTORY ../schema TYPE DOC FILES_MATCHING PATTERN *.md)

# The program writes its own man pages and completions, from the tables that --help reads.
add_custom_command(OUTPUT man1/profd.1 profd.bash profd.zsh DEPENDS profd
  COMMAND ${CMAKE_COMMAND} -E rm -rf man1
  COMMAND ${CMAKE_COMMAND} -E make_directory man1
  COMMAND profd manual man1
  COMMAND profd completion bash > profd.bash
  COMMAND profd completion zsh > profd.zsh)
add_custom_target(profd_manual ALL DEPENDS man1/profd.1)
install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/man1 TYPE MAN)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/profd.bash RENAME profd
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/profd.zsh RENAME _profd
  DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)

set(unit_folder ${CMAKE_INSTALL_DATADIR}/systemd/user)
install(FILES profd.socket DESTINATION ${unit_folder})
configure_file(install-service.cmake.in install-service.cmake @ONLY)
install(SCRIPT ${CMAKE_CURRENT_BINARY_DIR}/install-service.cmake)

if(profd_is_top_level)
  include(packages.cmake)
endif()
