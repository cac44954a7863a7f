// Functions that make text. Positions count characters, from 1.

#include <arrow/array/builder_binary.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "expr/functions/arrow_kernel.h"
#include "expr/functions/characters.h"
#include "expr/functions/kernel.h"
#include "expr/functions/kinds.h"
#include "expr/functions/signature.h"
#include "expr/functions/text_room.h"
#include "types/widen.h"

namespace skipstone::expr {
namespace {

// No text is as long, and sums of such numbers cannot overflow.
constexpr int64_t kFarPosition = int64_t{1} << 40;

// The arguments of a function of text, in one row.
class TextRow {
 public:
  TextRow(std::span<const Cells> cells, int64_t row, TextRoom& room)
      : cells_(cells), row_(row), room_(&room) {}

  TextRoom& room() const { return *room_; }
  bool has(size_t arg) const { return arg < cells_.size(); }
  bool IsNull(size_t arg) const { return cells_[arg].IsNull(row_); }
  std::string_view Text(size_t arg) const { return cells_[arg].Bytes(row_); }
  int64_t Number(size_t arg) const {
    return static_cast<int64_t>(
        std::clamp<Int128>(cells_[arg].Key(row_), -kFarPosition, kFarPosition));
  }

 private:
  std::span<const Cells> cells_;
  int64_t row_;
  TextRoom* room_;
};

// `kWrite(row, out)` appends a row's result. The first `kStrict` arguments make it null.
template <auto kWrite, size_t kStrict = SIZE_MAX>
Result<ArrayPtr> WriteTexts(Args args, int64_t rows) {
  const std::vector<Cells> cells(args.begin(), args.end());
  TextRoom room;
  return MapText(
      args.first(std::min(kStrict, args.size())), rows,
      [&](int64_t row, BytesWriter& out) { return kWrite(TextRow(cells, row, room), out); });
}

// The parameters are given as letters: `s` for text, and `n` for an integer.
template <auto kWrite, char... kParams>
Result<Overload> ResolveText(const BoundExprs& args) {
  return Taking(args, {(kParams == 's' ? arrow::utf8() : arrow::int64())...},
                {.type = arrow::utf8(), .kernel = WriteTexts<kWrite>});
}

// A negative start counts from the end, and a negative length goes backward.
void WriteSubstring(const TextRow& in, BytesWriter& out) {
  const std::string_view text = in.Text(0);
  const int64_t start = in.Number(1) + (in.Number(1) < 0 ? CountCharacters(text) : -1);
  const int64_t end = start + (in.has(2) ? in.Number(2) : 2 * kFarPosition);
  out.Append(CharactersBetween(text, std::min(start, end), std::max(start, end)));
}

// A negative count tells how many to leave out.
void WriteLeft(const TextRow& in, BytesWriter& out) {
  const int64_t count = in.Number(1);
  out.Append(
      CharactersBetween(in.Text(0), 0, count + (count < 0 ? CountCharacters(in.Text(0)) : 0)));
}

void WriteRight(const TextRow& in, BytesWriter& out) {
  const int64_t count = in.Number(1);
  const int64_t start = (count < 0 ? 0 : CountCharacters(in.Text(0))) - count;
  out.Append(CharactersBetween(in.Text(0), start, kFarPosition));
}

// Both ends are included, and a negative one counts from the end.
void WriteSlice(const TextRow& in, BytesWriter& out) {
  const int64_t size = CountCharacters(in.Text(0));
  const auto place = [&](int64_t position) {
    return position < 0 ? size + position + 1 : position;
  };
  out.Append(
      CharactersBetween(in.Text(0), place(in.Number(1)) - 1, place(in.Number(in.has(2) ? 2 : 1))));
}

template <bool kLeft, bool kRight>
void WriteTrimmed(const TextRow& in, BytesWriter& out) {
  // Unicode's space separators, among which are neither tabs nor line ends.
  constexpr std::string_view kSpaces =
      " \u00A0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200A\u202F\u205F"
      "\u3000";
  const std::string_view unwanted = in.has(1) ? in.Text(1) : kSpaces;
  std::string_view text = in.Text(0);
  while (kLeft && !text.empty()) {
    const std::string_view first = text.substr(0, NextCharacter(text, 0));
    if (unwanted.find(first) == std::string_view::npos) break;
    text.remove_prefix(first.size());
  }
  while (kRight && !text.empty() && unwanted.find(LastCharacter(text)) != std::string_view::npos) {
    text.remove_suffix(LastCharacter(text).size());
  }
  out.Append(text);
}

// Calls `use` with each piece between separators, until it returns false. An empty separator parts
// the characters.
template <typename Use>
void ForEachPiece(std::string_view text, std::string_view separator, const Use& use) {
  for (;;) {
    size_t end = text.find(separator);
    if (separator.empty()) end = BytesOfCharacters(text, 1);
    if (!use(text.substr(0, end)) || end >= text.size()) return;
    text.remove_prefix(end + separator.size());
  }
}

// Cypher finds an empty string around each character, and SQL nowhere.
template <bool kFindsEmpty>
Status WriteReplaced(const TextRow& in, BytesWriter& out) {
  const bool is_empty = in.Text(1).empty();
  if (is_empty && !kFindsEmpty) {
    out.Append(in.Text(0));
    return Status::OK();
  }
  const int64_t growth = std::ssize(in.Text(2)) - std::ssize(in.Text(1));
  const auto replace = [&] {
    const bool fits = in.room().Take(growth);
    if (fits) out.Append(in.Text(2));
    return fits;
  };
  bool is_first = !is_empty;
  ForEachPiece(in.Text(0), in.Text(1), [&](std::string_view piece) {
    if (!std::exchange(is_first, false) && !replace()) return false;
    out.Append(piece);
    return true;
  });
  if (is_empty && !in.Text(0).empty()) replace();
  return in.room().status();
}

void WritePart(const TextRow& in, BytesWriter& out) {
  int64_t wanted = in.Number(2);
  if (wanted < 0) {
    ++wanted;
    ForEachPiece(in.Text(0), in.Text(1), [&](std::string_view) {
      ++wanted;
      return true;
    });
  }
  ForEachPiece(in.Text(0), in.Text(1), [&](std::string_view piece) {
    if (--wanted == 0) out.Append(piece);
    return wanted > 0;
  });
}

// The limit keeps a few characters of a query from taking gigabytes for one value.
Status AppendCopies(std::string_view text, int64_t copies, TextRoom& room, BytesWriter& out) {
  constexpr int64_t kMostBytes = 16 << 20;
  if (text.empty() || copies <= 0) return Status::OK();
  if (copies > kMostBytes / std::ssize(text)) {
    return BadValue("repeating or padding a text would make more than 16 MiB");
  }
  if (!room.Take(std::ssize(text) * copies)) return room.status();
  if (!out.Reserve(text.size() * copies)) return Status::OK();  // EndRow() reports it.
  for (; copies > 0; --copies) out.Append(text);
  return Status::OK();
}

Status WriteRepeated(const TextRow& in, BytesWriter& out) {
  return AppendCopies(in.Text(0), in.Number(1), in.room(), out);
}

Result<Overload> ResolveRepeat(const BoundExprs& args) {
  return Taking(args, {arrow::utf8(), arrow::int64()},
                {.type = arrow::utf8(), .kernel = WriteTexts<WriteRepeated>, .can_fail = true});
}

template <bool kLeft>
Status WritePadded(const TextRow& in, BytesWriter& out) {
  const std::string_view text = CharactersBetween(in.Text(0), 0, in.Number(1));
  const int64_t missing = in.Number(1) - CountCharacters(text);
  if (!kLeft) out.Append(text);
  if (missing > 0) {
    const int64_t size = CountCharacters(in.Text(2));
    if (size == 0) return BadValue("text cannot be padded with an empty string");
    ARROW_RETURN_NOT_OK(AppendCopies(in.Text(2), missing / size, in.room(), out));
    out.Append(CharactersBetween(in.Text(2), 0, missing % size));
  }
  if (kLeft) out.Append(text);
  return Status::OK();
}

template <bool kLeft>
Result<Overload> ResolvePad(const BoundExprs& args) {
  return Taking(
      args, {arrow::utf8(), arrow::int64(), arrow::utf8()},
      {.type = arrow::utf8(), .kernel = WriteTexts<WritePadded<kLeft>>, .can_fail = true});
}

// Nulls are left out.
void WriteJoined(const TextRow& in, BytesWriter& out) {
  for (size_t i = 0; in.has(i); ++i) {
    if (!in.IsNull(i)) out.Append(in.Text(i));
  }
}

void WriteSeparated(const TextRow& in, BytesWriter& out) {
  bool is_first = true;
  for (size_t i = 1; in.has(i); ++i) {
    if (in.IsNull(i)) continue;
    if (!std::exchange(is_first, false)) out.Append(in.Text(0));
    out.Append(in.Text(i));
  }
}

// Arguments of any type are cast to text.
Overload OfAnyAsText(const BoundExprs& args, Kernel kernel, bool strict) {
  Overload overload{.type = arrow::utf8(), .kernel = std::move(kernel), .strict = strict};
  for (const BoundExprPtr& arg : args) {
    overload.casts.push_back(IsText(*arg) ? nullptr : arrow::utf8());
  }
  return overload;
}

bool HasList(const BoundExprs& args) {
  return std::ranges::any_of(args, [](auto& arg) { return types::IsList(*arg->type); });
}

Result<Overload> ResolveConcat(const BoundExprs& args) {
  if (HasList(args)) return SameAs(MakeCall("list_concat", args));
  return OfAnyAsText(args, WriteTexts<WriteJoined, 0>, /*strict=*/false);
}

Result<Overload> ResolveConcatSeparated(const BoundExprs& args) {
  const auto kernel = [](Args in, int64_t rows) {
    if (in[0].is_constant() && in[0].IsNull(0)) return types::MakeNulls(arrow::utf8(), rows);
    return WriteTexts<WriteSeparated, 1>(in, rows);
  };
  return OfAnyAsText(args, kernel, /*strict=*/false);
}

Result<Overload> ResolveConcatOperator(const BoundExprs& args) {
  if (HasList(args)) return SameAs(MakeCall("list_concat_op", args));
  const auto is_blob = [](auto& arg) { return ValueKindOf(*arg) == types::ValueKind::kBlob; };
  if (!std::ranges::all_of(args, is_blob)) {
    return OfAnyAsText(args, WriteTexts<WriteJoined>, /*strict=*/true);
  }
  const auto kernel = [](Args in, int64_t rows) -> Result<ArrayPtr> {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr joined, WriteTexts<WriteJoined>(in, rows));
    return types::WithType(joined, arrow::binary());
  };
  return Overload{.type = arrow::binary(), .kernel = kernel};
}

// Unless it is strict, a null separator leaves the text whole.
template <bool kStrict>
Result<ArrayPtr> SplitTexts(Args args, int64_t rows) {
  const Cells texts(args[0]);
  const Cells separators(args[1]);
  arrow::StringBuilder pieces;
  types::ListWriter out(rows);
  for (int64_t row = 0; row < rows; out.EndRow(), ++row) {
    Status status;
    const auto add = [&](std::string_view piece) {
      out.Pick(pieces.length());
      status = pieces.Append(piece);
      return status.ok();
    };
    if (texts.IsNull(row) || (kStrict && separators.IsNull(row))) {
      out.SetNull(row);
    } else if (separators.IsNull(row)) {
      add(texts.Bytes(row));
    } else {
      ForEachPiece(texts.Bytes(row), separators.Bytes(row), add);
    }
    ARROW_RETURN_NOT_OK(status);
  }
  ARROW_ASSIGN_OR_RAISE(const auto all, pieces.Finish());
  return out.Finish(all->data());
}

template <bool kStrict>
Result<Overload> ResolveSplit(const BoundExprs& args) {
  return Taking(
      args, {arrow::utf8()},
      {.type = arrow::list(arrow::utf8()), .kernel = SplitTexts<kStrict>, .strict = kStrict});
}

// Arrow has a faster kernel for ASCII, which most text is.
Overload ByArrow(const BoundExprs& args, const char* for_ascii, const char* for_unicode) {
  const auto kernel = [=](Args in, int64_t rows) {
    const arrow::ArrayData& texts = *in[0].values();
    const auto* const offsets = texts.GetValues<int32_t>(1);
    const std::span bytes(texts.GetValues<uint8_t>(2, offsets[0]), offsets[rows] - offsets[0]);
    uint8_t bits = 0;
    for (const uint8_t byte : bytes) bits |= byte;
    return CallArrow(bits < 0x80 ? for_ascii : for_unicode, in[0].values());
  };
  if (!IsText(*args[0]) && !IsUntypedNull(*args[0])) return {};
  return {.type = arrow::utf8(), .casts = {arrow::utf8()}, .kernel = kernel};
}

Result<Overload> ResolveLower(const BoundExprs& args) {
  return ByArrow(args, "ascii_lower", "utf8_lower");
}
Result<Overload> ResolveUpper(const BoundExprs& args) {
  return ByArrow(args, "ascii_upper", "utf8_upper");
}
Result<Overload> ResolveReverse(const BoundExprs& args) {
  return ByArrow(args, "ascii_reverse", "utf8_reverse");
}

}  // namespace

std::span<const Function> TextFunctions() {
  static constexpr Function kFunctions[] = {
      {"lower lcase", 1, 1, ResolveLower},
      {"upper ucase", 1, 1, ResolveUpper},
      {"reverse", 1, 1, ResolveReverse},
      {"trim", 1, 2, ResolveText<WriteTrimmed<true, true>, 's'>},
      {"ltrim", 1, 2, ResolveText<WriteTrimmed<true, false>, 's'>},
      {"rtrim", 1, 2, ResolveText<WriteTrimmed<false, true>, 's'>},
      {"substr substring", 2, 3, ResolveText<WriteSubstring, 's', 'n'>},
      {"text_slice", 2, 3, ResolveText<WriteSlice, 's', 'n'>},
      {"left", 2, 2, ResolveText<WriteLeft, 's', 'n'>},
      {"right", 2, 2, ResolveText<WriteRight, 's', 'n'>},
      {"replace", 3, 3, ResolveText<WriteReplaced<false>, 's'>},
      {"cypher_replace", 3, 3, ResolveText<WriteReplaced<true>, 's'>},
      {"split_part", 3, 3, ResolveText<WritePart, 's', 's', 'n'>},
      {"string_split str_split string_to_array split", 2, 2, ResolveSplit<false>},
      {"cypher_split", 2, 2, ResolveSplit<true>},
      {"repeat", 2, 2, ResolveRepeat},
      {"lpad", 3, 3, ResolvePad<true>},
      {"rpad", 3, 3, ResolvePad<false>},
      {"concat", 1, Function::kAny, ResolveConcat},
      {"concat_ws", 2, Function::kAny, ResolveConcatSeparated},
      {"concat_op ||", 2, 2, ResolveConcatOperator},
  };
  return kFunctions;
}

}  // namespace skipstone::expr
