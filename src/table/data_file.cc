#include "table/data_file.h"

#include <algorithm>
#include <utility>

#include "io/wire.h"
#include "prune/row_selection.h"

namespace skipstone::table {
namespace {

void WriteInts(const std::vector<int64_t>& values, io::WireWriter& out) {
  out.Int(std::ssize(values));
  for (const int64_t value : values) out.Int(value);
}

std::vector<int64_t> ReadInts(io::WireReader& in) {
  std::vector<int64_t> values(in.Count());
  for (int64_t& value : values) value = in.Int();
  return values;
}

void WriteGiven(const std::vector<GivenColumn>& columns, io::WireWriter& out) {
  out.Int(std::ssize(columns));
  for (const GivenColumn& given : columns) {
    out.Int(given.column);
    out.Array(given.values);
    out.Int(static_cast<int64_t>(given.if_stored));
  }
}

std::vector<GivenColumn> ReadGiven(io::WireReader& in) {
  std::vector<GivenColumn> columns(in.Count());
  for (GivenColumn& given : columns) {
    given = {static_cast<int>(in.Int()), in.Array(), static_cast<GivenColumn::IfStored>(in.Int())};
  }
  return columns;
}

void WriteMapping(const std::vector<MappedField>& fields, io::WireWriter& out) {
  out.Int(std::ssize(fields));
  for (const MappedField& field : fields) {
    out.String(field.source_name);
    out.Int(field.field_id);
    WriteMapping(field.children, out);
  }
}

std::vector<MappedField> ReadMapping(io::WireReader& in) {
  std::vector<MappedField> fields(in.Count());
  for (MappedField& field : fields) {
    field = {in.String(), static_cast<int32_t>(in.Int()), ReadMapping(in)};
  }
  return fields;
}

void WriteSelection(const prune::RowSelection& rows, io::WireWriter& out) {
  out.Int(std::ssize(rows.ranges()));
  for (const prune::RowRange& range : rows.ranges()) {
    for (const int64_t number : {range.begin, range.end, int64_t{range.matched}}) out.Int(number);
  }
}

prune::RowSelection ReadSelection(io::WireReader& in) {
  prune::RowSelection rows;
  for (int64_t left = in.Count(); left > 0; --left)
    rows.Append({in.Int(), in.Int(), in.Int() != 0});
  return rows;
}

class HeldUnlessExcused final : public HeldColumns {
 public:
  explicit HeldUnlessExcused(std::vector<int64_t> excused) : excused_(std::move(excused)) {}

  Result<bool> Holds(const DataFile& /*file*/, int32_t field_id) const override {
    return std::ranges::find(excused_, field_id) == excused_.end();
  }
  std::vector<int64_t> Excused(const DataFile& /*file*/) const override { return excused_; }

 private:
  std::vector<int64_t> excused_;
};

}  // namespace

void DataFile::Write(io::WireWriter& out) const {
  out.Identity(identity);
  for (const int64_t number : {num_rows, first_row_id, footer_size, snapshot_id, live_rows}) {
    out.Int(number);
  }
  out.Int(id_runs ? std::ssize(*id_runs) : 0);
  if (id_runs) {
    for (const IdRun& run : *id_runs) {
      out.Int(run.position);
      out.Int(run.id);
    }
  }
  out.Int(held_columns != nullptr);
  if (held_columns) WriteInts(held_columns->Excused(*this), out);
  WriteGiven(constants, out);
  // Saved indexes hold digests of these bytes, so the count takes none of its own.
  out.Int((2 * std::ssize(given_fields)) + (indexed_rows ? 1 : 0));
  for (const GivenField& field : given_fields) {
    out.Int(field.field_id);
    out.Array(field.value);
  }
  if (indexed_rows) WriteSelection(*indexed_rows, out);
  out.Int(mapping != nullptr);
  if (mapping) WriteMapping(*mapping, out);
  out.Int(std::ssize(masks));
  for (const RowMask& mask : masks) WriteMask(mask, out);
  out.Int(picked != nullptr);
  if (picked) {
    WriteInts(picked->positions, out);
    out.Array(picked->snapshot_ids);
    WriteGiven(picked->columns, out);
  }
  format->Write(out);
}

DataFile DataFile::Read(io::WireReader& in, format::ReadFormat read_format) {
  DataFile file{.identity = in.Identity()};
  for (int64_t* number : {&file.num_rows, &file.first_row_id, &file.footer_size, &file.snapshot_id,
                          &file.live_rows}) {
    *number = in.Int();
  }
  if (std::vector<IdRun> runs(in.Count()); !runs.empty()) {
    for (IdRun& run : runs) run = {in.Int(), in.Int()};
    file.id_runs = std::make_shared<std::vector<IdRun>>(std::move(runs));
  }
  if (in.Int() != 0) file.held_columns = std::make_shared<HeldUnlessExcused>(ReadInts(in));
  file.constants = ReadGiven(in);
  const int64_t fields_and_flag = in.Count();
  file.given_fields.resize(fields_and_flag / 2);
  for (GivenField& field : file.given_fields) field = {static_cast<int32_t>(in.Int()), in.Array()};
  if (fields_and_flag % 2 != 0)
    file.indexed_rows = std::make_shared<prune::RowSelection>(ReadSelection(in));
  if (in.Int() != 0) file.mapping = std::make_shared<std::vector<MappedField>>(ReadMapping(in));
  for (int64_t left = in.Count(); left > 0; --left) file.masks.push_back(ReadMask(in, read_format));
  if (in.Int() != 0) {
    file.picked = std::make_shared<PickedRows>(PickedRows{ReadInts(in), in.Array(), ReadGiven(in)});
  }
  file.format = read_format(in);
  return file;
}

}  // namespace skipstone::table
