# Run by CPack on the files of the tarball: adds each library that profd loads, but for the C
# library's own, and the notices of the Debian packages that they come from.
set(tree ${CPACK_TEMPORARY_DIRECTORY})
set(notices ${tree}/share/doc/profd/libraries)
file(REMOVE_RECURSE ${tree}/share/systemd) # its service needs a fixed place
file(MAKE_DIRECTORY ${tree}/lib/profd ${notices})

set(CMAKE_GET_RUNTIME_DEPENDENCIES_COMMAND ${CPACK_OBJDUMP_EXECUTABLE})
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${tree}/bin/profd RESOLVED_DEPENDENCIES_VAR libraries
  DIRECTORIES ${CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS}
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|pthread|rt)\\.so")

# Sets `package` to its name, its source package and that one's version.
function(find_package_of library)
  # /lib is a link into /usr, and a package may list either form.
  string(REGEX REPLACE "^.*/lib/" "*/lib/" pattern ${library})
  execute_process(COMMAND dpkg-query --search ${pattern} OUTPUT_VARIABLE owner ERROR_QUIET)
  string(REGEX MATCH "^[^ ,]*[^ ,:]" owner "${owner}")
  if(NOT owner)
    message(FATAL_ERROR "no Debian package holds ${library}, so its notice cannot be shipped; "
      "make the tarball on Debian or Ubuntu, with their libraries")
  endif()
  execute_process(OUTPUT_VARIABLE fields COMMAND dpkg-query --show
    "--showformat=\${Package} \${source:Package} \${source:Version}" ${owner})
  string(REPLACE " " ";" fields "${fields}")
  set(package ${fields} PARENT_SCOPE)
endfunction()

file(WRITE ${notices}/README "\
The libraries in lib/profd/ are unchanged copies from the packages below. profd loads them as shared
libraries, so you may replace any of them. Each package's notice is beside this file, and the
licences that those refer to are in common-licenses/. For the source: apt-get source NAME=VERSION

")
foreach(library ${libraries})
  get_filename_component(name ${library} NAME)
  get_filename_component(content ${library} REALPATH)
  configure_file(${content} ${tree}/lib/profd/${name} COPYONLY)
  find_package_of(${library})
  list(POP_FRONT package binary source version)
  configure_file(${CPACK_PROFD_SYSROOT}/usr/share/doc/${binary}/copyright ${notices}/${binary} COPYONLY)
  file(APPEND ${notices}/README "  ${name}  ${source}=${version}\n")
endforeach()
file(COPY /usr/share/common-licenses DESTINATION ${notices})
