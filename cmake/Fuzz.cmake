# With clang, the sanitized build also serves libFuzzer: the modules count their branches, and tests/fuzz is built.
if(JOBTRAIL_SANITIZE AND CMAKE_C_COMPILER_ID STREQUAL Clang)
    set(JOBTRAIL_FUZZ ON)
    # clang takes a variable that exists only for its cleanup for unused. The stack's depth differs from run to run,
    # so it must not steer the fuzzer.
    target_compile_options(jobtrail_options INTERFACE -Wno-unused-variable -fsanitize=fuzzer-no-link
                           -fno-sanitize-coverage=stack-depth)
    # Before clang 17, one start in a few dies where the kernel puts a movable program in ASan's way.
    target_link_options(jobtrail_options INTERFACE -no-pie)
    # Each of a hundred tests is linked with all of ASan.
    find_program(lld ld.lld NO_CACHE)
    if(lld)
        target_link_options(jobtrail_options INTERFACE -fuse-ld=lld)
    endif()
endif()
