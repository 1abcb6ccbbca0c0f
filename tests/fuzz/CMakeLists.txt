# One program holds every target. fuzz_NAME.c is the target NAME, and the other files are shared.
file(GLOB sources CONFIGURE_DEPENDS *.c)
if(JOBTRAIL_FUZZ)
    add_executable(fuzz ${sources})
else()
    add_library(fuzz OBJECT EXCLUDE_FROM_ALL ${sources}) # so that the linters have its compile commands
endif()
target_link_libraries(fuzz PRIVATE jobtrail_modules)
target_compile_definitions(fuzz PRIVATE TESTS="${PROJECT_SOURCE_DIR}/tests")
if(NOT JOBTRAIL_FUZZ)
    return()
endif()
add_dependencies(unit_tests fuzz)

set(stand_ins child_run clock_boot_us g_cond_wait_until g_get_monotonic_time g_get_real_time g_thread_pool_push
              g_usleep http_exchange munge_decode)
list(TRANSFORM stand_ins PREPEND LINKER:--wrap=)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer ${stand_ins})

# The same inputs every time: nothing that depends on an address or on the clock may steer the fuzzer.
set(repeatable -seed=1 -use_cmp=0 -use_memmem=0 -reload=0 -timeout=0)
file(GLOB targets RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS fuzz_*.c)
list(TRANSFORM targets REPLACE "^fuzz_(.*)\\.c$" "\\1")
foreach(target ${targets})
    add_test(NAME fuzz_${target} COMMAND fuzz ${target} ${repeatable} -runs=1000 -verbosity=0)
    set_tests_properties(fuzz_${target} PROPERTIES ENVIRONMENT "${unit_environment}" SKIP_RETURN_CODE 125)
endforeach()
