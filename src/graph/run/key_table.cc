#include "graph/run/key_table.h"

#define XXH_INLINE_ALL
#include <arrow/vendored/xxhash.h>

#include <algorithm>
#include <array>
#include <bit>

namespace skipstone::graph {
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

void HashInto(const Values& values, int64_t begin, std::span<uint64_t> hashes) {
  const uint8_t* const nulls = values.nulls.data() + begin;
  if (!values.is_text) {
    const int64_t* const words = values.words.data() + begin;
    for (size_t i = 0; i < hashes.size(); ++i) {
      hashes[i] = Mix(hashes[i], nulls[i] != 0 ? kNullHash : words[i]);
    }
    return;
  }
  // A hop repeats each of its rows once for every neighbour.
  std::string_view last;
  uint64_t last_hash = XXH3_64bits("", 0);
  for (size_t i = 0; i < hashes.size(); ++i) {
    const std::string_view text = values.texts[begin + i];
    if (nulls[i] == 0 && (text.data() != last.data() || text.size() != last.size())) {
      last = text;
      last_hash = XXH3_64bits(text.data(), text.size());
    }
    hashes[i] = Mix(hashes[i], nulls[i] != 0 ? kNullHash : last_hash);
  }
}

bool SameCell(const Values& a, int64_t i, const Values& b, int64_t j) {
  if ((a.nulls[i] | b.nulls[j]) != 0) return a.nulls[i] == b.nulls[j];
  if (!a.is_text) return a.words[i] == b.words[j];
  const std::string_view x = a.texts[i];
  const std::string_view y = b.texts[j];
  return x.size() == y.size() && (x.data() == y.data() || x == y);
}

void PrefetchCell(const Values& values, uint64_t row) {
  __builtin_prefetch(values.nulls.data() + row);
  if (values.is_text) {
    __builtin_prefetch(values.texts.data() + row);
  } else {
    __builtin_prefetch(values.words.data() + row);
  }
}

}  // namespace

int64_t KeyTable::memory_bytes() const {
  auto bytes = static_cast<int64_t>(entries_.size() * sizeof(Entry));
  for (const HeldValues& column : columns_) bytes += column.memory_bytes();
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
    for (const HeldValues& column : columns_) HashInto(column.values, begin, hashes);
    for (size_t i = 0; i < hashes.size(); ++i) put(hashes[i], begin + i + 1);
  }
}

// on_absent(row, place, tag) gives the number of a row that is not there.
template <typename OnAbsent>
void KeyTable::Probe(Keys keys, int64_t begin, int64_t end, uint64_t* out,
                     const OnAbsent& on_absent) const {
  std::array<uint64_t, kProbeRows> block{};
  const std::span hashes(block.data(), end - begin);
  for (const Values* key : keys) HashInto(*key, begin, hashes);
  const Entry* const entries = entries_.data();
  const size_t mask = entries_.size() - 1;
  const int shift = shift_;
  const uint64_t tag_mask = tag_mask_;
  if (size_ > kCachedKeys) {
    for (const uint64_t hash : hashes) __builtin_prefetch(entries + (hash >> shift));
    for (const uint64_t hash : hashes) {
      const Entry entry = entries[hash >> shift];
      if (entry == 0 || ((entry ^ hash) & tag_mask) != 0) continue;
      for (const HeldValues& column : columns_)
        PrefetchCell(column.values, (entry & ~tag_mask) - 1);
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
  const Values& first = *keys[0];
  if (keys.size() == 1 && !first.is_text) {
    each_row([&held = columns_[0].values, words = first.words.data(), nulls = first.nulls.data()](
                 uint64_t number, int64_t row) {
      return held.nulls[number] == nulls[row] &&
             (nulls[row] != 0 || held.words[number] == words[row]);
    });
    return;
  }
  each_row([&](uint64_t number, int64_t row) {
    // The row before is nearer to hand than the table's copy, and often shares its very bytes.
    const bool repeats = row > begin && out[row - 1] == number;
    for (size_t i = 0; i < keys.size(); ++i) {
      if (!SameCell(*keys[i], row, repeats ? *keys[i] : columns_[i].values,
                    repeats ? row - 1 : number))
        return false;
    }
    return true;
  });
}

std::vector<uint64_t> KeyTable::Insert(Keys keys) {
  const int64_t rows = keys[0]->size();
  columns_.resize(keys.size());
  std::vector<uint64_t> numbers(rows);
  for (int64_t begin = 0; begin < rows; begin += kProbeRows) {
    const int64_t end = std::min(rows, begin + kProbeRows);
    Reserve(size_ + end - begin);
    Probe(keys, begin, end, numbers.data(), [&](int64_t row, size_t place, uint64_t tag) {
      for (size_t i = 0; i < keys.size(); ++i) columns_[i].Append(*keys[i], row);
      entries_[place] = tag | (size_ + 1);
      return size_++;
    });
  }
  return numbers;
}

std::vector<uint32_t> KeyTable::InsertNew(Keys keys) {
  const int64_t before = size_;
  const std::vector<uint64_t> numbers = Insert(keys);
  std::vector<uint32_t> rows(size_ - before);
  for (uint32_t row = 0, count = 0; count < rows.size(); ++row) {
    if (numbers[row] == static_cast<uint64_t>(before) + count) rows[count++] = row;
  }
  return rows;
}

std::vector<uint64_t> KeyTable::Find(Keys keys) const {
  const int64_t rows = keys[0]->size();
  std::vector<uint64_t> numbers(rows, kNoElement);
  for (int64_t begin = 0; begin < rows && size_ > 0; begin += kProbeRows) {
    Probe(keys, begin, std::min(rows, begin + kProbeRows), numbers.data(),
          [](int64_t, size_t, uint64_t) { return kNoElement; });
  }
  return numbers;
}

std::vector<const Values*> PointersTo(std::span<const Values> columns) {
  std::vector<const Values*> pointers;
  pointers.reserve(columns.size());
  for (const Values& column : columns) pointers.push_back(&column);
  return pointers;
}

}  // namespace skipstone::graph
