#include "format/lance/fragment.h"

#include <arrow/type.h>

#include <algorithm>
#include <bit>
#include <list>
#include <utility>

#include "format/lance/field_reader.h"
#include "format/lance/seen_bounds.h"
#include "format/lance/size_limits.h"
#include "io/wire.h"

namespace skipstone::lance {
namespace {

using format::FileField;
using format::RowGroup;

// Lance has no row groups, so we cut the rows: finely enough that one file keeps all cores busy,
// and at powers of two, where chunks end.
std::vector<RowGroup> CutIntoGroups(int64_t num_rows, int64_t bytes) {
  constexpr int64_t kGroupBytes = 16 << 20;
  constexpr int64_t kFewestRows = 1 << 10;
  constexpr int64_t kMostRows = 256 << 10;
  const int64_t row_bytes = std::max<int64_t>(bytes / std::max<int64_t>(num_rows, 1), 1);
  const auto size = static_cast<int64_t>(
      std::bit_floor<uint64_t>(std::clamp(kGroupBytes / row_bytes, kFewestRows, kMostRows)));
  std::vector<RowGroup> groups;
  for (int64_t first = 0; first < num_rows; first += size) {
    groups.push_back({first, std::min(size, num_rows - first)});
  }
  return groups;
}

// In a file by itself, columns follow the schema. From version 2.1 on, only leaves have one.
void NumberColumns(const std::vector<FileField>& fields, int minor_version, FragmentFile& file) {
  for (const FileField& field : fields) {
    if (field.is_leaf() || minor_version == 0) {
      file.field_ids.push_back(field.field_id);
      file.columns.push_back(std::ssize(file.columns));
    }
    NumberColumns(field.children, minor_version, file);
  }
}

// -1 if the file does not have the field.
int64_t ColumnOf(const FragmentFile& file, int32_t field_id) {
  const std::vector<int64_t>& ids = file.field_ids;
  if (field_id < std::ssize(ids) && ids[field_id] == field_id) return file.columns[field_id];
  const auto found = std::ranges::find(ids, field_id);
  return found == ids.end() ? -1 : file.columns[found - ids.begin()];
}

// A task repeats the schema for each of its fragments, of which there may be thousands.
Result<std::shared_ptr<const Schema>> SchemaOfTask(const std::string& message) {
  thread_local std::weak_ptr<const Schema> last;
  if (auto known = last.lock(); known && known->message() == message) return known;
  ARROW_ASSIGN_OR_RAISE(auto schema,
                        Message::Parse("the schema of a task", message, Schema::Parse));
  last = schema;
  return schema;
}

}  // namespace

class Fragment::Reader final : public format::FileReader {
 public:
  Reader(const Fragment& fragment, const format::OpenOptions& options, Operation& operation)
      : fragment_(fragment), operation_(operation) {
    for (const FragmentFile& file : fragment.files_) {
      inputs_.emplace_back(file.identity, operation, options.counter);
    }
  }

  Operation& operation() const override { return operation_; }
  const std::shared_ptr<const format::FileSchema>& schema() const override {
    return fragment_.schema_;
  }
  std::span<const RowGroup> groups() const override { return fragment_.groups_; }

  Result<prune::Evidence> GroupEvidence(const FileField& field, int first_group,
                                        int num_groups) const override {
    ARROW_ASSIGN_OR_RAISE(auto evidence, FileReader::GroupEvidence(field, first_group, num_groups));
    if (!Stores(field)) std::ranges::fill(evidence.facts, prune::Evidence::kAllNull);
    return evidence;
  }

  Result<std::optional<format::PageEvidence>> ReadPageEvidence(const FileField& field,
                                                               int group) const override {
    ARROW_ASSIGN_OR_RAISE(ColumnPlace place, FindBounded(field));
    if (place.file == nullptr) return std::nullopt;
    const Leaf& leaf = fragment_.schema().leaf(field);
    const RowGroup& rows = groups()[group];
    if (const auto seen = SeenBounds::Find(place, leaf, rows)) return *seen;
    // Reading a small group costs little, and tells its true bounds.
    constexpr int64_t kFewRows = 16 << 10;
    if (rows.num_rows <= kFewRows) return std::nullopt;
    return StoredColumn(std::move(place), leaf).PackedBounds({rows.first_row, rows.num_rows});
  }

  Result<std::optional<prune::Evidence>> RecalledEvidence(const FileField& field) const override {
    ARROW_ASSIGN_OR_RAISE(const ColumnPlace place, FindBounded(field));
    if (place.file == nullptr) return std::nullopt;
    std::optional<prune::Evidence> evidence;
    for (int64_t group = 0; group < std::ssize(groups()); ++group) {
      const auto seen = SeenBounds::Find(place, fragment_.schema().leaf(field), groups()[group]);
      if (!seen) return std::nullopt;
      if (!evidence) evidence.emplace(seen->evidence->domain, groups().size());
      evidence->Enclose(group, *seen->evidence, 0, seen->evidence->size());
    }
    return evidence;
  }

  Result<format::ColumnCost> Cost(const FileField& field, int group) const override {
    format::ColumnCost cost;
    if (!fragment_.schema().refusal(field).empty()) return cost;
    ARROW_ASSIGN_OR_RAISE(const ColumnPlace place, Find(field));
    if (place.file != nullptr) {
      const RowGroup& rows = groups()[group];
      const auto all = static_cast<double>(fragment_.num_rows_);
      cost = CostOf(*place.column, static_cast<double>(rows.first_row) / all,
                    static_cast<double>(rows.first_row + rows.num_rows) / all);
    }
    for (const FileField& child : field.children) {
      ARROW_ASSIGN_OR_RAISE(const format::ColumnCost part, Cost(child, group));
      cost.bytes += part.bytes;
      cost.pages += part.pages;
      cost.working_bytes += part.working_bytes;
    }
    return cost;
  }

  Result<std::optional<format::FileDescription>> Describe() const override {
    format::FileDescription description;
    int newest = 0;
    for (LanceFile& input : inputs_) {
      ARROW_ASSIGN_OR_RAISE(const auto metadata,
                            InFile(input.identity().path, FileMetadata::Read(input)));
      description.bytes += input.identity().size;
      newest = std::max(newest, metadata->minor_version());
    }
    if (!inputs_.empty()) description.writer = Concat("Lance file version 2.", newest);
    // Any row can be read without its neighbours.
    description.groups_with_page_index = std::ssize(groups());
    return description;
  }

  std::unique_ptr<format::GroupInput> OpenGroup(int group, format::Reach /*reach*/,
                                                Decoder /*decoder*/) const override {
    return std::make_unique<Group>(*this, groups()[group]);
  }

  Status CheckUnchanged() const override {
    for (const LanceFile& input : inputs_) ARROW_RETURN_NOT_OK(input.CheckUnchanged());
    return Status::OK();
  }

 private:
  class Group final : public format::GroupInput {
   public:
    Group(const Reader& reader, RowGroup rows) : reader_(reader), rows_(rows) {}

    Result<std::unique_ptr<format::ColumnReader>> MakeReader(const FileField& field) override {
      return MakeFieldReader(
          reader_.fragment_.schema(), field,
          [this](const FileField& part) { return reader_.Find(part); }, reader_.num_rows(), rows_);
    }

   private:
    const Reader& reader_;
    RowGroup rows_;
  };

  bool Stores(const FileField& field) const {
    const auto has_it = [&](const FragmentFile& file) {
      return ColumnOf(file, field.field_id) >= 0;
    };
    return !fragment_.schema().refusal(field).empty() ||
           std::ranges::any_of(fragment_.files_, has_it) ||
           std::ranges::any_of(field.children,
                               [&](const FileField& child) { return Stores(child); });
  }

  Result<ColumnPlace> Find(const FileField& field) const {
    auto input = inputs_.begin();
    for (const FragmentFile& file : fragment_.files_) {
      if (const int64_t index = ColumnOf(file, field.field_id); index >= 0) {
        ARROW_ASSIGN_OR_RAISE(auto column,
                              InFile(file.identity.path, FileMetadata::ReadColumn(*input, index)));
        return ColumnPlace{&*input, std::move(column)};
      }
      ++input;
    }
    return ColumnPlace();
  }

  // Finds only a leaf whose values have bounds.
  Result<ColumnPlace> FindBounded(const FileField& field) const {
    const Schema& schema = fragment_.schema();
    if (!field.is_leaf() || !schema.refusal(field).empty() ||
        !SeenBounds::Suits(schema.leaf(field))) {
      return ColumnPlace();
    }
    return Find(field);
  }

  const Fragment& fragment_;
  Operation& operation_;
  mutable std::list<LanceFile> inputs_;  // Parallel to the fragment's files.
};

Result<std::shared_ptr<const Fragment>> Fragment::Make(std::shared_ptr<const Schema> schema,
                                                       int64_t num_rows,
                                                       std::vector<FragmentFile> files) {
  if (num_rows < 0 || num_rows > kMaxFragmentRows) {
    return Corrupt("a fragment claims ", num_rows, " rows");
  }
  int64_t bytes = 0;
  for (const FragmentFile& file : files) {
    if (file.field_ids.size() != file.columns.size() || file.identity.size < 0) {
      return Corrupt(file.identity.path, ": the table does not say which columns it has");
    }
    bytes = std::max(bytes, file.identity.size);
  }
  auto fragment = std::make_shared<Fragment>();
  fragment->schema_ = std::move(schema);
  fragment->num_rows_ = num_rows;
  fragment->files_ = std::move(files);
  fragment->groups_ = CutIntoGroups(num_rows, bytes);
  return fragment;
}

Result<std::shared_ptr<const Fragment>> Fragment::OfFile(const io::FileIdentity& file,
                                                         std::optional<runtime::Counter> counter,
                                                         Operation& operation) {
  const auto read = [&]() -> Result<std::shared_ptr<const Fragment>> {
    LanceFile input(file, operation, counter);
    ARROW_ASSIGN_OR_RAISE(const auto metadata, FileMetadata::Read(input));
    ARROW_ASSIGN_OR_RAISE(const std::string descriptor, metadata->Descriptor(input));
    return Message::Parse("its schema", descriptor,
                          [&](const Message& message) -> Result<std::shared_ptr<const Fragment>> {
                            ARROW_ASSIGN_OR_RAISE(auto schema, Schema::Parse(message.Child(1)));
                            FragmentFile only{file};
                            NumberColumns(schema->fields(), metadata->minor_version(), only);
                            return Make(std::move(schema), message.Number(2), {std::move(only)});
                          });
  };
  return InFile(file.path, read());
}

Result<std::unique_ptr<format::FileReader>> Fragment::Open(const io::FileIdentity& /*file*/,
                                                           const format::OpenOptions& options,
                                                           Operation& operation) const {
  return std::make_unique<Reader>(*this, options, operation);
}

void Fragment::Write(io::WireWriter& out) const {
  out.String("lance");
  out.String(schema().message());
  out.Int(num_rows_);
  out.Int(std::ssize(files_));
  for (const FragmentFile& file : files_) {
    out.Identity(file.identity);
    out.Int(std::ssize(file.columns));
    for (size_t i = 0; i < file.columns.size(); ++i) {
      out.Int(file.field_ids[i]);
      out.Int(file.columns[i]);
    }
  }
}

format::FormatPtr ReadFormat(io::WireReader& in) {
  const auto schema = SchemaOfTask(in.String());
  const int64_t num_rows = in.Int();
  std::vector<FragmentFile> files(in.Count());
  for (FragmentFile& file : files) {
    file.identity = in.Identity();
    for (int64_t left = in.Count(); left > 0; --left) {
      file.field_ids.push_back(in.Int());
      file.columns.push_back(in.Int());
    }
  }
  const auto fragment =
      schema.ok() ? Fragment::Make(*schema, num_rows, std::move(files)) : schema.status();
  if (fragment.ok()) return *fragment;
  in.Fail(fragment.status());
  return nullptr;
}

}  // namespace skipstone::lance
