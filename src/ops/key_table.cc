#include "ops/key_table.h"

#define XXH_INLINE_ALL
#include <arrow/vendored/xxhash.h>

#include <algorithm>
#include <array>
#include <bit>

namespace skipstone::ops {
namespace {

// A block is hashed, and its places are fetched into the cache, before any of it is probed.
constexpr int64_t kProbeRows = 256;
constexpr int64_t kCachedKeys = 8192;
constexpr uint64_t kNullHash = 0x5851F42D4C957F2D;

uint64_t Mix(uint64_t hash, uint64_t value) {
  constexpr uint64_t kOdd = 0x9E3779B97F4A7C15;
  hash = (hash ^ value) * kOdd;
  return (hash ^ (hash >> 32)) * kOdd;
}

void HashInto(const Cells cells, std::span<uint64_t> hashes) {
  const auto each = [&](const auto& hash_of) {
    for (size_t i = 0; i < hashes.size(); ++i) {
      hashes[i] = Mix(hashes[i], cells.IsNull(i) ? kNullHash : hash_of(i));
    }
  };
  if (cells.form < Form::kFloat) return each([&](size_t i) { return cells.words[i]; });
  if (cells.form == Form::kFloat) return each([&](size_t i) { return cells.Key(i); });
  if (cells.form == Form::kWide) {
    return each([&](size_t i) { return Mix(0, cells.words[(2 * i) + 1]) ^ cells.words[2 * i]; });
  }
  // A graph's hop repeats each of its rows once for every neighbour.
  std::string_view last;
  uint64_t last_hash = XXH3_64bits("", 0);
  each([&](size_t i) {
    const std::string_view text = cells.texts[i];
    if (text.data() != last.data() || text.size() != last.size()) {
      last = text;
      last_hash = XXH3_64bits(text.data(), text.size());
    }
    return last_hash;
  });
}

inline bool SameCell(const Cells& a, int64_t i, const Cells& b, int64_t j) {
  if (a.IsNull(i) || b.IsNull(j)) return a.IsNull(i) == b.IsNull(j);
  if (a.form < Form::kFloat) return a.words[i] == b.words[j];
  if (a.form < Form::kText) return CompareCells(a, i, b, j) == 0;
  const std::string_view x = a.texts[i];
  const std::string_view y = b.texts[j];
  return x.size() == y.size() && (x.data() == y.data() || x == y);
}

void PrefetchCell(const Cells& cells, uint64_t row) {
  if (cells.nulls != nullptr) __builtin_prefetch(cells.nulls + row);
  if (cells.form >= Form::kText) {
    __builtin_prefetch(cells.texts + row);
  } else {
    __builtin_prefetch(cells.words + (row * WordsIn(cells.form)));
  }
}

}  // namespace

int64_t KeyTable::memory_bytes(int64_t more) const {
  size_t places = entries_.size();
  if (const uint64_t needed = 2 * (size_ + more); needed > places) places += std::bit_ceil(needed);
  auto bytes = static_cast<int64_t>(places * sizeof(Entry));
  for (const HeldCells& column : columns_) bytes += column.memory_bytes(more);
  return bytes;
}

void KeyTable::Reserve(int64_t size) {
  if (2 * size <= std::ssize(entries_)) return;
  if (size > most_tagged_) tag_mask_ = 0;
  std::vector<Entry> old(std::bit_ceil<uint64_t>(2 * size));
  old.swap(entries_);
  shift_ = 64 - std::countr_zero(entries_.size());
  const auto put = [&](uint64_t hash, Entry entry) {
    size_t place = hash >> shift_;
    while (entries_[place] != 0) place = (place + 1) & (entries_.size() - 1);
    entries_[place] = entry;
  };
  if (tag_mask_ != 0) {
    for (const Entry entry : old) {
      if (entry != 0) put(entry, entry);
    }
    return;
  }
  for (int64_t begin = 0; begin < size_; begin += kProbeRows) {
    std::vector<uint64_t> hashes(std::min(kProbeRows, size_ - begin));
    for (const Cells& column : views_) HashInto(column.From(begin), hashes);
    for (size_t i = 0; i < hashes.size(); ++i) put(hashes[i], begin + i + 1);
  }
}

// on_absent(row, place, tag) gives the number of a row that is not there.
template <typename OnAbsent>
void KeyTable::Probe(Keys keys, int64_t begin, int64_t end, uint64_t* out,
                     const OnAbsent& on_absent) const {
  std::array<uint64_t, kProbeRows> block{};
  const std::span hashes(block.data(), end - begin);
  for (const Cells& key : keys) HashInto(key.From(begin), hashes);
  const Entry* const entries = entries_.data();
  const size_t mask = entries_.size() - 1;
  const int shift = shift_;
  const uint64_t tag_mask = tag_mask_;
  if (size_ > kCachedKeys) {
    for (const uint64_t hash : hashes) __builtin_prefetch(entries + (hash >> shift));
    for (const uint64_t hash : hashes) {
      const Entry entry = entries[hash >> shift];
      if (entry == 0 || ((entry ^ hash) & tag_mask) != 0) continue;
      for (const Cells& column : views_) PrefetchCell(column, (entry & ~tag_mask) - 1);
    }
  }

  const auto each_row = [&](const auto& holds) {
    for (int64_t row = begin; row < end; ++row) {
      const uint64_t hash = hashes[row - begin];
      for (size_t place = hash >> shift;; place = (place + 1) & mask) {
        const Entry entry = entries[place];
        const uint64_t number = (entry & ~tag_mask) - 1;
        if (entry == 0) {
          out[row] = on_absent(row, place, hash & tag_mask);
          break;
        }
        if (((entry ^ hash) & tag_mask) == 0 && holds(number, row)) {
          out[row] = number;
          break;
        }
      }
    }
  };
  if (keys.size() == 1 && keys[0].form < Form::kFloat && !keys[0].nulls && !views_[0].nulls) {
    each_row([held = views_[0].words, words = keys[0].words](uint64_t number, int64_t row) {
      return held[number] == words[row];
    });
    return;
  }
  each_row([&](uint64_t number, int64_t row) {
    // The row before is nearer to hand than the table's copy, and often shares its very bytes.
    const bool repeats = row > begin && out[row - 1] == number;
    for (size_t i = 0; i < keys.size(); ++i) {
      if (!SameCell(keys[i], row, repeats ? keys[i] : views_[i], repeats ? row - 1 : number)) {
        return false;
      }
    }
    return true;
  });
}

void KeyTable::Insert(Keys keys, std::span<uint64_t> numbers) {
  while (columns_.size() < keys.size()) columns_.emplace_back(keys[columns_.size()].form);
  views_.resize(keys.size());
  for (int64_t begin = 0; begin < std::ssize(numbers); begin += kProbeRows) {
    const int64_t end = std::min(std::ssize(numbers), begin + kProbeRows);
    Reserve(size_ + end - begin);
    for (size_t i = 0; i < keys.size(); ++i) {
      columns_[i].MakeRoom(end - begin, keys[i].nulls != nullptr);
      views_[i] = columns_[i].cells();
    }
    Probe(keys, begin, end, numbers.data(), [&](int64_t row, size_t place, uint64_t tag) {
      for (size_t i = 0; i < keys.size(); ++i) columns_[i].Append(keys[i], row);
      entries_[place] = tag | (size_ + 1);
      return size_++;
    });
  }
}

std::vector<uint64_t> KeyTable::Insert(Columns keys) {
  std::vector<CellBuffer> buffers;
  std::vector<uint64_t> numbers(keys[0].size());
  Insert(ReadCells(keys, buffers), numbers);
  return numbers;
}

std::vector<uint32_t> KeyTable::InsertNew(Keys keys, int64_t rows) {
  const int64_t before = size_;
  std::vector<uint64_t> numbers(rows);
  Insert(keys, numbers);
  std::vector<uint32_t> fresh(size_ - before);
  for (uint32_t row = 0, count = 0; count < fresh.size(); ++row) {
    if (numbers[row] == static_cast<uint64_t>(before) + count) fresh[count++] = row;
  }
  return fresh;
}

std::vector<uint32_t> KeyTable::InsertNew(Columns keys) {
  std::vector<CellBuffer> buffers;
  return InsertNew(ReadCells(keys, buffers), keys[0].size());
}

void KeyTable::Find(Keys keys, std::span<uint64_t> numbers) const {
  if (size_ == 0) return std::fill(numbers.begin(), numbers.end(), kAbsent);
  for (int64_t begin = 0; begin < std::ssize(numbers); begin += kProbeRows) {
    Probe(keys, begin, std::min(std::ssize(numbers), begin + kProbeRows), numbers.data(),
          [](int64_t, size_t, uint64_t) { return kAbsent; });
  }
}

std::vector<uint64_t> KeyTable::Find(Columns keys) const {
  std::vector<CellBuffer> buffers;
  std::vector<uint64_t> numbers(keys[0].size());
  Find(ReadCells(keys, buffers), numbers);
  return numbers;
}

}  // namespace skipstone::ops
