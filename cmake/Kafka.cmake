# The kafka sink needs librdkafka's header to build, and loads the library only when such a sink is opened.
option(JOBTRAIL_KAFKA "Build the kafka sink, if librdkafka is found" ON)
if(JOBTRAIL_KAFKA)
    pkg_check_modules(rdkafka rdkafka>=1.0)
endif()
if(JOBTRAIL_KAFKA AND rdkafka_FOUND)
    file(GLOB kafka_sources ${PROJECT_SOURCE_DIR}/src/sink/kafka/*.c)
    set_source_files_properties(${kafka_sources} TARGET_DIRECTORY sink PROPERTIES
        COMPILE_DEFINITIONS HAVE_LIBRDKAFKA INCLUDE_DIRECTORIES "${rdkafka_INCLUDE_DIRS}")
endif()
