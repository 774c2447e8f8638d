# One program with awkward stacks, built in each way that changes how it must be unwound.
# These bypass the build's own flags, since a sanitizer would change the frames.
set(frames_source ${CMAKE_CURRENT_LIST_DIR}/frames.c ${CMAKE_CURRENT_LIST_DIR}/frames_x86_64.S)
find_program(FRAMES_GCC gcc REQUIRED)
find_program(FRAMES_MUSL musl-gcc)

function(add_frames_variant name compiler)
  set(program ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/frames_${name})
  add_custom_command(OUTPUT ${program} DEPENDS ${frames_source}
    COMMAND ${compiler} -O2 -D_GNU_SOURCE -pthread ${frames_source} ${ARGN} -o ${program})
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
add_dependencies(fuzzers frames_plain_program) # elf_fuzz damages it

set(frames_source ${CMAKE_CURRENT_LIST_DIR}/crypto_steps.c)
add_frames_variant(crypto ${FRAMES_GCC} -lcrypto)

set(frames_source ${CMAKE_CURRENT_LIST_DIR}/maze.c)
add_frames_variant(maze ${FRAMES_GCC} -g)
