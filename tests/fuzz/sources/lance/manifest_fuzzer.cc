// Any bytes as a manifest give an error, or a table whose row ids lead back to their rows.
#include <algorithm>
#include <cstdlib>
#include <string>

#include "sources/lance/fragment_list.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace skipstone::lance;
  // The input is only the message, so that mutations need not keep the framing right.
  const auto length = static_cast<uint32_t>(size);
  std::string file(reinterpret_cast<const char*>(&length), sizeof length);
  file.append(reinterpret_cast<const char*>(data), size).append(12, '\0').append("LANC");
  const auto manifest = Manifest::Parse(file);
  if (!manifest.ok()) return 0;

  // No file is touched, since a manifest can name any.
  const FragmentList fragments({"dataset/"}, *manifest, {});
  for (int64_t index = 0; index < fragments.size(); ++index) {
    const FragmentEntry& fragment = (*manifest)->fragments[index];
    if (fragments.identity(index).path.empty()) std::abort();
    if ((*manifest)->FindFragment(fragment.id) != index) std::abort();
    const auto ids = RowIdSequence::Decode(fragment.row_ids, fragment.rows);
    if (!ids.ok() || ids->repeats_an_id()) continue;
    const auto bounds = RowIdSequence::Bounds(fragment.row_ids);
    if (!bounds.ok()) std::abort();
    for (const skipstone::table::IdRun& run : ids->runs()) {
      const auto holds = [&](const IdBounds& b) { return b.min <= run.id && run.id <= b.max; };
      if (ids->Find(run.id) != run.position || std::ranges::none_of(*bounds, holds)) std::abort();
    }
  }
  return 0;
}
