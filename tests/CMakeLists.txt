find_package(GTest)
if(NOT GTest_FOUND)
  message(FATAL_ERROR "GoogleTest is missing: install libgtest-dev (Debian) or gtest-devel (Fedora)")
endif()

# One executable per layer, from tests/cpp/<layer>/.
skipstone_sources_by_layer("${CMAKE_CURRENT_SOURCE_DIR}/cpp" TESTS)
foreach(layer IN LISTS SKIPSTONE_LAYERS)
  if(TESTS_${layer})
    string(MAKE_C_IDENTIFIER ${layer}_test test)
    add_executable(${test} ${TESTS_${layer}})
    target_include_directories(${test} PRIVATE cpp)
    target_compile_definitions(${test} PRIVATE SKIPSTONE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
    target_compile_options(${test} PRIVATE -O0)  # Tests are quicker to run than to optimise.
    target_link_libraries(${test} PRIVATE ${LIBRARY_${layer}} GTest::gtest_main)
    add_test(NAME ${layer} COMMAND ${test})
  endif()
endforeach()
# The writer's faults take longer than all other tests together, so two processes share them.
add_test(NAME sources/ducklake/write:2 COMMAND sources_ducklake_write_test)
set_tests_properties(sources/ducklake/write PROPERTIES
  ENVIRONMENT "GTEST_TOTAL_SHARDS=2;GTEST_SHARD_INDEX=0")
set_tests_properties(sources/ducklake/write:2 PROPERTIES
  ENVIRONMENT "GTEST_TOTAL_SHARDS=2;GTEST_SHARD_INDEX=1")
# The release build kills a verb at each of its calls. Under the sanitizers that would take too long.
target_compile_definitions(sources_ducklake_write_test PRIVATE
  SKIPSTONE_FAULT_STEP=$<IF:$<BOOL:${SKIPSTONE_SANITIZE}>,7,1>)
target_include_directories(sources_ducklake_write_test SYSTEM PRIVATE ${SQLite3_INCLUDE_DIRS})
set_target_properties(api_test PROPERTIES UNITY_BUILD OFF)  # Its files use the same private names.

add_subdirectory(c)

# One fuzzer per file, from tests/fuzz/<layer>/. Without libFuzzer they are only compiled.
skipstone_sources_by_layer("${CMAKE_CURRENT_SOURCE_DIR}/fuzz" FUZZERS)
foreach(layer IN LISTS SKIPSTONE_LAYERS)
  foreach(source IN LISTS FUZZERS_${layer})
    cmake_path(GET source STEM name)
    if(SKIPSTONE_FUZZ)
      add_executable(${name} ${source})
      target_link_options(${name} PRIVATE -fsanitize=fuzzer)
    else()
      add_library(${name} OBJECT EXCLUDE_FROM_ALL ${source})
    endif()
    target_link_libraries(${name} PRIVATE ${LIBRARY_${layer}})
  endforeach()
endforeach()

if(SKIPSTONE_TSAN)
  add_subdirectory(tsan)
endif()
