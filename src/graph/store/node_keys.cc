#include "graph/store/node_keys.h"

#include <arrow/type.h>

#include <algorithm>
#include <array>
#include <utility>

#include "graph/values/arrays.h"
#include "graph/values/cypher_type.h"
#include "index/zones.h"
#include "types/cast.h"

namespace skipstone::graph {
namespace {

// The words are the keys, or where each one's text begins, and at last where all ends.
enum KeySection : uint8_t { kKeyWords, kKeyTexts, kKeySlots };

constexpr uint64_t kKeysPerPoll = 1 << 16;

// A slot is empty, or holds the low bits of a key's hash above its node's number plus one.
uint64_t TagOfKey(uint64_t hash) { return hash << kNumberBits; }
uint64_t HomeOfKey(uint64_t hash, uint64_t slots) {
  return static_cast<uint64_t>((static_cast<__uint128_t>(hash) * slots) >> 64);
}

uint64_t HashOfWord(int64_t word) { return index::BloomHash(types::Int128{word}); }

}  // namespace

NodeKeys::NodeKeys(TypePtr type, bool wide_ids)
    : type_(std::move(type)),
      form_(ops::FormOf(*type_)),
      added_(wide_ids ? 0 : ops::KeyTable::kMostTagged) {}

Status NodeKeys::Adopt(std::span<const index::Section> sections, uint64_t count, uint64_t digest) {
  if (sections.size() != kSections || sections[kKeySlots].size<uint64_t>() <= count ||
      sections[kKeyWords].size<uint64_t>() != count + (form_ == ops::Form::kText ? 1 : 0)) {
    return Corrupt("its keys are damaged");
  }
  saved_ = sections;
  saved_count_ = count;
  saved_digest_ = digest;
  return Status::OK();
}

Status NodeKeys::Write(index::SectionWriter& out, ops::Allowance scratch,
                       Operation& operation) const {
  const auto count = static_cast<uint64_t>(size());
  const uint64_t room = count + (count / 2) + 1;
  ARROW_RETURN_NOT_OK(scratch.Hold(static_cast<int64_t>(room * sizeof(uint64_t))));
  std::vector<uint64_t> slots(room);
  const bool is_text = form_ == ops::Form::kText;
  int64_t end = 0;
  if (is_text) out.Add<int64_t>({&end, 1});
  for (uint64_t node = 0; node < count; ++node) {
    if (node % kKeysPerPoll == 0) ARROW_RETURN_NOT_OK(operation.Poll());
    const int64_t word = is_text ? end += std::ssize(Text(node)) : Word(node);
    out.Add<int64_t>({&word, 1});
    const uint64_t hash = Hash(node);
    uint64_t slot = HomeOfKey(hash, room);
    while (slots[slot] != 0) slot = slot + 1 == room ? 0 : slot + 1;
    slots[slot] = TagOfKey(hash) | (node + 1);
  }
  out.EndSection();
  for (uint64_t node = 0; is_text && node < count; ++node) out.AddBytes(Text(node));
  out.EndSection();
  out.Add<uint64_t>(slots);
  out.EndSection();
  return out.status();
}

int64_t NodeKeys::Word(uint64_t node) const {
  return node < saved_count_ ? saved_[kKeyWords].At<int64_t>(node)
                             : added_.column(0).words[node - saved_count_];
}

std::string_view NodeKeys::Text(uint64_t node) const {
  if (node >= saved_count_) return added_.column(0).texts[node - saved_count_];
  const auto ends = saved_[kKeyWords].Read<uint64_t>(node, 2);
  if (ends.empty()) return "";
  const auto text = saved_[kKeyTexts].Read<char>(ends[0], ends[1] - ends[0]);
  return text.empty() ? "" : std::string_view(text.data(), text.size());
}

uint64_t NodeKeys::Hash(uint64_t node) const {
  return form_ == ops::Form::kText ? index::BloomHash(Text(node)) : HashOfWord(Word(node));
}

uint64_t NodeKeys::FindSaved(const ops::Cells& keys, int64_t row) const {
  if (saved_count_ == 0 || keys.IsNull(row)) return kNoElement;
  const bool is_text = form_ == ops::Form::kText;
  const uint64_t hash = is_text ? index::BloomHash(keys.texts[row]) : HashOfWord(keys.words[row]);
  const index::Section& slots = saved_[kKeySlots];
  const uint64_t room = slots.size<uint64_t>();
  uint64_t slot = HomeOfKey(hash, room);
  for (uint64_t tried = 0; tried < room; ++tried, slot = slot + 1 == room ? 0 : slot + 1) {
    const auto entry = slots.At<uint64_t>(slot);
    if (entry == 0) return kNoElement;
    if (entry - NumberOf(entry) != TagOfKey(hash)) continue;
    const uint64_t node = NumberOf(entry) - 1;
    if (node >= saved_count_) break;
    if (is_text ? Text(node) == keys.texts[row] : Word(node) == keys.words[row]) return node;
  }
  slots.Fail();
  return kNoElement;
}

std::vector<uint64_t> NodeKeys::Insert(const expr::Vector& keys) {
  ops::CellBuffer buffer;
  const ops::Cells cells = buffer.Read(keys);
  std::vector<uint64_t> numbers(keys.size());
  // Each run of rows that are neither null nor saved goes in at once.
  for (int64_t begin = 0, end = 0; begin < keys.size(); begin = ++end) {
    for (; end < keys.size(); ++end) {
      numbers[end] = FindSaved(cells, end);
      if (numbers[end] != kNoElement || cells.IsNull(end)) break;
    }
    if (begin == end) continue;
    ops::Cells run = cells.From(begin);
    run.nulls = nullptr;
    const std::span given = std::span(numbers).subspan(begin, end - begin);
    added_.Insert({&run, 1}, given);
    for (uint64_t& number : given) number += saved_count_;
  }
  return numbers;
}

Result<std::vector<uint64_t>> NodeKeys::Find(const expr::Vector& sought) const {
  const CypherType type = CypherType::Of(sought.type());
  expr::Vector keys = sought;
  if (ops::FormOf(*type.arrow) != form_ || (!type.is_integer() && form_ != ops::Form::kText)) {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr values, sought.Flatten());
    ARROW_ASSIGN_OR_RAISE(
        keys, types::Cast(values, type_, types::CastPolicy::kSqlOrNull).Map(expr::Vector::Flat));
  }
  ops::CellBuffer buffer;
  const ops::Cells cells = buffer.Read(keys);
  std::vector<uint64_t> numbers(keys.size());
  added_.Find({&cells, 1}, numbers);
  for (int64_t row = 0; saved_count_ > 0 && row < keys.size(); ++row) {
    numbers[row] = numbers[row] == kNoElement ? FindSaved(cells, row) : numbers[row] + saved_count_;
  }
  return numbers;
}

Result<ArrayPtr> NodeKeys::Of(std::span<const uint64_t> nodes) const {
  if (form_ == ops::Form::kText) {
    std::vector<std::string_view> texts(nodes.size());
    std::ranges::transform(nodes, texts.begin(), [this](uint64_t node) { return Text(node); });
    return ops::ToArray({.form = form_, .texts = texts.data()}, std::ssize(nodes), type_);
  }
  std::vector<int64_t> words(nodes.size());
  if (saved_count_ > 0) {
    std::ranges::transform(nodes, words.begin(), [this](uint64_t node) { return Word(node); });
  } else if (!nodes.empty()) {
    std::ranges::transform(nodes, words.begin(),
                           [all = added_.column(0).words](uint64_t node) { return all[node]; });
  }
  if (type_->bit_width() == 64) return ArrayOf(type_, std::move(words));
  return ops::ToArray({.form = form_, .words = words.data()}, std::ssize(nodes), type_);
}

// A sum, so that the saved keys need not be read when more are added.
Result<uint64_t> NodeKeys::Digest(uint64_t count, Operation& operation) const {
  const bool has_saved = count >= saved_count_;
  uint64_t sum = has_saved ? saved_digest_ : 0;
  for (uint64_t node = has_saved ? saved_count_ : 0; node < count; ++node) {
    if (node % kKeysPerPoll == 0) ARROW_RETURN_NOT_OK(operation.Poll());
    sum += index::BloomHash((types::Int128{node} << 64) | Hash(node));
  }
  return sum;
}

}  // namespace skipstone::graph
