// Some positions in one file.
#pragma once

#include <cstdint>
#include <vector>

#include "base/rows.h"

namespace skipstone::ducklake {

// A list while there are few, and then a bit for each row of the file.
class PositionSet {
 public:
  // `file_rows` only decides the form. REQUIRES: none has been added before.
  void Add(const Rows& positions, int64_t file_rows);

  int64_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  std::vector<int64_t> Sorted() const;

 private:
  void SetBit(int64_t position);

  int64_t size_ = 0;
  std::vector<int64_t> list_;
  std::vector<uint64_t> words_;
};

}  // namespace skipstone::ducklake
