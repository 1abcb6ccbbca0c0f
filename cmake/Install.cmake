# What `cmake --install` lays out. Each component is a package. The programs find lib/jobtrail from their own place,
# so the layout below the prefix is fixed.
set(packaging ${PROJECT_SOURCE_DIR}/packaging)

set(man_pages "")
foreach(page jobtrail.1 jobtrail.conf.5 jobtrail-agent.8 jobtrail-server.8)
    string(REGEX REPLACE "\\..*" "" program ${page})
    add_custom_command(
        OUTPUT man/${page}
        COMMAND ${CMAKE_COMMAND} -E make_directory man
        COMMAND ${packaging}/man/fill ${packaging}/man/${page}.in bin man/${page}
        DEPENDS jobtrail ${program} ${packaging}/man/fill ${packaging}/man/${page}.in ${packaging}/jobtrail.conf
        VERBATIM)
    list(APPEND man_pages man/${page})
endforeach()

# All that is installed, without the tests.
add_custom_target(product ALL DEPENDS ${man_pages})
add_dependencies(product jobtrail-ld)

# install_program(NAME MAN_SECTION COMPONENT)
function(install_program name section component)
    install(TARGETS ${name} DESTINATION bin COMPONENT ${component})
    install(FILES ${PROJECT_BINARY_DIR}/man/${name}.${section} DESTINATION share/man/man${section}
            COMPONENT ${component})
    install(FILES packaging/completion/jobtrail.bash DESTINATION share/bash-completion/completions RENAME ${name}
            COMPONENT ${component})
endfunction()

# install_daemon(COMPONENT). The unit names the prefix, which is known only at installation.
function(install_daemon component)
    set(name jobtrail-${component})
    install_program(${name} 8 ${component})
    set(unit "\${CMAKE_INSTALL_PREFIX}/lib/systemd/system/${name}.service")
    install(CODE "message(STATUS \"Installing: \$ENV{DESTDIR}${unit}\")
                  configure_file(\"${packaging}/systemd/${name}.service.in\" \"\$ENV{DESTDIR}${unit}\"
                                 @ONLY NO_SOURCE_PERMISSIONS)
                  list(APPEND CMAKE_INSTALL_MANIFEST_FILES \"${unit}\")"
            COMPONENT ${component})
endfunction()

install_daemon(agent)

install_daemon(server)
install(FILES packaging/systemd/jobtrail.sysusers DESTINATION lib/sysusers.d RENAME jobtrail.conf COMPONENT server)

install_program(jobtrail 1 cli)
install(TARGETS jobtrail-ld jobtrail-watermark DESTINATION libexec/jobtrail COMPONENT cli)
install(DIRECTORY ${PROJECT_BINARY_DIR}/libexec/jobtrail DESTINATION libexec COMPONENT cli
        FILES_MATCHING REGEX "/ld(\\.[a-z]+)?$")
install(DIRECTORY share/examples share/grafana DESTINATION share/jobtrail COMPONENT cli)
install(FILES share/htcondor/90-jobtrail.conf DESTINATION share/jobtrail/htcondor COMPONENT cli)
install(PROGRAMS share/htcondor/jobtrail-wrapper DESTINATION share/jobtrail/htcondor COMPONENT cli)
install(FILES README.md LICENSE DESTINATION share/doc/jobtrail COMPONENT cli)
install(DIRECTORY docs DESTINATION share/doc/jobtrail COMPONENT cli)

install(TARGETS jobtrail-gpu jobtrail-preload DESTINATION lib/jobtrail COMPONENT common)
install(FILES share/sitecustomize.py DESTINATION lib/jobtrail/python COMPONENT common)
install(PROGRAMS packaging/completion/complete DESTINATION lib/jobtrail COMPONENT common)
install(FILES packaging/completion/jobtrail.zsh DESTINATION share/zsh/site-functions RENAME _jobtrail COMPONENT common)
install(FILES ${PROJECT_BINARY_DIR}/share/jobtrail/modulefiles/jobtrail/${PROJECT_VERSION}.lua
        DESTINATION share/jobtrail/modulefiles/jobtrail COMPONENT common)
# Only the packages put it into /etc, where an installation must not overwrite the site's.
install(FILES packaging/jobtrail.conf DESTINATION share/jobtrail COMPONENT common)
install(FILES ${PROJECT_BINARY_DIR}/man/jobtrail.conf.5 DESTINATION share/man/man5 COMPONENT common)
