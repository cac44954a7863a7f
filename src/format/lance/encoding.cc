#include "format/lance/encoding.h"

#include <arrow/type.h>

#include "format/lance/size_limits.h"

namespace skipstone::lance {
namespace {

using Kind = Encoding::Kind;

enum CompressiveEncoding : uint8_t {
  kFlat = 1,
  kVariable = 2,
  kConstant = 3,
  kOutOfLineBitPacking = 4,
  kInlineBitPacking = 5,
  kFsst = 6,
  kDictionary = 7,
  kRunLength = 8,
  kByteStreamSplit = 9,
  kGeneral = 10,
  kFixedSizeList = 11,
  kPackedStruct = 12,
  kVariablePackedStruct = 13,
};

bool IsWordSize(int64_t bits) { return bits == 8 || bits == 16 || bits == 32 || bits == 64; }

Status RefuseEncoding(int choice, std::string_view where) {
  constexpr std::string_view kNames[] = {"",
                                         "flat",
                                         "variable",
                                         "constant",
                                         "out-of-line bit packing",
                                         "inline bit packing",
                                         "FSST",
                                         "dictionary",
                                         "run length",
                                         "byte stream split",
                                         "general compression",
                                         "fixed-size list",
                                         "packed struct",
                                         "packed struct"};
  if (choice == 0) return Corrupt("a page lacks an encoding");
  if (choice >= std::ssize(kNames)) return Unsupported(Concat("encoding number ", choice, where));
  return Unsupported(Concat("the encoding \"", kNames[choice], "\"", where));
}

// The width of an encoding that may only be flat.
Result<int> FlatBits(const Message& encoding) {
  if (encoding.Choice() != kFlat) return RefuseEncoding(encoding.Choice(), " inside another");
  const Message flat = encoding.Child(kFlat);
  if (flat.Has(2)) return Unsupported("compression inside the encoding \"flat\"");
  const int64_t bits = flat.Number(1);
  if (bits < 0 || bits > INT32_MAX) return Corrupt("a page claims values of ", bits, " bits");
  return static_cast<int>(bits);
}

Status ParseLists(Message message, Encoding& out) {
  for (; message.Choice() == kFixedSizeList; message = message.Child(kFixedSizeList).Child(2)) {
    const Message list = message.Child(kFixedSizeList);
    const int64_t size = list.Number(1);
    if (size <= 0 || size > kMaxEntries / out.items_per_value() || out.lists.size() > kMaxDepth) {
      return Corrupt("a page claims lists of ", size, " items");
    }
    out.lists.push_back({size * out.items_per_value(), list.Number(3) != 0});
  }
  if (message.Choice() != kConstant) return FlatBits(message).Value(&out.bits);
  if (message.Child(kConstant).Has(1)) return RefuseEncoding(kConstant, " inside another");
  out.kind = Kind::kNullItems;
  return Status::OK();
}

// Any encoding but those that wrap another.
Status ParseInnermost(const Message& message, Encoding& out) {
  const int choice = message.Choice();
  const Message body = message.Child(choice);
  int64_t bits = body.Number(1);
  switch (choice) {
    case kFlat:
    case kFixedSizeList:
      return ParseLists(message, out);
    case kVariable: {
      if (body.Has(2)) return Unsupported("compression inside the encoding \"variable\"");
      out.kind = Kind::kVariable;
      ARROW_ASSIGN_OR_RAISE(bits, FlatBits(body.Child(1)));
      if (bits < 32) return Corrupt("a page claims offsets of ", bits, " bits");
      break;
    }
    case kInlineBitPacking:
      if (body.Has(2)) return Unsupported("compression inside bit packing");
      out.kind = Kind::kInlinePacked;
      break;
    case kOutOfLineBitPacking: {
      out.kind = Kind::kPacked;
      ARROW_ASSIGN_OR_RAISE(out.packed_bits, FlatBits(body.Child(3)));
      if (out.packed_bits > bits) return Corrupt("a page packs values into more than their bits");
      break;
    }
    case kRunLength: {
      out.kind = Kind::kRuns;
      ARROW_ASSIGN_OR_RAISE(bits, FlatBits(body.Child(1)));
      ARROW_ASSIGN_OR_RAISE(out.packed_bits, FlatBits(body.Child(2)));
      if (!IsWordSize(out.packed_bits) || out.packed_bits > 32) {
        return Corrupt("a page claims run lengths of ", out.packed_bits, " bits");
      }
      break;
    }
    case kByteStreamSplit: {
      out.kind = Kind::kByteStreamSplit;
      ARROW_ASSIGN_OR_RAISE(bits, FlatBits(body.Child(1)));
      break;
    }
    default:
      return RefuseEncoding(choice, "");
  }
  if (!IsWordSize(bits)) return RefuseEncoding(choice, Concat(" with ", bits, " bits"));
  out.bits = static_cast<int>(bits);
  return Status::OK();
}

}  // namespace

Status Unsupported(std::string_view what) {
  return Corrupt("it uses ", what, ", which is not supported");
}

Result<Encoding> Encoding::Parse(const Message& message) {
  Encoding encoding;
  Message inner = message;
  if (inner.Choice() == kGeneral) {
    const int64_t scheme = inner.Child(kGeneral).Child(1).Number(1);
    if (scheme != 1 && scheme != 2) return Unsupported(Concat("compression number ", scheme));
    encoding.codec = scheme == 1 ? Codec::kLz4 : Codec::kZstd;
    inner = inner.Child(kGeneral).Child(3);
  }
  if (inner.Choice() == kFsst) {
    ARROW_ASSIGN_OR_RAISE(encoding.fsst, Fsst::Parse(inner.Child(kFsst).Text(1)));
    inner = inner.Child(kFsst).Child(2);
    if (inner.Choice() != kVariable) return RefuseEncoding(inner.Choice(), " inside FSST");
  }
  ARROW_RETURN_NOT_OK(ParseInnermost(inner, encoding));
  return encoding;
}

Status Encoding::CheckHolds(const Leaf& leaf) const {
  bool holds = lists.size() == leaf.list_sizes.size();
  int64_t items = 1;
  for (size_t i = 0; holds && i < lists.size(); ++i) {
    items *= leaf.list_sizes[i];
    holds = lists[i].items == items;
  }
  if (kind != Kind::kNullItems) {
    holds &= leaf.item_bits == (kind == Kind::kVariable ? Leaf::kVariableBits : bits);
    holds &= leaf.item_bits != 0;
  }
  if (holds) return Status::OK();
  return Corrupt("a page does not hold values of its type, ", *leaf.item_type);
}

Status Encoding::CheckHoldsIntegers(int least_bits, int most_bits) const {
  if (kind != Kind::kVariable && lists.empty() && IsWordSize(bits) && bits >= least_bits &&
      bits <= most_bits) {
    return Status::OK();
  }
  return Corrupt("the levels or dictionary indices of a page are not integers");
}

}  // namespace skipstone::lance
