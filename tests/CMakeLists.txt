pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

# unit/test_NAME.c is a test program. The other files there are shared by all of them.
file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
file(GLOB unit_support CONFIGURE_DEPENDS unit/*.c)
list(REMOVE_ITEM unit_support ${unit_tests})
add_library(unit_support STATIC ${unit_support})
target_link_libraries(unit_support PUBLIC jobtrail_modules PkgConfig::cmocka)
target_compile_definitions(unit_support PUBLIC TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")

set(unit_environment "G_SLICE=always-malloc;G_DEBUG=fatal-criticals")
add_custom_target(unit_tests)
foreach(source ${unit_tests})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE unit_support)
    add_dependencies(unit_tests ${name})
    if(name MATCHES "^test_clickhouse")
        continue()
    endif()
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "${unit_environment}")
endforeach()

add_subdirectory(fuzz)

# The tests of the store and the API run again on ClickHouse, which a fixture starts. Those of one node use the first
# of its two shards.
option(JOBTRAIL_TEST_CLICKHOUSE "Run the store's tests on ClickHouse too, also under the sanitizers" OFF)
find_program(CLICKHOUSE_SERVER clickhouse-server PATHS /usr/sbin NO_CACHE)
if(CLICKHOUSE_SERVER AND (JOBTRAIL_TEST_CLICKHOUSE OR NOT JOBTRAIL_SANITIZE))
    set(state ${CMAKE_CURRENT_BINARY_DIR}/clickhouse)
    foreach(action start stop)
        add_test(NAME clickhouse_${action}
                 COMMAND /usr/bin/python3 ${CMAKE_CURRENT_SOURCE_DIR}/e2e/clickhouse.py ${action} ${state})
    endforeach()
    set_tests_properties(clickhouse_start PROPERTIES FIXTURES_SETUP clickhouse)
    set_tests_properties(clickhouse_stop PROPERTIES FIXTURES_CLEANUP clickhouse)
    function(test_on_clickhouse name layout)
        add_test(NAME ${name}_on_${layout} COMMAND ${name})
        set_tests_properties(${name}_on_${layout} PROPERTIES FIXTURES_REQUIRED clickhouse
                             ENVIRONMENT "${unit_environment};JOBTRAIL_TEST_STORE=${state}.${layout}")
    endfunction()
    foreach(source ${unit_tests})
        get_filename_component(name ${source} NAME_WE)
        if(name MATCHES "^test_(api_|store_|report_properties|error_output)"
           AND NOT name MATCHES "^test_store_(codecs|file|scale)$")
            test_on_clickhouse(${name} node)
        endif()
    endforeach()
    foreach(name test_clickhouse test_clickhouse_equal)
        test_on_clickhouse(${name} shards)
    endforeach()
endif()

# programs/NAME.c is work for the end-to-end tests and the benchmarks to record.
file(GLOB programs CONFIGURE_DEPENDS programs/*.c)
foreach(source ${programs})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/programs)
    if(name MATCHES "^static")
        target_link_options(${name} PRIVATE -static)
    endif()
endforeach()

# Gives the end-to-end tests a journal with records of their choice.
add_executable(journal_feed e2e/journal_feed.c)
target_link_libraries(journal_feed PRIVATE journal)

# Preloaded into an agent, it has chosen BPF programs refused.
add_library(refusing_kernel MODULE e2e/refusing_kernel.c)
target_link_libraries(refusing_kernel PRIVATE ${CMAKE_DL_LIBS})

# Stands in for NVML. Each has the calls that list processes up to the version in its name.
add_custom_target(nvml_stand_ins)
foreach(version 1 2 3)
    add_library(nvml-v${version} MODULE nvml/stand_in.c)
    target_compile_definitions(nvml-v${version} PRIVATE NEWEST=${version})
    target_compile_options(nvml-v${version} PRIVATE -Wno-missing-prototypes)
    target_link_libraries(nvml-v${version} PRIVATE ${CMAKE_DL_LIBS})
    add_dependencies(nvml_stand_ins nvml-v${version})
endforeach()

add_subdirectory(${PROJECT_SOURCE_DIR}/bench ${PROJECT_BINARY_DIR}/bench)
