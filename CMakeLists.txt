cmake_minimum_required(VERSION 3.25)
project(skipstone VERSION 0.1.0 LANGUAGES CXX)

option(SKIPSTONE_PYTHON "Build the Python extension module" OFF)
option(SKIPSTONE_ARROW_FROM_PYARROW "Take Arrow from the pyarrow wheel, and not from the system"
  ${SKIPSTONE_PYTHON})
option(SKIPSTONE_TESTS "Build the C++ tests" OFF)
option(SKIPSTONE_SANITIZE "Build with ASan and UBSan, and with Clang the fuzzers too" OFF)
option(SKIPSTONE_TSAN "Build with ThreadSanitizer" OFF)
option(SKIPSTONE_UNITY "Compile each layer in batches: a faster first build, slower edits" ON)

set(SKIPSTONE_TOOLS "${PROJECT_SOURCE_DIR}/.venv/tools" CACHE PATH
  "A folder of prefixes to search for SQLite, libpq, Python's headers and GoogleTest")

# Arrow keeps no ABI between major versions. pyproject.toml builds with the same pyarrow.
set(SKIPSTONE_ARROW_MAJOR 27)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O3 -DNDEBUG")
# Otherwise most of a build would go to parsing Arrow's headers again for each file.
set(CMAKE_UNITY_BUILD ${SKIPSTONE_UNITY})
set(CMAKE_UNITY_BUILD_BATCH_SIZE 32)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER "${CCACHE}")
endif()

if(SKIPSTONE_SANITIZE)
  # Whole layers, so that private names that clash are found wherever a batch happens to end.
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
  set(CMAKE_CXX_FLAGS_RELEASE "-O0 -g1 -DNDEBUG -D_GLIBCXX_ASSERTIONS")  # -O1 takes far longer to build.
  # Arrow's wheel hides some type information, which the vptr check needs.
  add_compile_options(-fsanitize=address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined -fno-sanitize=vptr)
  if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
    set(SKIPSTONE_FUZZ ON)
    add_compile_options(-fsanitize=fuzzer-no-link
      "-fsanitize-ignorelist=${PROJECT_SOURCE_DIR}/cmake/sanitizer_exceptions.txt")
  endif()
elseif(SKIPSTONE_TSAN)
  set(CMAKE_CXX_FLAGS_RELEASE "-O0 -g1 -DNDEBUG")
  add_compile_options(-fsanitize=thread)
  add_link_options(-fsanitize=thread)
endif()

# What the system lacks, `make` has put here. A build by pip gets it itself.
if(SKBUILD)
  execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND "${Python_EXECUTABLE}"
    "${PROJECT_SOURCE_DIR}/scripts/install_tools.py" pip "${PROJECT_BINARY_DIR}" "${SKIPSTONE_TOOLS}")
endif()
# By name, since the other tools bring a SQLite and a C++ library that must not replace the system's.
foreach(tool sqlite rapidjson libpq gtest)
  list(APPEND CMAKE_PREFIX_PATH "${SKIPSTONE_TOOLS}/${tool}" "${PROJECT_BINARY_DIR}/tools/${tool}")
endforeach()
if(EXISTS "${SKIPSTONE_TOOLS}/libpq/lib")
  list(APPEND CMAKE_BUILD_RPATH "${SKIPSTONE_TOOLS}/libpq/lib")
endif()

find_package(Threads REQUIRED)
find_package(SQLite3 3.31 REQUIRED)
# Only the header: the library is loaded when a PostgreSQL catalog is first used.
find_path(LIBPQ_INCLUDE_DIR libpq-fe.h PATH_SUFFIXES postgresql pgsql REQUIRED)
find_path(RAPIDJSON_INCLUDE_DIR rapidjson/reader.h REQUIRED)
include(cmake/arrow.cmake)

add_library(skipstone_options INTERFACE)
target_include_directories(skipstone_options INTERFACE
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include;${PROJECT_SOURCE_DIR}/src>")
target_compile_options(skipstone_options INTERFACE
  "$<BUILD_INTERFACE:-Wall;-Wextra;-Wno-missing-field-initializers>")
# GCC 12 reports the first two within its own library. It takes a batch's files for headers,
# which causes the third.
set(false_reports -Wno-maybe-uninitialized -Wno-restrict -Wno-subobject-linkage)
target_compile_options(skipstone_options INTERFACE
  "$<BUILD_INTERFACE:$<$<CXX_COMPILER_ID:GNU>:${false_reports}>>")
target_compile_definitions(skipstone_options INTERFACE
  "$<BUILD_INTERFACE:SKIPSTONE_VERSION=\"${PROJECT_VERSION}\">")
target_link_libraries(skipstone_options INTERFACE skipstone_arrow Threads::Threads)

# A library for each layer. Its tests link only it and what it needs.
include(cmake/layer_graph.cmake)
skipstone_sources_by_layer("${PROJECT_SOURCE_DIR}/src" SOURCES)
foreach(layer IN LISTS SKIPSTONE_LAYERS)
  string(MAKE_C_IDENTIFIER skipstone_${layer} LIBRARY_${layer})
  add_library(${LIBRARY_${layer}} STATIC ${SOURCES_${layer}})
  target_link_libraries(${LIBRARY_${layer}} PUBLIC skipstone_options)
  target_include_directories(${LIBRARY_${layer}} SYSTEM PUBLIC
    "$<BUILD_INTERFACE:${RAPIDJSON_INCLUDE_DIR}>")
  foreach(needed IN LISTS NEEDS_${layer})
    target_link_libraries(${LIBRARY_${layer}} PUBLIC ${LIBRARY_${needed}})
  endforeach()
  list(APPEND SKIPSTONE_LIBRARIES ${LIBRARY_${layer}})
endforeach()
add_custom_target(check_layers VERBATIM COMMAND "${CMAKE_COMMAND}" "-DSRC=${PROJECT_SOURCE_DIR}/src"
  -P "${PROJECT_SOURCE_DIR}/cmake/check_layers.cmake")
add_dependencies(skipstone_api check_layers)

target_include_directories(skipstone_sources_ducklake_sql SYSTEM PRIVATE
  ${SQLite3_INCLUDE_DIRS} "${LIBPQ_INCLUDE_DIR}")
target_link_libraries(skipstone_sources_ducklake_sql PRIVATE ${SQLite3_LIBRARIES} ${CMAKE_DL_LIBS})
add_library(skipstone INTERFACE)
target_link_libraries(skipstone INTERFACE skipstone_api)
target_compile_features(skipstone INTERFACE cxx_std_20)
add_library(skipstone::skipstone ALIAS skipstone)

# A sanitizer's runtime belongs in a program, so those builds make only the tests.
if(NOT SKIPSTONE_SANITIZE AND NOT SKIPSTONE_TSAN)
  include(cmake/stage.cmake)
  include(cmake/c_library.cmake)
  if(SKIPSTONE_PYTHON)
    add_subdirectory(python)
    add_custom_target(stage ALL)
    add_dependencies(stage stage_core stage_c)
    add_subdirectory(jvm)
    add_dependencies(stage skipstone_jvm)
  endif()
  if(NOT SKBUILD)
    include(cmake/install.cmake)
  endif()
endif()
if(SKIPSTONE_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()
