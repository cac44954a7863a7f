// Any bytes are a segment or an error, and a segment can be used and written again. Checksums are
// passed over, so that changes reach what lies behind them.
#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "index/segment.h"
#include "index/zones.h"

namespace skipstone::index {
namespace {

ReadPart Unchecked(std::string_view bytes) {
  return [bytes](io::ByteRange range) -> Result<std::string> {
    if (range.offset < 0 || range.length < 0 || range.end() + kChecksumBytes > std::ssize(bytes)) {
      std::abort();
    }
    return std::string(bytes.substr(range.offset, range.length));
  };
}

void Use(std::string_view bytes) {
  const auto read = Segment::Read(std::ssize(bytes), Unchecked(bytes));
  if (!read.ok()) return;
  const Segment& segment = **read;
  const IndexDefinition& definition = segment.definition();
  for (const Segment::Entry& entry : segment.entries()) {
    if (entry.zones.empty()) continue;
    for (const types::Domain domain :
         {types::Domain::kInteger, types::Domain::kFloat, types::Domain::kBytes}) {
      prune::Evidence zones(domain, definition.ZonesIn(entry.rows));
      ReadZones(definition, entry, zones, 0);
      zones.Summarize();
    }
  }
  const std::vector<FileRecord> records = segment.ReadRecords(Unchecked(bytes)).ValueOrDie();
  const std::string again = EncodeSegment(definition, records);
  if (Segment::Read(std::ssize(again), Unchecked(again)).ValueOrDie()->entries().size() !=
      records.size()) {
    std::abort();
  }
}

}  // namespace
}  // namespace skipstone::index

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  skipstone::index::Use({reinterpret_cast<const char*>(data), size});
  return 0;
}
