#include "sources/registry.h"

#include <algorithm>
#include <array>
#include <utility>

#include "io/listing.h"
#include "io/wire.h"
#include "sources/directory/directory_table.h"
#include "sources/ducklake/read/lake_state.h"

namespace skipstone::sources {
namespace {

struct Source {
  std::string_view name;  // As TableState::format() gives it.
  Result<table::TableState::Ptr> (*read)(io::WireReader& in);
};

constexpr std::array kSources = {
    Source{directory::kFormat, directory::ReadDirectory},
    Source{ducklake::LakeState::kFormat, ducklake::LakeState::Read},
};

}  // namespace

Result<table::TableState::Ptr> OpenTable(const std::vector<std::string>& paths,
                                         const OpenOptions& options, Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(std::string base, io::WorkingDirectory());
  return directory::OpenDirectory(
      {paths, std::move(base), options.schema, options.union_by_name, options.index_dir},
      operation);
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
