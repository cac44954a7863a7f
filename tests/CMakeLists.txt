find_package(GTest)
if(NOT GTest_FOUND)
  message(FATAL_ERROR "GoogleTest is missing: install libgtest-dev (Debian) or gtest-devel (Fedora)")
endif()

# One executable per layer, from tests/cpp/<layer>/.
foreach(layer IN LISTS SKIPSTONE_LAYERS)
  file(GLOB sources CONFIGURE_DEPENDS cpp/${layer}/*.cc)
  if(sources)
    add_executable(${layer}_test ${sources})
    target_include_directories(${layer}_test PRIVATE cpp)
    target_compile_definitions(${layer}_test PRIVATE
      SKIPSTONE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
    target_compile_options(${layer}_test PRIVATE -O0)  # Tests are quicker to run than to optimise.
    target_link_libraries(${layer}_test PRIVATE skipstone_through_${layer} GTest::gtest_main)
    add_test(NAME ${layer} COMMAND ${layer}_test)
  endif()
endforeach()
target_include_directories(write_test SYSTEM PRIVATE ${SQLite3_INCLUDE_DIRS})
set_target_properties(api_test PROPERTIES UNITY_BUILD OFF)  # Its files use the same private names.

# One fuzzer per file, from tests/fuzz/<layer>/. Without libFuzzer they are only compiled.
foreach(layer IN LISTS SKIPSTONE_LAYERS)
  file(GLOB sources CONFIGURE_DEPENDS fuzz/${layer}/*.cc)
  foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    if(SKIPSTONE_FUZZ)
      add_executable(${name} ${source})
      target_link_options(${name} PRIVATE -fsanitize=fuzzer)
    else()
      add_library(${name} OBJECT EXCLUDE_FROM_ALL ${source})
    endif()
    target_link_libraries(${name} PRIVATE skipstone_through_${layer})
  endforeach()
endforeach()

if(SKIPSTONE_TSAN)
  add_subdirectory(tsan)
endif()
