// Any text is either a query error or a query, and a query gives a valid table or a query error.
#include <arrow/array/array_base.h>
#include <arrow/json/from_string.h>
#include <arrow/table.h>

#include <chrono>
#include <cstddef>
#include <cstdint>

#include "graph/run/run_query.h"

namespace skipstone::graph {
namespace {

std::chrono::steady_clock::time_point deadline;

std::shared_ptr<arrow::Array> Json(const TypePtr& type, const std::string& json) {
  return arrow::json::ArrayFromJSONString(type, json).ValueOrDie();
}

RowSource SourceOf(const std::map<std::string, std::shared_ptr<arrow::Array>>& columns) {
  arrow::FieldVector fields;
  arrow::ArrayVector arrays;
  for (const auto& [name, array] : columns) {
    fields.push_back(arrow::field(name, array->type()));
    arrays.push_back(array);
  }
  return {.rows = arrow::Table::Make(arrow::schema(fields), arrays)};
}

GraphState SampleGraph() {
  // A few bytes of pattern can ask for more matches than there is time or room for.
  const auto too_late = [] { return std::chrono::steady_clock::now() > deadline; };
  GraphState graph({GraphMode::kMemory, Context::Make({.memory_bytes = 16 << 20,
                                                       .threads = 2,
                                                       .interrupted = too_late,
                                                       .on_warning = [](const std::string&) {}})
                                            .ValueOrDie()});
  const RowSource nodes =
      SourceOf({{"id", Json(arrow::int64(), "[1, 2, 3]")},
                {"s", Json(arrow::utf8(), R"(["a%", null, ""])")},
                {"f", Json(arrow::float32(), "[NaN, 0.5, null]")},
                {"m", Json(arrow::decimal128(9, 2), R"(["1.50", null, "-7.25"])")},
                {"b", Json(arrow::boolean(), "[true, null, false]")},
                {"d", Json(arrow::date32(), "[0, null, 9000]")},
                {"l", Json(arrow::list(arrow::int8()), "[[1], null, []]")}});
  const RowSource edges = SourceOf({{"src", Json(arrow::int32(), "[1, 1, 2, 3, null]")},
                                    {"dst", Json(arrow::int32(), "[2, 2, 3, 3, 1]")},
                                    {"w", Json(arrow::int64(), "[7, null, -1, 0, 2]")}});
  Status status = graph.AddNodes("N", nodes, "id");
  status &= graph.AddRelationships("r", edges, {"N", "N"}, {"src", "dst"});
  if (!status.ok()) status.Abort();
  return graph;
}

}  // namespace
}  // namespace skipstone::graph

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace skipstone;
  using namespace skipstone::graph;
  static const GraphState graph = SampleGraph();
  static const CypherOptions options = {{{"one", {Json(arrow::float64(), "[0.5]")}},
                                         {"list", {Json(arrow::int64(), "[2, null]"), true}}}};
  deadline = std::chrono::steady_clock::now();
  const auto profile = RunCypher(graph, {reinterpret_cast<const char*>(data), size}, options, true);
  const Status status = profile.ok() ? profile->result->ValidateFull() : profile.status();
  if (status.ok()) return 0;
  const bool is_expected = KindOf(status) == ErrorKind::kQuery || status.IsCancelled() ||
                           status.message().starts_with("the memory budget");
  if (!is_expected) status.Abort();
  return 0;
}
