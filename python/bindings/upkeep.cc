// Purging a table, and checking its health.
#include "call.h"
#include "classes.h"
#include "convert.h"

namespace skipstone::python {
namespace {

nb::dict PurgeTable(const TableHandle& self, const nb::tuple& where, bool delete_external,
                    bool dry_run, const nb::tuple& write) {
  const PurgeOptions options = {delete_external, ToWriteOptions(write), dry_run};
  const Filter filter = ToFilter(where);
  const PurgeResult result = Blocking([&] { return self.table->Purge(filter, options); });
  nb::dict fields;
  fields["snapshot_id"] = result.snapshot_id;
  fields["rows_purged"] = result.rows_purged;
  fields["files_rewritten"] = result.files_rewritten;
  fields["already_committed"] = result.already_committed;
  fields["files_deleted"] = ListOf(result.files_deleted, Path);
  fields["unreached"] = ListOf(result.unreached, Path);
  fields["dry_run"] = result.dry_run;
  return fields;
}

nb::dict HealthFields(const TableHandle& self) {
  const TableHealth health = Blocking([&] { return self.table->Health(); });
  nb::dict fields;
  fields["files"] = health.files;
  fields["bytes"] = health.bytes;
  fields["rows"] = health.rows;
  fields["small_files"] = health.small_files;
  fields["deleted_rows"] = health.deleted_rows;
  fields["deleted_share"] = health.deleted_share;
  fields["files_heavily_deleted"] = health.files_heavily_deleted;
  fields["inlined_rows"] = health.inlined_rows;
  fields["inlined_deletes"] = health.inlined_deletes;
  fields["coverage"] = ListOf(health.coverage, CoverageFields);
  fields["missing_files"] = ListOf(health.missing_files, Path);
  fields["findings"] = ListOf(health.findings, [](const HealthFinding& finding) {
    return nb::make_tuple(Text(finding.kind), Path(finding.problem), Text(finding.cure));
  });
  return fields;
}

}  // namespace

void BindUpkeep(nb::module_& module) {
  module.def("purge", PurgeTable).def("health", HealthFields);
}

}  // namespace skipstone::python
