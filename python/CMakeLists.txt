find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)
set(headers "${SKIPSTONE_TOOLS}/python/include/python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}")
if(EXISTS "${headers}")
  set(Python_INCLUDE_DIR "${headers}")
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(
  COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE
  COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# Symbols stay for profilers. Building a wheel strips them.
file(GLOB sources CONFIGURE_DEPENDS bindings/*.cc)
# The linker takes each inline function from here first, so these must not be optimised for size.
nanobind_add_module(_core NB_STATIC NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(_core PRIVATE skipstone
  "${SKIPSTONE_PYARROW_DIR}/libarrow_python.so.${SKIPSTONE_ARROW_MAJOR}00")
set_target_properties(_core PROPERTIES
  INSTALL_RPATH "$ORIGIN/../pyarrow" UNITY_BUILD_BATCH_SIZE 0)
if(SKBUILD)
  install(TARGETS _core LIBRARY DESTINATION skipstone)
  install(FILES _skipstone_command.py DESTINATION .)
endif()
