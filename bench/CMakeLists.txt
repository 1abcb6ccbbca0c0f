# The load generator behind load.py and peers.py.
file(GLOB replay_sources CONFIGURE_DEPENDS replay/*.c)
add_executable(replay ${replay_sources})
target_link_libraries(replay PRIVATE recorder store)

add_executable(tracepoints tracepoints/main.c)
target_link_libraries(tracepoints PRIVATE jobtrail_options PkgConfig::glib PkgConfig::libbpf)
jobtrail_bpf(tracepoints tracepoints/ways.bpf.c)

# Builds and questions the stores of scale.py.
file(GLOB history_sources CONFIGURE_DEPENDS history/*.c)
add_executable(history ${history_sources})
target_link_libraries(history PRIVATE api)

# Builds the store of job_page.py.
add_executable(wide_job wide_job.c)
target_link_libraries(wide_job PRIVATE store)
