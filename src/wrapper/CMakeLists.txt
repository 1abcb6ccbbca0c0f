# The wrapper, its helper, and a link to it under each linker's name, in a directory for PATH or COMPILER_PATH.
set(directory ${PROJECT_BINARY_DIR}/libexec/jobtrail)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(jobtrail-ld ${sources})
target_link_libraries(jobtrail-ld PRIVATE jobtrail_options)

file(GLOB sources CONFIGURE_DEPENDS helper/*.c)
add_executable(jobtrail-watermark ${sources})
target_link_libraries(jobtrail-watermark PRIVATE software)

set_target_properties(jobtrail-ld jobtrail-watermark PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${directory})
add_dependencies(jobtrail-ld jobtrail-watermark)
foreach(name ld ld.bfd ld.gold ld.lld ld.mold)
    add_custom_command(TARGET jobtrail-ld POST_BUILD
                       COMMAND ${CMAKE_COMMAND} -E create_symlink jobtrail-ld ${directory}/${name})
endforeach()
