#include "formats/darknet/word_tree.h"

#include <charconv>

#include "base/class_names.h"
#include "base/error.h"

namespace oncelook::darknet {

WordTree read_word_tree(const std::filesystem::path& path, int classes) {
  const std::vector<std::string> lines = read_names(path);
  if (std::ssize(lines) != classes) {
    fail(ErrorCode::bad_model, "{}: the model has {} classes, but this tree has {} lines.",
         path.string(), classes, lines.size());
  }
  WordTree tree;
  for (int id = 0; id < classes; ++id) {
    const std::string& line = lines[id];
    const char* end = line.data() + line.size();
    int parent = id;
    if (std::from_chars(line.data() + (line.find_last_of(" \t") + 1), end, parent).ptr != end ||
        parent < -1 || parent >= id) {
      fail(ErrorCode::bad_model,
           "{}:{}: a label and its parent are needed. The parent is -1 or an earlier line, counted "
           "from 0.",
           path.string(), id + 1);
    }
    if (tree.groups.empty() || tree.groups.back().parent != parent) {
      tree.groups.push_back({id, 0, parent});
    }
    ++tree.groups.back().count;
  }
  return tree;
}

}  // namespace oncelook::darknet
