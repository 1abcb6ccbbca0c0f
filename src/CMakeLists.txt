# Each module lists what it may include. Includes point one way: up this list.
jobtrail_module(base PkgConfig::glib PkgConfig::inih PkgConfig::zstd Threads::Threads m ${CMAKE_DL_LIBS})
jobtrail_module(record base PkgConfig::jansson)

jobtrail_module(scheduler record)
jobtrail_module(capture record PkgConfig::libbpf)
jobtrail_bpf(capture capture/bpf/hooks.bpf.c)
jobtrail_bpf(capture capture/bpf/direct_hooks.bpf.c)
jobtrail_module(sample record)
jobtrail_module(filter record)
jobtrail_module(software record PkgConfig::libelf PkgConfig::yaml rt)
jobtrail_module(store record PkgConfig::sqlite)
jobtrail_module(insight scheduler)
jobtrail_module(api insight store software)
jobtrail_module(sink api PkgConfig::curl)
jobtrail_module(journal sink)
jobtrail_module(import scheduler software store)

jobtrail_module(recorder capture sample scheduler software)

jobtrail_module(program filter journal recorder)
jobtrail_module(agent program)
jobtrail_module(web base)
jobtrail_module(server api program web PkgConfig::microhttpd PkgConfig::munge)
jobtrail_module(cli import server)

jobtrail_program(jobtrail-agent agent)
jobtrail_program(jobtrail-server server)
jobtrail_program(jobtrail cli)
add_dependencies(jobtrail jobtrail-preload)

add_subdirectory(wrapper)
