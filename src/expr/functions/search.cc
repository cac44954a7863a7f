// Functions that measure text, or look for plain text or a LIKE pattern in it.

#include <optional>
#include <utility>

#include "expr/functions/characters.h"
#include "expr/functions/kernel.h"
#include "expr/functions/kinds.h"
#include "expr/functions/signature.h"
#include "expr/like_pattern.h"
#include "types/widen.h"

namespace skipstone::expr {
namespace {

bool StartsWithText(std::string_view text, std::string_view part) { return text.starts_with(part); }
bool EndsWithText(std::string_view text, std::string_view part) { return text.ends_with(part); }
bool ContainsText(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}
int64_t PositionOfText(std::string_view text, std::string_view part) {
  const size_t found = text.find(part);
  return found == std::string_view::npos ? 0 : CountCharacters(text.substr(0, found)) + 1;
}

template <typename Found, Found (*kFind)(std::string_view, std::string_view)>
Result<Overload> ResolveFind(const BoundExprs& args) {
  const TypePtr& type = std::is_same_v<Found, bool> ? arrow::boolean() : arrow::int64();
  const auto kernel = [type](Args in, int64_t rows) {
    const Cells texts(in[0]);
    const Cells parts(in[1]);
    return MapFixed(type, in, rows, [&](int64_t row, FixedWriter& out) {
      out.values<Found>()[row] = kFind(texts.Bytes(row), parts.Bytes(row));
    });
  };
  return Taking(args, {arrow::utf8()}, {.type = type, .kernel = kernel});
}

Result<Overload> ResolveContains(const BoundExprs& args) {
  if (types::IsList(*args[0]->type)) return SameAs(MakeCall("list_contains", args));
  if (args[0]->type->id() == arrow::Type::MAP) return SameAs(MakeCall("map_contains", args));
  return ResolveFind<bool, ContainsText>(args);
}

template <bool kInBytes>
Result<ArrayPtr> MeasureTexts(Args args, int64_t rows) {
  const Cells texts(args[0]);
  return MapFixed(arrow::int64(), args, rows, [&](int64_t row, FixedWriter& out) {
    const std::string_view text = texts.Bytes(row);
    out.values<int64_t>()[row] = kInBytes ? std::ssize(text) : CountCharacters(text);
  });
}

Result<Overload> ResolveLength(const BoundExprs& args) {
  if (types::IsList(types::StorageOf(*args[0]->type)))
    return SameAs(MakeCall("array_length", args));
  return Taking(args, {arrow::utf8()}, {.type = arrow::int64(), .kernel = MeasureTexts<false>});
}

Result<Overload> ResolveByteLength(const BoundExprs& args) {
  const bool is_blob = ValueKindOf(*args[0]) == types::ValueKind::kBlob;
  return Taking(args, {is_blob ? nullptr : arrow::utf8()},
                {.type = arrow::int64(), .kernel = MeasureTexts<true>});
}

Result<Overload> ResolveLike(const BoundExprs& args) {
  std::optional<LikePattern> fixed;
  const auto pattern = ConstantText(*args[1]);
  const auto escape = args.size() > 2 ? ConstantText(*args[2]) : "";
  if (pattern && escape) {
    ARROW_ASSIGN_OR_RAISE(fixed, LikePattern::Make(*pattern, *escape));
  }
  const auto kernel = [fixed](Args in, int64_t rows) {
    const Cells texts(in[0]);
    const Cells patterns(in[1]);
    const Cells escapes(in.back());
    return MapFixed(arrow::boolean(), in, rows, [&](int64_t row, FixedWriter& out) -> Status {
      if (fixed) {
        out.values<bool>()[row] = fixed->Matches(texts.Bytes(row));
        return Status::OK();
      }
      ARROW_ASSIGN_OR_RAISE(
          const LikePattern like,
          LikePattern::Make(patterns.Bytes(row), in.size() > 2 ? escapes.Bytes(row) : ""));
      out.values<bool>()[row] = like.Matches(texts.Bytes(row));
      return Status::OK();
    });
  };
  return Taking(
      args, {arrow::utf8()},
      {.type = arrow::boolean(), .kernel = kernel, .can_fail = !fixed && args.size() > 2});
}

Result<Overload> ResolveLikeInAnyCase(const BoundExprs& args) {
  BoundExprs lowered = args;
  for (const size_t i : {0, 1}) {
    if (!IsText(*args[i]) && !IsUntypedNull(*args[i])) return Overload();
    ARROW_ASSIGN_OR_RAISE(lowered[i], MakeCall("lower", {args[i]}));
  }
  return SameAs(MakeCall("like", std::move(lowered)));
}

}  // namespace

std::span<const Function> SearchFunctions() {
  static constexpr Function kFunctions[] = {
      {"length len char_length character_length", 1, 1, ResolveLength},
      {"strlen octet_length", 1, 1, ResolveByteLength},
      {"starts_with prefix", 2, 2, ResolveFind<bool, StartsWithText>},
      {"ends_with suffix", 2, 2, ResolveFind<bool, EndsWithText>},
      {"contains", 2, 2, ResolveContains},
      {"instr strpos position", 2, 2, ResolveFind<int64_t, PositionOfText>},
      {"like", 2, 3, ResolveLike},
      {"ilike", 2, 3, ResolveLikeInAnyCase},
  };
  return kFunctions;
}

}  // namespace skipstone::expr
