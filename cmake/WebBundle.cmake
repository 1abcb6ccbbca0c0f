# Web.cmake runs this script at build time. It writes OUT/files.inc for src/web/bundle.c, and OUT/done unless the
# next build should try again.
cmake_minimum_required(VERSION 3.20)

# All build directories share web/node_modules, and a developer's fuller install is left as it is. package.json
# names exact versions, so npm ls tells whether they are there.
function(install_packages result)
    set(status 0)
    set(installed ${root}/web/node_modules/.package-lock.json)
    if(NOT EXISTS ${installed} OR NOT ${installed} IS_NEWER_THAN ${root}/web/package-lock.json)
        execute_process(COMMAND ${npm} ls --omit=dev --no-update-notifier
                        WORKING_DIRECTORY ${root}/web OUTPUT_QUIET ERROR_QUIET RESULT_VARIABLE status)
    endif()
    if(status)
        execute_process(COMMAND ${npm} ci --omit=dev --ignore-scripts --prefer-offline --no-audit --no-fund
                                --no-update-notifier --fetch-retries=0 --loglevel=error
                        WORKING_DIRECTORY ${root}/web OUTPUT_QUIET RESULT_VARIABLE status)
    endif()
    set(${result} ${status} PARENT_SCOPE)
endfunction()

function(embed path)
    get_filename_component(name ${path} NAME)
    file(SHA256 ${path} digest)
    string(SUBSTRING ${digest} 0 32 digest)
    string(MAKE_C_IDENTIFIER ${name} symbol)
    file(ARCHIVE_CREATE OUTPUT ${out}/gzip/${name} PATHS ${path} FORMAT raw COMPRESSION GZip COMPRESSION_LEVEL 9)
    file(SIZE ${path} size)
    file(SIZE ${out}/gzip/${name} gzip_size)
    string(APPEND lines "EMBEDDED(${symbol}, \"${name}\", \"${digest}\", \"${path}\", ${size}, "
                        "\"${out}/gzip/${name}\", ${gzip_size})\n")
    set(lines "${lines}" PARENT_SCOPE)
endfunction()

file(REMOVE_RECURSE ${out}/done ${out}/bundle ${out}/gzip)
file(MAKE_DIRECTORY ${out}/bundle ${out}/gzip)
set(failure 0)
if(node)
    file(LOCK ${root}/web/.build.lock)
    install_packages(failure)
    if(NOT failure)
        set(bundle ${out}/bundle)
        execute_process(COMMAND ${node} web/build.mjs ${bundle} WORKING_DIRECTORY ${root} COMMAND_ERROR_IS_FATAL ANY)
    elseif(wanted STREQUAL AUTO)
        message(WARNING "npm ci failed, so the dashboard is left out (-DJOBTRAIL_WEB=OFF stops it trying)")
    else()
        message(FATAL_ERROR "npm ci failed (mend that, or set JOBTRAIL_WEB_BUNDLE or -DJOBTRAIL_WEB=OFF)")
    endif()
endif()

file(GLOB files ${root}/src/web/signin/*)
if(bundle)
    file(GLOB bundled LIST_DIRECTORIES false ${bundle}/*)
endif()
set(lines "")
foreach(path ${files} ${bundled})
    embed(${path})
endforeach()
file(CONFIGURE OUTPUT ${out}/files.inc CONTENT "${lines}" @ONLY)
if(NOT failure)
    file(TOUCH ${out}/done)
endif()
