# Defines the target skipstone_arrow: Arrow, its compute kernels and libparquet.
#
# They are those inside the pyarrow wheel, of which stage.cmake makes our own copies, or else those
# of the installed CMake packages.
add_library(skipstone_arrow INTERFACE)

if(SKIPSTONE_ARROW_FROM_PYARROW)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c "import pyarrow; print(pyarrow.__path__[0], end='')"
    OUTPUT_VARIABLE SKIPSTONE_PYARROW_DIR
    COMMAND_ERROR_IS_FATAL ANY)
  # The link gives the headers the same relative path in every build, which lets ccache hit.
  file(CREATE_LINK "${SKIPSTONE_PYARROW_DIR}/include" "${PROJECT_BINARY_DIR}/arrow-include" SYMBOLIC)
  # CMake exports no path inside the checkout, where .venv is, so the installed package adds it.
  target_include_directories(skipstone_arrow SYSTEM INTERFACE
    "$<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/arrow-include>")
  foreach(name parquet arrow_compute arrow_s3 arrow)
    set(library "${SKIPSTONE_PYARROW_DIR}/lib${name}.so.${SKIPSTONE_ARROW_MAJOR}00")
    if(NOT EXISTS "${library}")
      message(FATAL_ERROR "${library} is missing: install pyarrow ${SKIPSTONE_ARROW_MAJOR}.0")
    endif()
    list(APPEND SKIPSTONE_ARROW_FILES "${library}")
  endforeach()
  target_link_libraries(skipstone_arrow INTERFACE ${SKIPSTONE_ARROW_FILES})
else()
  find_package(Arrow ${SKIPSTONE_ARROW_MAJOR} REQUIRED)
  find_package(ArrowCompute REQUIRED)
  find_package(Parquet REQUIRED)
  set(SKIPSTONE_ARROW_PACKAGES Arrow ArrowCompute Parquet)
  target_link_libraries(skipstone_arrow INTERFACE
    Parquet::parquet_shared ArrowCompute::arrow_compute_shared Arrow::arrow_shared)
  if(ARROW_S3)
    find_package(ArrowS3 REQUIRED)
    list(APPEND SKIPSTONE_ARROW_PACKAGES ArrowS3)
    target_link_libraries(skipstone_arrow INTERFACE ArrowS3::arrow_s3_shared)
  endif()
endif()
