// A page of a column: a run of rows with an encoding of its own. It may be a whole column.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "format/lance/block.h"
#include "format/lance/entries.h"

namespace skipstone::lance {

// What a column's metadata says of a page.
struct PageInfo {
  int64_t end_row() const { return first_row + num_rows; }
  // An error if it has no such buffer.
  Result<io::ByteRange> Buffer(int64_t index) const;
  int64_t StoredBytes() const;

  int64_t first_row = 0;
  int64_t num_rows = 0;
  // For a list in version 2.0: the rows of the next column that are this page's items.
  int64_t first_item = 0;
  int64_t num_items = 0;
  std::vector<io::ByteRange> buffers;  // They lie inside the file.
  std::string_view encoding;           // A PageLayout, or in version 2.0 an ArrayEncoding.
};

// Lets a page leave out rows whose values lie outside `range`.
struct Sieve {
  WordRange range;
  uint8_t* kept = nullptr;  // A 1 for each of the rows that the page is asked for, to clear if so.
};

// The memory that one reader uses for page after page.
struct Workspace {
  explicit Workspace(io::InputFile& file) : source(file) {}

  ByteSource source;
  Block values;
  Block levels;
  Scratch scratch;
  std::vector<io::ByteRange> ranges;
  std::vector<uint8_t> repetitions;
  std::vector<uint8_t> definitions;
};

// Reads `rows` of a buffer in which each has `width` bytes. REQUIRES: the buffer has them.
Status CopyFixedRows(io::ByteRange buffer, int64_t width, const Rows& rows, Workspace& work,
                     uint8_t* out);

// What it takes to find and decode any row of a page. Immutable: the context caches it.
class Page {
 public:
  virtual ~Page() = default;

  // `rows` count from the start of the page. REQUIRES: there are some, and the page has them.
  virtual Status Read(const Rows& rows, Workspace& work, Entries& out) const = 0;
  // The same for dense `rows` of integers outside lists.
  virtual Status Sift(const Rows& rows, const Sieve& /*sieve*/, Workspace& work,
                      Entries& out) const {
    return Read(rows, work, out);
  }
  // Cuts the dense `rows` into runs, and gives the first row of each and a number of bits that
  // all its values fit into. Reads nothing.
  virtual void VisitPackedBits(const Rows& rows,
                               const std::function<void(int64_t, int)>& visit) const {
    visit(rows.base, kUnknownBits);
  }
  static constexpr int kUnknownBits = 64;

  // Set if all its values are codes into this.
  std::shared_ptr<const Dictionary> dictionary;
  // Estimates, of a decoded row and of this object.
  int64_t row_bytes = 0;
  int64_t memory_bytes = 512;
  // Only reading some rows tells how large they are.
  bool hides_size = false;
};

// Each of these reads what it must keep, such as a dictionary. The page does not point into its
// arguments.
using OpenedPage = Result<std::shared_ptr<const Page>>;
OpenedPage OpenMiniBlock(const Message& layout, const PageInfo& info, const Leaf& leaf,
                         Workspace& work);
OpenedPage OpenFullZip(const Message& layout, const PageInfo& info, const Leaf& leaf);
OpenedPage OpenConstant(const Message& layout, const PageInfo& info, const Leaf& leaf,
                        Workspace& work);
// Version 2.0.
OpenedPage OpenArrayPage(const Message& encoding, const PageInfo& info, const Leaf& leaf,
                         Workspace& work);
// The leaf under which version 2.0 reads a list's own column. An item is an io::ByteRange, of
// the rows of the next column that the list holds.
const Leaf& ListRangesLeaf();

// Turns a page's levels into ours.
class LevelMap {
 public:
  // An error unless the page's `layers` are those of the leaf.
  static Result<LevelMap> Make(const std::vector<int64_t>& layers, const Leaf& leaf);
  // For repetitions, which stay as they are.
  static LevelMap Identity(int greatest);

  int greatest() const { return greatest_; }
  // REQUIRES: level <= greatest()
  uint8_t operator[](uint32_t level) const { return ours_[level]; }
  // Translates u16 levels. Null if all are 0, and otherwise the data of `out`.
  Result<const uint8_t*> Translate(const uint8_t* levels, int64_t count,
                                   std::vector<uint8_t>& out) const;
  // The same for the levels at `picks` of `work.levels`.
  Result<const uint8_t*> Decode(const Rows& picks, Workspace& work,
                                std::vector<uint8_t>& out) const;

 private:
  int greatest_ = 0;
  std::array<uint8_t, 256> ours_{};
};

}  // namespace skipstone::lance
