// Reports are dataclasses in Python, which anyone may make. Their text comes from the engine.
#include "skipstone/text.h"

#include <arrow/type.h>

#include <string>
#include <type_traits>
#include <vector>

#include "base/display.h"
#include "call.h"
#include "classes.h"
#include "convert.h"

namespace skipstone::python {
namespace {

// Keeps lone surrogates, which Escaped() knows.
std::string AnyText(nb::handle text) {
  return std::string(View(nb::cast<nb::bytes>(text.attr("encode")("utf-8", "surrogatepass"))));
}

template <typename Convert>
auto VectorOf(nb::handle items, const Convert& convert) {
  std::vector<std::invoke_result_t<Convert, nb::handle>> all;
  for (const nb::handle item : items) all.push_back(convert(item));
  return all;
}

// Reads the attributes of a report.
struct Report {
  Report(nb::handle object) : object(object) {}

  // -1 for None.
  int64_t Int(const char* name) const {
    const nb::object value = object.attr(name);
    return value.is_none() ? -1 : nb::cast<int64_t>(value);
  }
  std::string Str(const char* name) const { return AnyText(object.attr(name)); }
  template <typename Convert>
  auto List(const char* name, const Convert& convert) const {
    return VectorOf(object.attr(name), convert);
  }

  nb::handle object;
};

Stats ToStats(Report r) {
  return {r.Int("data_files_opened"), r.Int("delete_files_opened"), r.Int("footers_read"),
          r.Int("pages_read"),        r.Int("read_calls"),          r.Int("bytes_read"),
          r.Int("fallback_decodes"),  r.Int("bytes_written"),       r.Int("manifests_read")};
}

IndexCoverage ToCoverage(Report r) {
  IndexKind kind = IndexKind::kZoneMap;
  for (const IndexKind other : {IndexKind::kBloom, IndexKind::kBTree, IndexKind::kBitmap}) {
    if (r.Str("kind") == KindName(other)) kind = other;
  }
  return {r.Str("column"), kind, r.Int("files_covered"), r.Int("files_total")};
}

ExplainLevel ToLevel(Report r) {
  return {r.Str("unit"), r.Str("evidence"), r.Int("total"), r.Int("skipped"),
          r.Int("fully_matched")};
}

StripRun ToStripRun(Report r) {
  using enum StripRun::Kind;
  const std::string kind = r.Str("kind");
  return {kind == "skipped" ? kSkipped : (kind == "read" ? kRead : kMatched),
          nb::cast<double>(r.object.attr("share"))};
}

Explanation ToExplanation(Report r) {
  return {r.List("levels", ToLevel),      r.Int("rows_to_read"),      r.Int("rows_fully_matched"),
          r.Int("bytes_to_read"),         r.Int("bytes_in_files"),    r.List("notes", AnyText),
          r.List("coverage", ToCoverage), r.List("strip", ToStripRun)};
}

Lie ToLie(Report r) {
  return {r.Str("path"),     r.Str("zone"),
          r.Str("evidence"), nb::cast<bool>(r.object.attr("claimed_all")),
          r.Int("rows"),     r.Int("matching_rows")};
}

Verification ToVerification(Report r) {
  return {r.Int("rows_with_skipping"), r.Int("rows_without_skipping"), r.Int("zones_checked"),
          r.List("lies", ToLie)};
}

TableInfo ToTableInfo(Report r) {
  return {r.Int("files"),
          r.Int("bytes"),
          r.Int("rows"),
          r.Int("row_groups"),
          r.Int("row_groups_with_page_index"),
          r.Int("row_groups_with_bloom_filter"),
          r.List("partition_columns", AnyText),
          r.List("codecs", AnyText),
          r.List("writers", AnyText),
          r.List("coverage", ToCoverage),
          r.List("notes", AnyText)};
}

WriteResult ToWriteResult(Report r) {
  return {r.Int("snapshot_id"),   r.Int("rows_inserted"),          r.Int("rows_updated"),
          r.Int("rows_deleted"),  r.Int("first_row_id"),           r.Int("files_added"),
          r.Int("files_removed"), r.Int("already_committed") != 0, r.Int("dry_run") != 0};
}

GraphStep ToGraphStep(Report r) {
  GraphStep step{r.Str("description"), r.Int("estimated_rows"), r.Int("rows_reached"),
                 r.Int("rows")};
  for (const auto [variable, how] : nb::cast<nb::dict>(r.object.attr("lookups"))) {
    step.lookups.emplace(AnyText(variable), AnyText(how));
  }
  return step;
}

std::vector<GraphStep> ToGraphSteps(Report r) { return r.List("steps", ToGraphStep); }

template <auto kConvert>
nb::str ReportText(nb::handle report) {
  return Text(ToString(kConvert(report)));
}

}  // namespace

void BindText(nb::module_& module) {
  module.def("stats_text", ReportText<ToStats>)
      .def("coverage_text", ReportText<ToCoverage>)
      .def("explanation_text", ReportText<ToExplanation>)
      .def("lie_text", ReportText<ToLie>)
      .def("verification_text", ReportText<ToVerification>)
      .def("info_text", ReportText<ToTableInfo>)
      .def("write_text", ReportText<ToWriteResult>)
      .def("plan_text", ReportText<ToGraphSteps>)
      .def("strip_cells",
           [](nb::handle strip, int count) {
             return ListOf(StripCells(VectorOf(strip, ToStripRun), count), StripKindName);
           })
      .def("escaped", [](nb::handle text) { return Text(Escaped(AnyText(text))); })
      .def("size_text", [](int64_t bytes) { return Text(SizeText(bytes)); })
      .def("counted",
           [](int64_t count, nb::handle noun) { return Text(Counted(count, AnyText(noun))); })
      .def("aligned",
           [](nb::handle rows, size_t text_columns) {
             const auto cells = [](nb::handle row) { return VectorOf(row, AnyText); };
             return ListOf(Aligned(VectorOf(rows, cells), text_columns), Text);
           })
      .def("parse_size", [](nb::handle text) { return Check(ParseSize(AnyText(text))); })
      .def("parse_column",
           [](const nb::bytes& text) {
             return ExportSchema(*arrow::schema({Check(ParseColumn(View(text)))}));
           })
      .def("is_lake", [](nb::handle source) { return IsLakeAddress(AnyText(source)); });
}

}  // namespace skipstone::python
