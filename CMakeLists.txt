cmake_minimum_required(VERSION 3.20)
project(jobtrail VERSION 0.1.0 LANGUAGES C)

option(JOBTRAIL_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(JOBTRAIL_TESTS "Build the tests and the benchmarks' helpers" ON)

# Other compilers warn of other things, which must not stop a site's build.
set(is_compiler_of_ci OFF)
if(JOBTRAIL_TESTS AND CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_C_COMPILER_VERSION MATCHES "^12\\.")
    set(is_compiler_of_ci ON)
endif()
option(JOBTRAIL_WERROR "Make warnings errors" ${is_compiler_of_ci})
if(JOBTRAIL_WERROR)
    set(werror -Werror)
endif()

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_options(-Wall -Wextra ${werror} -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla
                    -Wno-missing-field-initializers -fstack-protector-strong)
add_compile_definitions(_GNU_SOURCE)

include(cmake/Dependencies.cmake)
include(cmake/Modules.cmake)
include(cmake/Fuzz.cmake)
include(cmake/Bpf.cmake)
include(cmake/Preload.cmake)
add_subdirectory(src)
include(cmake/OpenApi.cmake)
include(cmake/Web.cmake)
include(cmake/Gpu.cmake)
include(cmake/Kafka.cmake)
include(cmake/Install.cmake)

if(JOBTRAIL_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
