# Fails if a file includes a layer that layers.cmake does not let it reach, or if a layer below
# api/ includes a class that api/ implements.
#   cmake -DSRC=FOLDER -P check_layers.cmake
cmake_minimum_required(VERSION 3.25)
include("${CMAKE_CURRENT_LIST_DIR}/layer_graph.cmake")

# The public headers of options, results and interfaces, which any layer may include. Every other
# one belongs to api/.
set(plain "^skipstone/(.*_options|context|decoder|error|expr|filter|index|report|run|write)\\.h$")

file(GLOB_RECURSE files RELATIVE "${SRC}" "${SRC}/*.cc" "${SRC}/*.h")
foreach(file IN LISTS files)
  skipstone_layer_of(${file} layer)
  file(STRINGS "${SRC}/${file}" lines REGEX "^#include \"")
  list(TRANSFORM lines REPLACE "^#include \"([^\"]*)\".*" "\\1")
  foreach(header IN LISTS lines)
    skipstone_layer_of(${header} included)
    if(header MATCHES "^skipstone/" AND NOT header MATCHES "${plain}")
      set(included api)
    endif()
    if(included AND NOT included IN_LIST REACHES_${layer})
      string(APPEND faults "\n ${file} includes ${header}, but ${layer} does not depend on ${included}")
    endif()
  endforeach()
endforeach()
file(GLOB public RELATIVE "${SRC}/../include" "${SRC}/../include/skipstone/*.h")
list(FILTER public INCLUDE REGEX "${plain}")
foreach(file IN LISTS public)
  file(STRINGS "${SRC}/../include/${file}" lines REGEX "^#include \"")
  list(TRANSFORM lines REPLACE "^#include \"([^\"]*)\".*" "\\1")
  list(FILTER lines EXCLUDE REGEX "${plain}")
  foreach(header IN LISTS lines)
    string(APPEND faults "\n ${file}, which any layer may include, includes ${header}")
  endforeach()
endforeach()
if(faults)
  message(FATAL_ERROR "Includes that cmake/layers.cmake does not allow:${faults}")
endif()
