# One program with awkward stacks, built in each way that changes how it must be unwound.
# These bypass the build's own flags, since a sanitizer would change the frames.
set(frames_source ${CMAKE_CURRENT_LIST_DIR}/frames.c
  ${PROJECT_SOURCE_DIR}/tests/cpu/frames_${PROFD_PROCESSOR}.S)
if(CMAKE_CROSSCOMPILING)
  set(FRAMES_GCC ${CMAKE_C_COMPILER})
  set(frames_flags --sysroot=${CMAKE_SYSROOT})
  target_compile_definitions(unwind_test PRIVATE CROSS_BUILT)
else()
  find_program(FRAMES_GCC gcc REQUIRED)
  find_program(FRAMES_MUSL musl-gcc)
endif()

function(add_frames_variant name compiler)
  set(program ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/frames_${name})
  add_custom_command(OUTPUT ${program} DEPENDS ${frames_source}
    COMMAND ${compiler} -O2 -D_GNU_SOURCE -I${PROJECT_SOURCE_DIR} -pthread ${frames_flags}
      ${frames_source} ${ARGN} -o ${program})
  add_custom_target(frames_${name}_program ALL DEPENDS ${program})
endfunction()

add_frames_variant(plain ${FRAMES_GCC} -g -fomit-frame-pointer -Wl,-z,lazy)
add_frames_variant(pointers ${FRAMES_GCC} -fno-omit-frame-pointer)
add_frames_variant(static ${FRAMES_GCC} -static -Wl,--build-id=none)
add_frames_variant(untabled ${FRAMES_GCC} -fno-asynchronous-unwind-tables -DALIGNMENT=16)
add_frames_variant(debug_frame ${FRAMES_GCC} -g -gz -fno-asynchronous-unwind-tables)
if(FRAMES_MUSL)
  add_frames_variant(musl ${FRAMES_MUSL} -static)
endif()
if(PROFD_PROCESSOR STREQUAL "aarch64")
  add_frames_variant(signed ${FRAMES_GCC} -mbranch-protection=standard)
endif()
add_dependencies(fuzzers frames_plain_program) # elf_fuzz damages it

set(frames_source ${CMAKE_CURRENT_LIST_DIR}/crypto_steps.c)
add_frames_variant(crypto ${FRAMES_GCC} -lcrypto)

set(frames_source ${CMAKE_CURRENT_LIST_DIR}/maze.c)
add_frames_variant(maze ${FRAMES_GCC} -g)

# The known answers, built in each way that changes how aarch64's stacks are unwound.
if(PROFD_PROCESSOR STREQUAL "aarch64")
  foreach(name tenths states)
    set(frames_source ${CMAKE_CURRENT_LIST_DIR}/${name}.c)
    set(common ${FRAMES_GCC} -fno-optimize-sibling-calls)
    add_frames_variant(${name}_pointers ${common} -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer)
    add_frames_variant(${name}_plain ${common} -fomit-frame-pointer)
    add_frames_variant(${name}_signed ${common} -mbranch-protection=standard)
  endforeach()
endif()
