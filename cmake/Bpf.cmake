find_program(BPF_CLANG clang REQUIRED)
# On Ubuntu, the bpftool on the path is a wrapper that fails unless the running kernel's tools are installed.
file(GLOB ubuntu_tools /usr/lib/linux-tools/* /usr/lib/linux-tools-*)
find_program(BPFTOOL bpftool HINTS ${ubuntu_tools} PATHS /usr/sbin /sbin REQUIRED)

# jobtrail_bpf(MODULE SOURCE): compiles NAME.bpf.c into NAME.skel.h, which the module's files can include.
function(jobtrail_bpf module source)
    get_filename_component(name ${source} NAME_WE)
    get_filename_component(folder ${source} DIRECTORY)
    file(GLOB headers CONFIGURE_DEPENDS ${folder}/*.bpf.[ch] ${folder}/*messages.h)
    set(out ${PROJECT_BINARY_DIR}/generated)
    # <linux/types.h> needs <asm/types.h>, which Debian keeps in a folder for each architecture.
    list(TRANSFORM libbpf_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
    add_custom_command(
        OUTPUT ${out}/${name}.skel.h
        COMMAND ${CMAKE_COMMAND} -E make_directory ${out}
        COMMAND ${BPF_CLANG} -target bpf -O2 -g -Wall -Wextra ${werror} -Wno-unused-parameter ${includes}
                -idirafter /usr/include/${CMAKE_LIBRARY_ARCHITECTURE}
                -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${out}/${name}.debug.o
        COMMAND ${BPFTOOL} gen object ${out}/${name}.o ${out}/${name}.debug.o
        COMMAND ${BPFTOOL} gen skeleton ${out}/${name}.o name ${name} > ${out}/${name}.skel.new
        COMMAND ${CMAKE_COMMAND} -E rename ${out}/${name}.skel.new ${out}/${name}.skel.h
        DEPENDS ${source} ${headers}
        VERBATIM)
    target_sources(${module} PRIVATE ${out}/${name}.skel.h)
    target_include_directories(${module} SYSTEM PRIVATE ${out})
endfunction()
