# Settings shared by all code that is linked with the modules.
add_library(jobtrail_options INTERFACE)
target_include_directories(jobtrail_options INTERFACE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(jobtrail_options INTERFACE JOBTRAIL_VERSION="${PROJECT_VERSION}")
target_link_options(jobtrail_options INTERFACE LINKER:--as-needed LINKER:-z,relro,-z,now)
if(JOBTRAIL_SANITIZE)
    set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
    target_compile_options(jobtrail_options INTERFACE ${sanitizers})
    target_link_options(jobtrail_options INTERFACE ${sanitizers})
else()
    target_compile_options(jobtrail_options INTERFACE -fPIE -fstack-clash-protection)
    target_link_options(jobtrail_options INTERFACE -pie)
    # It needs optimisation, and a distribution's own level stands.
    if(NOT CMAKE_BUILD_TYPE STREQUAL Debug AND NOT CMAKE_C_FLAGS MATCHES _FORTIFY_SOURCE)
        target_compile_options(jobtrail_options INTERFACE -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
    endif()
endif()

# Every module at once, for the unit tests.
add_library(jobtrail_modules INTERFACE)

# jobtrail_module(FOLDER DEPENDENCY...): a static library of the C files below src/FOLDER. If the folder has
# a main.c, it is left for jobtrail_program.
function(jobtrail_module folder)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
    list(FILTER sources EXCLUDE REGEX "(\\.bpf|/main|/preload/library/[^/]*)\\.c$")
    add_library(${folder} STATIC ${sources})
    target_link_libraries(${folder} PUBLIC jobtrail_options ${ARGN})
    target_link_libraries(jobtrail_modules INTERFACE ${folder})
endfunction()

# jobtrail_program(NAME FOLDER): bin/NAME from src/FOLDER/main.c and the module of that folder.
function(jobtrail_program name folder)
    add_executable(${name} ${folder}/main.c)
    target_link_libraries(${name} PRIVATE ${folder})
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endfunction()
