// A directory takes its files' schemas from a zone map, in place of their footers.
#include "check.h"
#include "format/parquet/parquet.h"
#include "index/index_view.h"
#include "scratch.h"

namespace skipstone::directory {
namespace {

TEST(StoredSchema, IsReadFromASegmentOfVersion1) {
  Operation operation(nullptr);
  io::InputFile file(Identify(SKIPSTONE_SOURCE_DIR "/tests/data/segments_v1/zonemap.seg"),
                     operation);
  const index::ReadPart read = index::PartsOf(file);
  const auto records =
      Must(Must(index::Segment::Read(file.identity().size, read))->ReadRecords(read));
  const auto schema = Must(parquet::UnpackSchema(*records[1].schema, operation.runtime().cache));
  EXPECT_EQ(schema->FindName("x"), 0);
  EXPECT_EQ(schema->Pack(), *records[1].schema);
}

}  // namespace
}  // namespace skipstone::directory
