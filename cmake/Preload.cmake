# The preload library, the Python hook and their Lmod module, laid out in the build directory as they are installed.
# The library is loaded into every program of a job, so it has no sanitizers, needs libc alone, uses none of its
# newer symbols, and has as few segments as can be.
set(preload_directory ${PROJECT_BINARY_DIR}/lib/jobtrail)
file(GLOB preload_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/capture/preload/library/*.c)
add_library(jobtrail-preload MODULE ${preload_sources})
target_include_directories(jobtrail-preload PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(jobtrail-preload PRIVATE -Wp,-U_FORTIFY_SOURCE)
target_link_options(jobtrail-preload PRIVATE -nostartfiles LINKER:--as-needed,-z,defs,-z,now,-z,noseparate-code
                    LINKER:--hash-style=both)
set_target_properties(jobtrail-preload PROPERTIES C_VISIBILITY_PRESET hidden
                      LIBRARY_OUTPUT_DIRECTORY ${preload_directory})

configure_file(share/sitecustomize.py ${preload_directory}/python/sitecustomize.py COPYONLY)
configure_file(share/jobtrail.lua.in share/jobtrail/modulefiles/jobtrail/${PROJECT_VERSION}.lua @ONLY)
