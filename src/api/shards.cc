#include "skipstone/shards.h"

#include <arrow/array/util.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <utility>

#include "api/handles.h"
#include "plan/file_keys.h"
#include "plan/packer.h"
#include "plan/planner.h"
#include "table/relocating.h"

namespace skipstone {
namespace {

constexpr const char* kNoCommonBuckets = "the files' numbers of buckets have no common factor";

template <typename Value>
Result<std::shared_ptr<arrow::Array>> KeysOf(const std::map<plan::ShardKey, Value>& groups,
                                             int32_t buckets, const arrow::DataType& type) {
  std::vector<plan::ShardKey> keys;
  keys.reserve(groups.size());
  for (const auto& [key, value] : groups) keys.push_back(key);
  return plan::KeysToArray(keys, buckets > 0 ? *arrow::int32() : type);
}

Result<Shards> FindShards(const table::TableState& table, const filter::ColumnPath& column,
                          Operation& operation) {
  ARROW_RETURN_NOT_OK(table.LoadAllFiles(operation));
  std::vector<int64_t> files(table.num_files());
  std::iota(files.begin(), files.end(), 0);
  ARROW_ASSIGN_OR_RAISE(const plan::FileKeys keys,
                        plan::FileKeys::Find(table, column, files, operation));
  Shards shards{.reason = keys.reason()};
  if (shards.reason.empty() && keys.buckets() == 1) shards.reason = kNoCommonBuckets;
  if (!shards.reason.empty()) {
    ARROW_ASSIGN_OR_RAISE(shards.keys, arrow::MakeEmptyArray(arrow::null()));
    return shards;
  }
  std::map<plan::ShardKey, std::vector<std::string>> groups;
  for (const int64_t file : files) {
    ARROW_ASSIGN_OR_RAISE(const auto key, keys.KeyOf(file));
    if (key) groups[*key].push_back(table.identity(file).path);
  }
  shards.buckets = keys.buckets();
  ARROW_ASSIGN_OR_RAISE(shards.keys, KeysOf(groups, shards.buckets, *column.type));
  for (auto& [key, paths] : groups) shards.files.push_back(std::move(paths));
  return shards;
}

// The wider of two types whose equal values have equal keys and hashes. Null for any others.
const arrow::DataType* SharedKeyType(const arrow::DataType& left, const arrow::DataType& right) {
  const arrow::DataType& a = types::StorageOf(left);
  const arrow::DataType& b = types::StorageOf(right);
  const auto both = [&](bool (*is)(arrow::Type::type)) { return is(a.id()) && is(b.id()); };
  const bool alike = a.Equals(b) || both(arrow::is_signed_integer) ||
                     both(arrow::is_unsigned_integer) || both(arrow::is_string);
  if (!alike) return nullptr;
  return a.bit_width() >= b.bit_width() ? &a : &b;
}

// One scan of an alignment: the files that it reads, and their keys.
class AlignedSide {
 public:
  static Result<AlignedSide> Plan(const Scan& whole, std::string_view on) {
    const auto& scan = Access::Of(whole);
    if (scan.query->options.limit || !scan.query->order.empty()) {
      return Error(ErrorKind::kArgument, "a scan with a limit or order_by cannot be aligned");
    }
    ARROW_ASSIGN_OR_RAISE(const auto column,
                          filter::FindColumn(scan.query->table->name_schema(), on));
    Operation operation(scan.context);
    return table::Relocating(scan.table, operation, [&](const auto& table) -> Result<AlignedSide> {
      AlignedSide side(whole, column.type);
      std::vector<int64_t> indices;
      plan::Planner planner(table, scan.query, operation,
                            plan::RecallForTasks(*table, *scan.query));
      while (!planner.done()) {
        ARROW_ASSIGN_OR_RAISE(std::vector<plan::FilePlan> wave, planner.NextWave());
        for (plan::FilePlan& file : wave) {
          if (std::ranges::none_of(file.groups, &plan::GroupPlan::wanted)) continue;
          indices.push_back(file.index);
          side.files_.push_back(std::move(file));
        }
      }
      ARROW_ASSIGN_OR_RAISE(side.keys, plan::FileKeys::Find(*table, column, indices, operation));
      if (side.keys.reason().empty()) return side;
      return Error(ErrorKind::kSchema, "cannot align the scans: ", side.keys.reason());
    });
  }

  Result<std::map<plan::ShardKey, std::vector<Task>>> Tasks(int64_t task_bytes) const {
    const auto& scan = Access::Of(scan_);
    std::map<plan::ShardKey, plan::Packer> packers;
    for (size_t i = 0; i < files_.size(); ++i) {
      ARROW_ASSIGN_OR_RAISE(const auto key, keys.KeyOf(i));
      if (!key) continue;
      packers.try_emplace(*key, task_bytes, scan.query->options.ordered)
          .first->second.Add(files_[i]);
    }
    std::map<plan::ShardKey, std::vector<Task>> tasks;
    for (auto& [key, packer] : packers) {
      packer.Flush();
      for (plan::ReadTask& work : packer.TakeClosed()) {
        tasks[key].push_back(Access::Make<Task>(scan.query, std::move(work), scan.context));
      }
    }
    return tasks;
  }

  TypePtr type;
  plan::FileKeys keys;

 private:
  AlignedSide(Scan scan, TypePtr key_type) : type(std::move(key_type)), scan_(std::move(scan)) {}

  Scan scan_;
  std::vector<plan::FilePlan> files_;
};

}  // namespace

Result<Shards> Table::Shards(std::string_view column) const {
  const auto held = impl_->state.Get();
  ARROW_ASSIGN_OR_RAISE(const filter::ColumnPath path,
                        filter::FindColumn(held->schema()->name_schema(), column));
  Operation operation(impl_->context);
  return table::Relocating(held, operation,
                           [&](const auto& table) { return FindShards(*table, path, operation); });
}

Result<Alignment> Align(const Scan& left_scan, const Scan& right_scan,
                        const AlignOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const int64_t task_bytes, plan::TaskTarget(options.task_bytes));
  ARROW_ASSIGN_OR_RAISE(AlignedSide left, AlignedSide::Plan(left_scan, options.left_on));
  ARROW_ASSIGN_OR_RAISE(AlignedSide right, AlignedSide::Plan(right_scan, options.right_on));
  const arrow::DataType* const type = SharedKeyType(*left.type, *right.type);
  if (type == nullptr) {
    return Error(ErrorKind::kSchema, "cannot align the scans: their keys are ", *left.type, " and ",
                 *right.type);
  }
  left.keys.ShareBuckets(right.keys);
  Alignment result{.buckets = left.keys.buckets()};
  if (result.buckets == 1) {
    return Error(ErrorKind::kSchema, "cannot align the scans: ", kNoCommonBuckets);
  }

  std::map<plan::ShardKey, std::array<std::vector<Task>, 2>> groups;
  for (const AlignedSide* side : {&left, &right}) {
    ARROW_ASSIGN_OR_RAISE(auto by_key, side->Tasks(task_bytes));
    for (auto& [key, tasks] : by_key) groups[key][side == &right] = std::move(tasks);
  }
  ARROW_ASSIGN_OR_RAISE(result.keys, KeysOf(groups, result.buckets, *type));
  for (auto& [key, sides] : groups) {
    result.left.push_back(std::move(sides[0]));
    result.right.push_back(std::move(sides[1]));
  }
  return result;
}

}  // namespace skipstone
