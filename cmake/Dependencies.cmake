# The oldest versions are those of Rocky Linux 8.
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(glib REQUIRED IMPORTED_TARGET glib-2.0>=2.56)
pkg_check_modules(inih REQUIRED IMPORTED_TARGET inih)
pkg_check_modules(jansson REQUIRED IMPORTED_TARGET jansson>=2.11)
pkg_check_modules(libbpf REQUIRED IMPORTED_TARGET libbpf>=0.5)
pkg_check_modules(libelf REQUIRED IMPORTED_TARGET libelf)
pkg_check_modules(curl REQUIRED IMPORTED_TARGET libcurl>=7.61)
pkg_check_modules(microhttpd REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.59)
pkg_check_modules(munge REQUIRED IMPORTED_TARGET munge)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-0.1)
pkg_check_modules(sqlite REQUIRED IMPORTED_TARGET sqlite3>=3.26)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd>=1.4)
pkg_check_modules(zlib REQUIRED IMPORTED_TARGET zlib)

# Makes any use of a newer GLib function a warning, and so an error.
target_compile_definitions(PkgConfig::glib INTERFACE
    GLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_56 GLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_56)
