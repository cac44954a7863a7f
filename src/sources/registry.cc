#include "sources/registry.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "io/address.h"
#include "io/listing.h"
#include "io/wire.h"
#include "sources/delta/delta_table.h"
#include "sources/directory/directory_table.h"
#include "sources/ducklake/read/lake_state.h"
#include "sources/iceberg/iceberg_table.h"
#include "sources/lance/lance_table.h"

namespace skipstone::sources {
namespace {

struct Source {
  std::string_view name;  // As TableState::format() gives it.
  Result<table::TableState::Ptr> (*read)(io::WireReader& in);
  // For a source whose tables are folders with a log. It gives null for any other path.
  Result<table::TableState::Ptr> (*open)(const std::string& path, const std::string& base,
                                         const OpenOptions& options,
                                         Operation& operation) = nullptr;
  std::array<std::string_view, 2> usual_suffixes;  // Of the paths that it opens, if any.
};

constexpr std::array kSources = {
    Source{directory::kFormat, directory::ReadDirectory},
    Source{ducklake::LakeState::kFormat, ducklake::LakeState::Read},
    Source{lance::kFormat, lance::ReadDataset, lance::OpenDataset, {".lance"}},
    Source{delta::kFormat, delta::ReadDelta, delta::OpenDelta},
    Source{iceberg::kFormat,
           iceberg::ReadIceberg,
           iceberg::OpenIceberg,
           {".metadata.json", ".metadata.json.gz"}},
};

bool HasUsualSuffix(const Source& source, std::string_view path) {
  if (path.ends_with('/')) path.remove_suffix(1);
  return std::ranges::any_of(source.usual_suffixes, [&](std::string_view suffix) {
    return !suffix.empty() && path.ends_with(suffix);
  });
}

// Null if no source has a table there.
Result<table::TableState::Ptr> OpenFolder(const std::string& path, const std::string& base,
                                          const OpenOptions& options, Operation& operation) {
  for (const bool is_likely : {true, false}) {
    for (const Source& source : kSources) {
      if (source.open == nullptr || HasUsualSuffix(source, path) != is_likely) continue;
      ARROW_ASSIGN_OR_RAISE(auto state, source.open(path, base, options, operation));
      if (state) return state;
    }
  }
  return nullptr;
}

bool HasUsualSuffix(std::string_view path) {
  return std::ranges::any_of(kSources,
                             [&](const Source& source) { return HasUsualSuffix(source, path); });
}

}  // namespace

Result<table::TableState::Ptr> OpenTable(const std::vector<std::string>& paths,
                                         const OpenOptions& options, Operation& operation) {
  if (options.version && options.tag) {
    return Error(ErrorKind::kArgument, "give either a version or a tag, not both");
  }
  const bool wants_history = options.version || options.tag;
  ARROW_ASSIGN_OR_RAISE(const std::string base, io::WorkingDirectory());
  std::string path;
  if (paths.size() == 1) {
    ARROW_ASSIGN_OR_RAISE(path, io::ExpandPath(paths[0]));
  }
  // In an object store each look is a request, which plain Parquet is spared: its listing refuses
  // the folder of another format, and only then is that looked into.
  const bool looks_first =
      !path.empty() && (!io::IsRemote(path) || wants_history || HasUsualSuffix(path));
  if (looks_first) {
    ARROW_ASSIGN_OR_RAISE(auto state, OpenFolder(path, base, options, operation));
    if (state) return state;
  }
  auto files = directory::OpenDirectory(
      {paths, base, options.schema, options.union_by_name, options.index_dir}, operation);
  if (files.ok() && wants_history) {
    return Error(ErrorKind::kArgument,
                 "these are plain Parquet files, which have no versions; a version or tag is only "
                 "for lakes and for Lance, Delta and Iceberg tables");
  }
  if (files.ok() || looks_first || path.empty() || KindOf(files.status()) != ErrorKind::kArgument) {
    return files;
  }
  ARROW_ASSIGN_OR_RAISE(auto state, OpenFolder(path, base, options, operation));
  return state ? state : files;
}

void WriteTable(const table::TableState& state, io::WireWriter& out) {
  out.String(state.format());
  state.Write(out);
}

Result<table::TableState::Ptr> ReadTable(io::WireReader& in) {
  const std::string name = in.String();
  const auto source = std::ranges::find(kSources, name, &Source::name);
  if (source != kSources.end()) return source->read(in);
  return Error(ErrorKind::kArgument, "cannot deserialize a table of the format \"", name, "\"");
}

}  // namespace skipstone::sources
