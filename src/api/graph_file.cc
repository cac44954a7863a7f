#include "api/graph_file.h"

#include <arrow/util/string.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <map>
#include <optional>
#include <utility>

#include "base/nearest_name.h"
#include "base/parse_number.h"
#include "base/text.h"
#include "io/address.h"
#include "io/listing.h"
#include "skipstone/lake.h"
#include "skipstone/table.h"
#include "types/json_text.h"

namespace skipstone {
namespace {

using FieldNames = std::vector<std::string_view>;
using Declaration = std::map<std::string, std::string>;

class GraphFileReader {
 public:
  GraphFileReader(std::filesystem::path path, std::shared_ptr<Context> context)
      : path_(std::move(path)), context_(std::move(context)) {}

  Result<GraphFile> Read() && {
    ARROW_RETURN_NOT_OK(Parse());
    ARROW_RETURN_NOT_OK(CheckFields("the file", {"nodes"}, {"relationships", "lake", "snapshot"}));
    ARROW_RETURN_NOT_OK(ReadLake());
    ARROW_RETURN_NOT_OK(ReadAll("nodes", {"label", "key"}, [&](Declaration& d, GraphSource source) {
      file_.nodes.push_back(
          {d["label"], std::move(source), d["key"], std::exchange(distinct_, {})});
    }));
    if (file_.nodes.empty()) return Refuse("\"nodes\" must be a list of declarations");
    const FieldNames required = {"type", "from", "to", "src", "dst"};
    ARROW_RETURN_NOT_OK(ReadAll("relationships", required, [&](Declaration& d, GraphSource source) {
      file_.relationships.push_back(
          {d["type"], std::move(source), d["from"], d["to"], d["src"], d["dst"]});
    }));
    return std::move(file_);
  }

 private:
  template <typename... Parts>
  Status Refuse(const Parts&... problem) const {
    return Error(ErrorKind::kArgument, path_.string(), ": ", problem...);
  }

  // Makes a value of the document current, if it is there.
  bool GoTo(const std::vector<types::JsonStep>& path) {
    json_.Rewind();
    return json_.Descend(path);
  }

  Status Parse() {
    std::ifstream in(path_, std::ios::binary);
    in.peek();  // A folder opens, but cannot be read.
    if (in.fail()) return io::SystemError(path_.native(), "read it");
    std::string text(std::istreambuf_iterator<char>(in), {});
    if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
    if (json_.Parse(text)) return Status::OK();
    text.resize(std::min(text.size(), json_.error_position()));
    return Refuse("it is not JSON: see line ", std::ranges::count(text, '\n') + 1);
  }

  // Of the current value. Returns the names that it has.
  Result<std::vector<std::string>> CheckFields(const std::string& place, const FieldNames& required,
                                               const FieldNames& optional) const {
    const auto names = json_.keys();
    if (!names) return Refuse(place, " must be a JSON object");
    FieldNames known = required;
    known.insert(known.end(), optional.begin(), optional.end());
    for (const std::string& name : *names) {
      if (std::ranges::count(known, name) == 0) {
        const auto nearest = NearestName(name, known);
        return Refuse(place, " has the unknown field ", QuoteExcerpt(name, '"'), "; ",
                      nearest ? Concat("did you mean \"", *nearest, "\"?")
                              : "it takes " + arrow::internal::JoinStrings(known, ", "));
      }
      if (std::ranges::count(*names, name) > 1) return Refuse(place, " has \"", name, "\" twice");
    }
    for (const std::string_view name : required) {
      if (std::ranges::count(*names, name) == 0) return Refuse(place, " lacks \"", name, "\"");
    }
    return *names;
  }

  Status ReadLake() {
    if (GoTo({{"snapshot"}}) && !json_.is_null()) {
      snapshot_ = ParseNumber<int64_t>(json_.Json());
      if (!snapshot_) {
        return Refuse("\"snapshot\" must be the number of a snapshot");
      }
    }
    if (!GoTo({{"lake"}}) || json_.is_null()) {
      return snapshot_ ? Refuse(R"("snapshot" needs a "lake")") : Status::OK();
    }
    if (!json_.is_string()) {
      return Refuse(R"("lake" must be an address, such as "ducklake:sqlite:lake.db")");
    }
    std::string& address = file_.lake_address = json_.Text();
    if (address.starts_with("ducklake:postgres")) return Status::OK();
    for (const std::string_view scheme : {"ducklake:sqlite:", "ducklake:duckdb:", "ducklake:"}) {
      if (!address.starts_with(scheme)) continue;
      address = Concat(scheme, Beside(address.substr(scheme.size())));
      break;
    }
    return Status::OK();
  }

  std::string Beside(const std::string& path) const {
    const bool is_complete = path.find("://") != std::string::npos || path.starts_with("~/");
    return is_complete ? path : (path_.parent_path() / path).string();
  }

  template <typename Add>
  Status ReadAll(const char* kind, const FieldNames& required, const Add& add) {
    if (!GoTo({{kind}})) return Status::OK();
    if (!json_.is_array()) return Refuse("\"", kind, "\" must be a list of declarations");
    for (int64_t i = 0; GoTo({{kind}, {.position = i}}); ++i) {
      const std::string place = Concat(kind, "[", i, "]");
      FieldNames optional = {"path", "table", "where", "rows", "columns"};
      if (kind == std::string_view("nodes")) optional.emplace_back("distinct");
      ARROW_ASSIGN_OR_RAISE(const std::vector<std::string> names,
                            CheckFields(place, required, optional));
      Declaration declaration;
      for (const std::string& name : names) {
        // These describe the data for people, and the files have the last word.
        if (name == "rows" || name == "columns") continue;
        if (name == "distinct") {
          ARROW_RETURN_NOT_OK(ReadDistinct(i, place));
          continue;
        }
        if (!GoTo({{kind}, {.position = i}, {name}}) || !json_.is_string() ||
            json_.Text().empty()) {
          return Refuse("\"", name, "\" of ", place, " must be a string that is not empty");
        }
        declaration[name] = json_.Text();
      }
      ARROW_ASSIGN_OR_RAISE(GraphSource source, Open(place, declaration));
      file_.tables.push_back(std::get<std::shared_ptr<Table>>(source));
      if (declaration.contains("where")) {
        ARROW_ASSIGN_OR_RAISE(source, file_.tables.back()->Scan({.where = {declaration["where"]}}));
      }
      add(declaration, std::move(source));
    }
    return Status::OK();
  }

  Status ReadDistinct(int64_t nodes, const std::string& place) {
    std::vector<types::JsonStep> path = {{"nodes"}, {.position = nodes}, {"distinct"}};
    if (GoTo(path) && json_.is_string()) {
      distinct_.emplace_back(json_.Text());
      return Status::OK();
    }
    bool are_names = json_.is_array();
    for (path.push_back({.position = 0}); are_names && GoTo(path);
         path.back() = {.position = std::ssize(distinct_)}) {
      are_names = json_.is_string();
      if (are_names) distinct_.emplace_back(json_.Text());
    }
    if (are_names && !distinct_.empty()) return Status::OK();
    return Refuse("\"distinct\" of ", place, " must be a column's name, or a list of them");
  }

  Result<std::shared_ptr<Table>> Open(const std::string& place, const Declaration& declaration) {
    if (declaration.contains("path")) {
      return Table::Open({Beside(declaration.at("path"))}, {.context = context_});
    }
    if (!declaration.contains("table") || file_.lake_address.empty()) {
      return Refuse(place, R"( needs a "path", or a "table" of the file's "lake")");
    }
    if (!lake_) {
      ARROW_ASSIGN_OR_RAISE(lake_, Lake::Open(file_.lake_address, {.context = context_}));
    }
    ARROW_ASSIGN_OR_RAISE(auto table, lake_->OpenTable(declaration.at("table"), snapshot_));
    snapshot_ = table->snapshot_id();
    return table;
  }

  std::filesystem::path path_;
  std::shared_ptr<Context> context_;
  types::JsonReader json_;
  std::optional<Lake> lake_;
  std::optional<int64_t> snapshot_;    // The first table's, if the file names none.
  std::vector<std::string> distinct_;  // Of the nodes that are being read.
  GraphFile file_;
};

}  // namespace

Result<GraphFile> GraphFile::Read(std::string_view path, const std::shared_ptr<Context>& context) {
  ARROW_ASSIGN_OR_RAISE(const std::string expanded, io::ExpandPath(path));
  return CatchExceptions([&] { return GraphFileReader(expanded, context).Read(); });
}

Result<Graph> Graph::Load(std::string_view path, const GraphOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const GraphFile file, GraphFile::Read(path, options.context));
  return Make(file.nodes, file.relationships, options);
}

}  // namespace skipstone
