// Finding the files that one path or glob names.
#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "io/file.h"
#include "io/file_tree.h"
#include "runtime/operation.h"

namespace skipstone::io {

struct Walked {
  // The folder that the source names, or that its file or its pattern is in, as it spells it. Ends
  // in a slash unless it is empty. Every path here starts with it.
  std::string root;
  bool is_file = false;  // The source names one file, and nothing was listed.
  std::vector<FileIdentity> files;
  // The folders of some of the files that were reached without a listing of their parent: through
  // a link, or a plain name in the pattern.
  std::vector<std::string> entered;
  // Whether two of the paths may lead to one file.
  bool may_repeat = false;
};

// As ListSources(), for one expanded source. The files are in no order.
Result<Walked> WalkSource(const std::string& source, FileTree& tree, Operation& operation);

}  // namespace skipstone::io
