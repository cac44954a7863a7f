find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)
set(headers "${SKIPSTONE_TOOLS}/python/include/python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}")
if(EXISTS "${headers}")
  set(Python_INCLUDE_DIR "${headers}")
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module
  ${SKBUILD_SABI_COMPONENT})
execute_process(
  COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE
  COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# A wheel for Python 3.12 or later serves all of them.
if(SKBUILD_SABI_COMPONENT)
  set(abi STABLE_ABI)
endif()
file(GLOB sources CONFIGURE_DEPENDS bindings/*.cc)
# The linker takes each inline function from here first, so these must not be optimised for size.
nanobind_add_module(_core ${abi} NB_STATIC NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(_core PRIVATE skipstone)
set_target_properties(_core PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
get_target_property(suffix _core SUFFIX)
skipstone_stage(stage_core _core PyInit__core _core${suffix} "$ORIGIN/lib")

if(SKBUILD)
  install(PROGRAMS "${SKIPSTONE_STAGE}/_core${suffix}" DESTINATION skipstone)
  install(DIRECTORY "${SKIPSTONE_STAGE}/include" "${SKIPSTONE_STAGE}/lib" DESTINATION skipstone
    USE_SOURCE_PERMISSIONS)
  install(FILES _skipstone_command.py DESTINATION .)
endif()
