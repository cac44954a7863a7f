# libskipstone.so: the layer c, with the same objects of the engine that the Python module has.
# A library needs a source of its own.
file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/shared.cc" CONTENT "")
add_library(skipstone_shared SHARED "${PROJECT_BINARY_DIR}/shared.cc")
set_target_properties(skipstone_shared PROPERTIES OUTPUT_NAME skipstone)
target_include_directories(skipstone_shared INTERFACE "${PROJECT_SOURCE_DIR}/include")
target_link_libraries(skipstone_shared PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,skipstone_c>")
# Our threads and buffers outlive dlclose().
target_link_options(skipstone_shared PRIVATE LINKER:-z,nodelete,-z,defs,--gc-sections)

skipstone_stage(stage_c skipstone_shared "skipstone_*" lib/libskipstone.so "$ORIGIN")
configure_file(include/skipstone/skipstone.h "${SKIPSTONE_STAGE}/include/skipstone/skipstone.h"
  COPYONLY)
