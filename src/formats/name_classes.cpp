#include "formats/name_classes.h"

#include "base/class_names.h"
#include "base/error.h"

namespace oncelook {

std::filesystem::path find_beside(const std::filesystem::path& path, std::string_view extension) {
  std::filesystem::path sibling = std::filesystem::path(path).replace_extension(extension);
  std::error_code absent;
  if (!std::filesystem::exists(sibling, absent)) sibling.clear();
  return sibling;
}

void name_classes(Model& model, int classes, const std::filesystem::path& names_file) {
  if (!names_file.empty()) {
    model.names = read_names(names_file);
    if (std::ssize(model.names) != classes) {
      fail(ErrorCode::bad_model,
           "{}: the model has {} classes, but this file has {} names. "
           "Give the model's own names, one a line, with --names.",
           names_file.string(), classes, model.names.size());
    }
  } else if (std::ssize(model.names) != classes) {
    model.names = classes == 80 ? coco_names() : voc_names();
    const bool fits = std::ssize(model.names) == classes;
    if (!fits) model.names.assign(classes, "");
    model.assumptions.push_back(fmt::format(
        "No names file was found, so {}. Give one with --names.",
        fits ? fmt::format("the {} names are assumed", classes == 80 ? "COCO" : "Pascal VOC")
             : "the classes are numbered"));
  }
  for (int id = 0; id < classes; ++id) {
    if (model.names[id].empty()) model.names[id] = fmt::format("class{}", id);
  }
}

}  // namespace oncelook
