// The keys of one table of nodes, which number them 0, 1, 2...
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "index/section_file.h"
#include "ops/allowance.h"
#include "ops/key_table.h"

namespace skipstone::graph {

// The first keys may be in a saved index, and the others are in memory. Threads may share it while
// nobody inserts.
class NodeKeys {
 public:
  static constexpr size_t kSections = 3;

  NodeKeys() = default;
  // REQUIRES: `type` is of integers or strings.
  NodeKeys(TypePtr type, bool wide_ids);

  // Starts from the keys that Write() saved. REQUIRES: it is empty, and the sections outlive it.
  Status Adopt(std::span<const index::Section> sections, uint64_t count, uint64_t digest);
  Status Write(index::SectionWriter& out, ops::Allowance scratch, Operation& operation) const;

  int64_t size() const { return static_cast<int64_t>(saved_count_) + added_.size(); }
  int64_t memory_bytes(int64_t more = 0) const { return added_.memory_bytes(more); }
  void Reserve(int64_t more) { added_.Reserve(added_.size() + more); }

  // Each row's number, or kNoElement for a null.
  std::vector<uint64_t> Insert(const expr::Vector& keys);
  // Each row's number, or kNoElement. A key of another type finds the one that it rounds to.
  Result<std::vector<uint64_t>> Find(const expr::Vector& sought) const;
  Result<ArrayPtr> Of(std::span<const uint64_t> nodes) const;
  // Tells which key each of the first `count` nodes has. REQUIRES: count <= size()
  Result<uint64_t> Digest(uint64_t count, Operation& operation) const;

 private:
  int64_t Word(uint64_t node) const;
  std::string_view Text(uint64_t node) const;
  uint64_t Hash(uint64_t node) const;
  uint64_t FindSaved(const ops::Cells& keys, int64_t row) const;

  TypePtr type_;
  ops::Form form_ = ops::Form::kSigned;
  std::span<const index::Section> saved_;
  uint64_t saved_count_ = 0;
  uint64_t saved_digest_ = 0;
  ops::KeyTable added_;
};

}  // namespace skipstone::graph
