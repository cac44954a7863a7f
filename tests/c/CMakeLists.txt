# A C99 program. It links the layers themselves, so that the sanitizers see all of them.
enable_language(C)
add_executable(c_test c_test.c)
# The options of the folder are for the C++ compiler.
set_target_properties(c_test PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF UNITY_BUILD OFF
  COMPILE_OPTIONS "-Wall;-Wextra;-Wpedantic;-Werror")
target_include_directories(c_test PRIVATE "${PROJECT_SOURCE_DIR}/include")
target_link_libraries(c_test PRIVATE "$<LINK_ONLY:skipstone_c>")
add_test(NAME c COMMAND c_test "${PROJECT_SOURCE_DIR}/examples/graph")
