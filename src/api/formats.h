// The file formats that this build reads.
#pragma once

#include "format/file_reader.h"

namespace skipstone {

// A format::ReadFormat for all of them.
format::FormatPtr ReadAnyFormat(io::WireReader& in);

}  // namespace skipstone
