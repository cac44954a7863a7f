add_executable(race_canary canary.cc)
target_link_libraries(race_canary PRIVATE skipstone_io)
add_test(NAME race_canary COMMAND race_canary)
set_tests_properties(race_canary PROPERTIES PASS_REGULAR_EXPRESSION "data race .*canary.cc")
