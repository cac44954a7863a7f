#include "format/file_reader.h"

#include <arrow/type.h>

namespace skipstone::format {

int64_t FileReader::num_rows() const {
  const std::span<const RowGroup> all = groups();
  return all.empty() ? 0 : all.back().first_row + all.back().num_rows;
}

Result<prune::Evidence> FileReader::GroupEvidence(const FileField& field, int /*first_group*/,
                                                  int num_groups) const {
  return prune::Evidence(types::DomainOf(*field.field->type()), num_groups);
}

Result<FineEvidence> FileReader::FineEvidenceOf(const FileField& /*field*/, int /*group*/) const {
  return FineEvidence();
}

Result<std::optional<PageEvidence>> FileReader::ReadPageEvidence(const FileField& /*field*/,
                                                                 int /*group*/) const {
  return std::nullopt;
}

Result<std::optional<prune::Evidence>> FileReader::RecalledEvidence(
    const FileField& /*field*/) const {
  return std::nullopt;
}

bool FileReader::MayContain(const FileField& /*field*/, int /*group*/,
                            const types::ValueView& /*value*/) const {
  return true;
}

Result<std::vector<PageRun>> FileReader::Pages(const FileField& field, int group) const {
  ARROW_ASSIGN_OR_RAISE(const ColumnCost cost, Cost(field, group));
  return std::vector<PageRun>{{0, groups()[group].num_rows, cost.pages, cost.bytes}};
}

Status FileFormat::Check(const io::FileIdentity& file, const OpenOptions& options,
                         Operation& operation) const {
  return Open(file, options, operation).status();
}

}  // namespace skipstone::format
