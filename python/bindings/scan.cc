#include <nanobind/stl/optional.h>

#include <array>

#include "call.h"
#include "classes.h"
#include "convert.h"

namespace skipstone::python {
namespace {

nb::dict LevelFields(const ExplainLevel& level) {
  nb::dict fields;
  fields["unit"] = Text(level.unit);
  fields["evidence"] = Text(level.evidence);
  fields["total"] = level.total;
  fields["skipped"] = level.skipped;
  fields["fully_matched"] = level.fully_matched;
  return fields;
}

nb::dict StripFields(const StripRun& run) {
  nb::dict fields;
  fields["kind"] = StripKindName(run.kind);
  fields["share"] = run.share;
  return fields;
}

nb::dict ExplanationFields(const Explanation& explanation) {
  nb::dict fields;
  fields["levels"] = ListOf(explanation.levels, LevelFields);
  fields["rows_to_read"] = explanation.rows_to_read;
  fields["rows_fully_matched"] = explanation.rows_fully_matched;
  fields["bytes_to_read"] = explanation.bytes_to_read;
  fields["bytes_in_files"] = explanation.bytes_in_files;
  fields["notes"] = ListOf(explanation.notes, Text);
  fields["coverage"] = ListOf(explanation.coverage, CoverageFields);
  fields["strip"] = ListOf(explanation.strip, StripFields);
  return fields;
}

nb::dict LieFields(const Lie& lie) {
  nb::dict fields;
  fields["path"] = Path(lie.path);
  fields["zone"] = Text(lie.zone);
  fields["evidence"] = Text(lie.evidence);
  fields["claimed_all"] = lie.claimed_all;
  fields["rows"] = lie.rows;
  fields["matching_rows"] = lie.matching_rows;
  return fields;
}

nb::dict VerificationFields(const Verification& verification) {
  nb::dict fields;
  fields["ok"] = verification.ok();
  fields["rows_with_skipping"] = verification.rows_with_skipping;
  fields["rows_without_skipping"] = verification.rows_without_skipping;
  fields["zones_checked"] = verification.zones_checked;
  fields["lies"] = ListOf(verification.lies, LieFields);
  return fields;
}

nb::object Aggregate(const Scan& self, nb::handle aggregates, nb::handle group_by, bool sorted) {
  const AggregateOptions options{ComputedColumns(aggregates), ComputedColumns(group_by), sorted};
  return ExportTable(Blocking([&] { return self.Aggregate(options); }));
}

}  // namespace

const char* StripKindName(StripRun::Kind kind) {
  constexpr std::array kKinds = {"skipped", "read", "matched"};
  return kKinds.at(static_cast<size_t>(kind));
}

void BindScan(nb::module_& module) {
  using Self = const Scan&;
  nb::class_<Scan>(module, "Scan")
      .def("schema", [](Self self) { return ExportSchema(*self.schema()); })
      .def("to_arrow",
           [](Self self) { return ExportTable(Blocking([&] { return self.ToArrow(); })); })
      .def("count", [](Self self) { return Blocking([&] { return self.Count(); }); })
      .def("aggregate", Aggregate)
      .def("to_batches",
           [](Self self) { return WrapRun(Blocking([&] { return self.ToBatches(); })); })
      .def("to_counts",
           [](Self self) { return WrapRun(Blocking([&] { return self.ToCounts(); })); })
      .def("to_stream",
           [](Self self) {
             return ExportStream(ForOtherLibrary(Blocking([&] { return self.ToBatches(); })));
           })
      .def("explain",
           [](Self self) { return ExplanationFields(Blocking([&] { return self.Explain(); })); })
      .def("verify",
           [](Self self) { return VerificationFields(Blocking([&] { return self.Verify(); })); })
      .def(
          "plan",
          [](Self self, std::optional<int64_t> task_bytes) {
            return ListOf(Blocking([&] { return self.Plan(task_bytes); }),
                          [](const Task& task) { return task; });
          },
          nb::arg().none());
}

}  // namespace skipstone::python
