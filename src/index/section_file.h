// A file of arrays that is mapped into memory, and checked block by block as it is used. Saved
// adjacency is kept in such files. docs/internals/formats.md gives the layout.
#pragma once

#include <arrow/type_fwd.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "index/index_place.h"
#include "io/folder.h"
#include "io/mapped_file.h"

namespace skipstone::index {

// One of the table's files, as it was when its rows were saved.
struct DescribedFile {
  int64_t catalog_id = -1;
  uint64_t digest = 0;
};

// The name in a place's folder of the file whose contents `definition` tells.
std::string SectionFileName(const IndexPlace& place, uint64_t definition);
// The paths of such files of the place's table in `folder`. Removes those whose writer has died.
Result<std::vector<std::string>> SweepSectionFiles(const IndexPlace& place,
                                                   const std::string& folder, Operation& operation);

// Remembers its first error, which Finish() returns.
class SectionWriter {
 public:
  explicit SectionWriter(io::AppendBytes append);

  // Adds to the current section.
  template <typename T>
  void Add(std::span<const T> items) {
    AddBytes({reinterpret_cast<const char*>(items.data()), items.size_bytes()});
  }
  void AddBytes(std::string_view bytes);
  void EndSection();
  const Status& status() const { return status_; }

  Status Finish(std::span<const DescribedFile> files, std::span<const uint64_t> facts);

 private:
  void Flush();

  io::AppendBytes append_;
  uint64_t salt_;
  std::string pending_;
  std::vector<uint32_t> checksums_;  // Of the current section's blocks that have been written.
  std::vector<uint64_t> lengths_ = {0};
  Status status_;
};

class SectionFile;

// Thread-safe, except for Require().
class Section {
 public:
  static constexpr uint64_t kBlockBytes = 4096;

  Section(const SectionFile& file, std::span<const uint8_t> bytes, uint64_t salt);

  template <typename T>
  uint64_t size() const {
    return bytes_.size() / sizeof(T);
  }
  // Empty if the items are not all there and sound, and then the file counts as damaged.
  template <typename T>
  std::span<const T> Read(uint64_t first, uint64_t count) const {
    if (first > size<T>() || count > size<T>() - first) return Fail(), std::span<const T>();
    if (count == 0) return {};
    const uint64_t last = (((first + count) * sizeof(T)) - 1) / kBlockBytes;
    for (uint64_t block = first * sizeof(T) / kBlockBytes; block <= last; ++block) {
      if (!checked_[block].load(std::memory_order_relaxed) && !Check(block)) return {};
    }
    return {reinterpret_cast<const T*>(bytes_.data()) + first, count};
  }
  // Zero where Read() would be empty.
  template <typename T>
  T At(uint64_t index) const {
    const std::span<const T> item = Read<T>(index, 1);
    return item.empty() ? T() : item[0];
  }
  // For a value that cannot be right, whatever its checksum says.
  void Fail() const;
  // Makes a block sound only if it also passes this test.
  void Require(std::function<bool(std::span<const uint8_t>)> test) { test_ = std::move(test); }

 private:
  friend class SectionFile;

  bool Check(uint64_t block) const;

  const SectionFile* file_;
  std::span<const uint8_t> bytes_;  // Their checksums follow them.
  uint64_t salt_;
  std::function<bool(std::span<const uint8_t>)> test_;
  mutable std::vector<std::atomic<bool>> checked_;
};

class SectionFile {
 public:
  // Reads only the directory at the file's end.
  static Result<std::shared_ptr<SectionFile>> Of(io::MappedFile file);

  const std::string& path() const { return file_.identity.path; }
  std::span<const DescribedFile> files() const { return files_; }
  std::span<const uint64_t> facts() const { return facts_; }
  std::span<Section> sections() { return sections_; }
  // What it takes of the memory budget.
  int64_t memory_bytes() const;

  // Whether what has been read of it may have been wrong. Once true, it stays so.
  bool is_damaged() const { return damaged_.load(std::memory_order_relaxed); }
  // Counts it as damaged if it has been written to since it was mapped, and then reads no more.
  void CheckUnchanged() const;
  // Checks every block.
  Status CheckAll(Operation& operation) const;

 private:
  friend class Section;

  io::MappedFile file_;
  std::vector<DescribedFile> files_;
  std::vector<uint64_t> facts_;
  std::vector<Section> sections_;
  mutable std::atomic<bool> damaged_ = false;
};

}  // namespace skipstone::index
