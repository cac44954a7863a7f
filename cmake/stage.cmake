# Lays out the built files of the Python package in SKIPSTONE_STAGE, from where they go into a wheel
# or a checkout. With the Arrow of the pyarrow wheel, lib/ there gets renamed copies of Arrow and
# SQLite, and the staged binaries use those.
set(SKIPSTONE_STAGE "${PROJECT_BINARY_DIR}/stage")

if(SKIPSTONE_ARROW_FROM_PYARROW)
  set(carry_script "${PROJECT_SOURCE_DIR}/scripts/carry.py")
  # Outside a wheel, symbols stay for profilers.
  set(carry "${Python_EXECUTABLE}" "${carry_script}" $<$<BOOL:${SKBUILD}>:--strip>)
  set(carried_names "${PROJECT_BINARY_DIR}/carried-symbols.txt")
  set(carried ${SKIPSTONE_ARROW_FILES} ${SQLite3_LIBRARIES})
  foreach(plugin gcs azure)  # See io/store_plugins.h.
    list(APPEND carried "${SKIPSTONE_PYARROW_DIR}/libarrow_${plugin}.so.${SKIPSTONE_ARROW_MAJOR}00")
  endforeach()
  add_custom_command(OUTPUT "${carried_names}" VERBATIM COMMAND_EXPAND_LISTS
    COMMAND ${carry} libraries "${SKIPSTONE_STAGE}/lib" "${carried_names}" ${carried}
    DEPENDS "${carry_script}" ${carried}
    COMMENT "Copying Arrow and SQLite under names of our own")
  add_custom_target(carried_libraries DEPENDS "${carried_names}")
  file(GLOB licenses "${SKIPSTONE_PYARROW_DIR}-${SKIPSTONE_ARROW_MAJOR}.*.dist-info/licenses/*")
  file(COPY ${licenses} DESTINATION "${SKIPSTONE_STAGE}/lib/arrow-license")
endif()

# Makes `library` export only what matches `exports`, and defines the target `name`, which puts it at
# `path` in the stage. `run_path` leads from there to lib/.
function(skipstone_stage name library exports path run_path)
  # Hidden visibility alone would still export the inline members of Arrow's classes.
  set(script "${CMAKE_CURRENT_BINARY_DIR}/${library}.map")
  file(CONFIGURE OUTPUT "${script}" CONTENT "{ global: ${exports}; local: *; };\n")
  target_link_options(${library} PRIVATE "LINKER:--version-script=${script}")

  set(staged "${SKIPSTONE_STAGE}/${path}")
  if(NOT SKBUILD)
    string(JOIN : run_path ${run_path} ${CMAKE_BUILD_RPATH})
  endif()
  if(SKIPSTONE_ARROW_FROM_PYARROW)
    add_custom_command(OUTPUT "${staged}" VERBATIM COMMAND_EXPAND_LISTS
      COMMAND ${carry} binary "$<TARGET_FILE:${library}>" "${staged}" "${carried_names}" "${run_path}"
      DEPENDS ${library} carried_libraries "${carried_names}")
  else()
    add_custom_command(OUTPUT "${staged}" VERBATIM
      COMMAND "${CMAKE_COMMAND}" -E copy "$<TARGET_FILE:${library}>" "${staged}"
      DEPENDS ${library})
  endif()
  add_custom_target(${name} ALL DEPENDS "${staged}")
endfunction()
