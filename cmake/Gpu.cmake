# The process that reads GPUs, laid out in the build directory as it is installed.
file(GLOB gpu_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/gpu/*.c)
add_executable(jobtrail-gpu ${gpu_sources})
target_link_libraries(jobtrail-gpu PRIVATE sample ${CMAKE_DL_LIBS})
set_target_properties(jobtrail-gpu PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/jobtrail)
add_dependencies(jobtrail jobtrail-gpu)
add_dependencies(jobtrail-agent jobtrail-gpu)
