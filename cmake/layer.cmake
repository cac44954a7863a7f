# skipstone_add_layer(LAYER BELOW) defines skipstone_through_LAYER from src/LAYER/.
#
# Most of a build's time would go to parsing Arrow's headers and to optimising code that runs once
# per query. So a layer's files are compiled in batches (a unity build), each at one of three levels.

# Layers whose loops run for every value get -O3, and the others -O2.
set(SKIPSTONE_KERNEL_LAYERS filter parquet exec graph)

# These run once per query, commit or catalog statement, and get -O1. Each is the start of a path.
set(SKIPSTONE_COLD_SOURCES
  api/
  ducklake/catalog ducklake/commit ducklake/conflicts ducklake/create_catalog ducklake/expiry
  ducklake/inlined_tables ducklake/name_mapping ducklake/schema_changes ducklake/table_definition
  ducklake/table_statistics
  filter/arrow_filter filter/arrow_translation filter/bind filter/column_names filter/sql_
  graph/bind_ graph/cypher_ graph/graph_state graph/join_order graph/lowering graph/match_plan
  graph/term_
  write/append_messages write/define write/expire write/register write/table_write)

function(skipstone_add_layer layer below)
  set(library skipstone_through_${layer})
  file(GLOB sources CONFIGURE_DEPENDS src/${layer}/*.cc)
  add_library(${library} STATIC)
  target_link_libraries(${library} PUBLIC ${below})

  if(SKIPSTONE_OPTIMISE)
    list(JOIN SKIPSTONE_COLD_SOURCES "|" starts)
    set(cold ${sources})
    list(FILTER cold INCLUDE REGEX "/src/(${starts})[^/]*$")
    if(cold)
      list(REMOVE_ITEM sources ${cold})
      add_library(skipstone_cold_${layer} OBJECT ${cold})
      target_link_libraries(skipstone_cold_${layer} PRIVATE skipstone_options)
      target_compile_options(skipstone_cold_${layer} PRIVATE -O1)
      list(APPEND sources $<TARGET_OBJECTS:skipstone_cold_${layer}>)
    endif()
    if(layer IN_LIST SKIPSTONE_KERNEL_LAYERS)
      target_compile_options(${library} PRIVATE -O3)
    endif()
  endif()
  target_sources(${library} PRIVATE ${sources})
endfunction()
