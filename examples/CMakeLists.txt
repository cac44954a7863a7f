# A project of its own, which links an installed Skipstone:
#   cmake -S examples -B build/examples -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build/examples
cmake_minimum_required(VERSION 3.25)
project(skipstone_examples LANGUAGES CXX)

# Skipstone's own build includes this folder too, so that it is linted.
if(NOT TARGET skipstone::skipstone)
  find_package(skipstone 0.1 REQUIRED)
endif()

add_executable(scan_example scan.cc)
target_link_libraries(scan_example PRIVATE skipstone::skipstone)
