add_executable(race_canary canary.cc)
target_link_libraries(race_canary PRIVATE skipstone_through_io)
add_test(NAME race_canary COMMAND race_canary)
set_tests_properties(race_canary PROPERTIES PASS_REGULAR_EXPRESSION "data race .*canary.cc")

# Without optimisation, most of a build's time goes to parsing these again for every file.
set(headers <algorithm> <chrono> <filesystem> <functional> <map> <mutex> <ranges> <set>
  <arrow/api.h> <parquet/schema.h>)
target_precompile_headers(skipstone_through_io PRIVATE ${headers})
target_precompile_headers(io_test PRIVATE ${headers} <random> <gtest/gtest.h>)
list(REMOVE_ITEM SKIPSTONE_LAYERS io)
foreach(layer IN LISTS SKIPSTONE_LAYERS)
  target_precompile_headers(skipstone_through_${layer} REUSE_FROM skipstone_through_io)
  if(TARGET ${layer}_test)
    target_precompile_headers(${layer}_test REUSE_FROM io_test)
  endif()
endforeach()
