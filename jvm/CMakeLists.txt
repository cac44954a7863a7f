# The Spark connector: a jar, and the library of its native methods, both beside libskipstone.so.
option(SKIPSTONE_JVM "Build the Spark connector if a JDK and Maven are installed" ON)
add_custom_target(skipstone_jvm)
if(NOT SKIPSTONE_JVM)
  return()
endif()

list(APPEND CMAKE_PROGRAM_PATH "${SKIPSTONE_TOOLS}/java/bin" "${SKIPSTONE_TOOLS}/maven/bin")
find_package(Java 17 QUIET COMPONENTS Development)
find_program(SKIPSTONE_MAVEN mvn)
if(Java_Development_FOUND)
  file(REAL_PATH "${Java_JAVAC_EXECUTABLE}" javac)
  cmake_path(GET javac PARENT_PATH java_bin)
  cmake_path(GET java_bin PARENT_PATH JAVA_HOME)
  # The headers are all that it takes, and a headless JDK has no more.
  find_package(JNI QUIET OPTIONAL_COMPONENTS JVM)
endif()
if(NOT JNI_FOUND OR NOT SKIPSTONE_MAVEN)
  message(WARNING "The Spark connector is left out: it needs a JDK (17 or later) and Maven.")
  # Look again once `make` has fetched more tools.
  file(GLOB tools CONFIGURE_DEPENDS "${SKIPSTONE_TOOLS}/*")
  return()
endif()

add_library(skipstone_jni MODULE src/main/cpp/native.cc)
target_link_libraries(skipstone_jni PRIVATE skipstone_shared JNI::JNI)
set_target_properties(skipstone_jni PROPERTIES
  CXX_STANDARD 17
  CXX_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY "${SKIPSTONE_STAGE}/lib"
  BUILD_WITH_INSTALL_RPATH ON
  INSTALL_RPATH "$ORIGIN")

set(jar "${SKIPSTONE_STAGE}/lib/skipstone-spark.jar")
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/main/java/* src/main/resources/*)
add_custom_command(OUTPUT "${jar}"
  COMMAND "${CMAKE_COMMAND}" -E env "JAVA_HOME=${JAVA_HOME}"
    "${SKIPSTONE_MAVEN}" --batch-mode --quiet --file "${CMAKE_CURRENT_SOURCE_DIR}/pom.xml"
    "-Drevision=${PROJECT_VERSION}" "-Doutput=${CMAKE_CURRENT_BINARY_DIR}/maven" package
  COMMAND "${CMAKE_COMMAND}" -E copy "${CMAKE_CURRENT_BINARY_DIR}/maven/skipstone-spark.jar" "${jar}"
  DEPENDS pom.xml ${sources}
  COMMENT "Building the Spark connector with Maven"
  VERBATIM)
add_custom_target(skipstone_jar DEPENDS "${jar}")
add_dependencies(skipstone_jvm skipstone_jni skipstone_jar)
