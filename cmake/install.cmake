# Installs the headers, the static libraries, the package behind find_package(skipstone), and
# libskipstone.so.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/skipstone")

install(DIRECTORY include/skipstone TYPE INCLUDE)
install(DIRECTORY "${SKIPSTONE_STAGE}/lib/" TYPE LIB USE_SOURCE_PERMISSIONS)
install(TARGETS skipstone skipstone_options skipstone_arrow ${SKIPSTONE_LIBRARIES} EXPORT skipstone
  ARCHIVE DESTINATION "${CMAKE_INSTALL_LIBDIR}/skipstone"
  INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(EXPORT skipstone NAMESPACE skipstone:: FILE skipstone-targets.cmake
  DESTINATION "${package_dir}")

configure_file(cmake/skipstone-config.cmake.in skipstone-config.cmake @ONLY)
write_basic_package_version_file(skipstone-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES
  "${PROJECT_BINARY_DIR}/skipstone-config.cmake"
  "${PROJECT_BINARY_DIR}/skipstone-config-version.cmake"
  DESTINATION "${package_dir}")
