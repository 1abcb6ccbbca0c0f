# Embeds the dashboard in the module "web". It is built from web/ with npm, or taken ready-made from a folder.
set(JOBTRAIL_WEB AUTO CACHE STRING "Build the dashboard: ON, OFF, or AUTO to go without if npm cannot do it")
set(JOBTRAIL_WEB_BUNDLE "" CACHE PATH "What web/build.mjs wrote, in place of running it (default: web/dist)")

set(web_sources ${PROJECT_SOURCE_DIR}/web)
set(web_bundle ${JOBTRAIL_WEB_BUNDLE})
if(NOT web_bundle AND EXISTS ${web_sources}/dist/index.html)
    set(web_bundle ${web_sources}/dist)
endif()
find_program(JOBTRAIL_NODE NAMES node nodejs)
find_program(JOBTRAIL_NPM npm)

set(web_options "")
file(GLOB web_inputs CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/web/signin/*)
if(NOT JOBTRAIL_WEB)
    message(STATUS "The dashboard is left out")
elseif(web_bundle)
    if(NOT EXISTS ${web_bundle}/index.html)
        message(FATAL_ERROR "${web_bundle} has no index.html (make it with node web/build.mjs ${web_bundle})")
    endif()
    message(STATUS "The dashboard comes ready-made from ${web_bundle}")
    file(GLOB web_files CONFIGURE_DEPENDS ${web_bundle}/*)
    set(web_options -Dbundle=${web_bundle})
elseif(JOBTRAIL_NODE AND JOBTRAIL_NPM)
    file(GLOB web_files CONFIGURE_DEPENDS ${web_sources}/*.mjs ${web_sources}/*.json ${web_sources}/*.html)
    file(GLOB_RECURSE web_code CONFIGURE_DEPENDS ${web_sources}/src/*)
    list(APPEND web_inputs ${web_code})
    set(web_options -Dnode=${JOBTRAIL_NODE} -Dnpm=${JOBTRAIL_NPM} -Dwanted=${JOBTRAIL_WEB})
elseif(JOBTRAIL_WEB STREQUAL AUTO)
    message(STATUS "The dashboard is left out (for it, install Node.js and npm, or set JOBTRAIL_WEB_BUNDLE)")
else()
    message(FATAL_ERROR "The dashboard needs Node.js and npm (install them, or set JOBTRAIL_WEB_BUNDLE)")
endif()

set(web_out ${PROJECT_BINARY_DIR}/generated/web)
add_custom_command(
    OUTPUT ${web_out}/done
    BYPRODUCTS ${web_out}/files.inc
    COMMAND ${CMAKE_COMMAND} -Droot=${PROJECT_SOURCE_DIR} -Dout=${web_out} ${web_options}
            -P ${CMAKE_CURRENT_LIST_DIR}/WebBundle.cmake
    DEPENDS ${web_inputs} ${web_files} ${CMAKE_CURRENT_LIST_DIR}/WebBundle.cmake
    COMMENT "Bundling the dashboard"
    VERBATIM)
add_custom_target(web_bundle DEPENDS ${web_out}/done)
add_dependencies(web web_bundle)
target_include_directories(web PRIVATE ${web_out})
target_link_libraries(web PRIVATE PkgConfig::zlib)
