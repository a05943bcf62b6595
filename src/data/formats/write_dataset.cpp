#include <fmt/format.h>

#include <algorithm>
#include <pugixml.hpp>
#include <set>
#include <sstream>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "data/formats/coco_fields.h"
#include "data/formats/label_rules.h"
#include "data/formats/layout.h"

namespace oncelook {
namespace {

class DatasetWriter {
 public:
  DatasetWriter(const Dataset& dataset, fs::path root, const ConvertOptions& options)
      : dataset_(dataset), root_(std::move(root)), options_(options) {
    name_pictures();
  }

  std::vector<std::string> write() {
    for (const Split& split : dataset_.splits) {
      if (options_.format == LabelFormat::voc) write_voc(split);
      if (options_.format == LabelFormat::coco) write_coco(split);
      if (options_.format == LabelFormat::yolo) write_yolo(split);
    }
    if (options_.format == LabelFormat::voc) {
      for (const std::string& name : dataset_.names) {
        if (!name.empty() && split_lines(name)[0] == name) continue;
        fail(ErrorCode::bad_data, "VOC needs class names of one line, but one is {}. Rename it.",
             json_string(name));
      }
      save("classes.txt", fmt::format("{}\n", fmt::join(dataset_.names, "\n")));
    }
    if (options_.format == LabelFormat::yolo) write_data_yaml();
    save(kConvertedMarker, "");

    std::vector<std::string> notes;
    if (left_out_ > 0) {
      notes.push_back(fmt::format(
          "{} crowd or difficult boxes are left out: YOLO labels cannot mark them.", left_out_));
    }
    if (missing_ > 0) {
      notes.push_back(
          fmt::format("{} pictures were not found, so only their labels are written. "
                      "--images gives their folder.",
                      missing_));
    }
    return notes;
  }

 private:
  /// Pictures keep their names, but those from different folders must not meet under one stem.
  void name_pictures() {
    std::set<std::string> taken;
    std::vector<std::string> clashing;
    for (const Split& split : dataset_.splits) {
      for (const Sample& sample : split.samples) {
        const auto [entry, is_new] =
            stems_.emplace(sample.picture, trim(fs::path(sample.picture).stem().string()));
        if (is_new && !taken.insert(entry->second).second) clashing.push_back(sample.picture);
      }
    }
    std::map<std::string, int> copies;
    for (const std::string& picture : clashing) {
      const std::string stem = stems_[picture];
      do {
        stems_[picture] = fmt::format("{}_{}", stem, ++copies[stem] + 1);
      } while (!taken.insert(stems_[picture]).second);
    }
  }

  void save(const fs::path& name, std::string_view bytes) const {
    fs::create_directories((root_ / name).parent_path());
    write_file(root_ / name, bytes);
  }

  /// Returns the picture's new file name.
  std::string place_picture(const Sample& sample, const fs::path& folder) {
    std::string name = stems_[sample.picture] + fs::path(sample.picture).extension().string();
    const fs::path target = root_ / folder / name;
    fs::create_directories(target.parent_path());
    if (file_exists(target)) return name;
    if (!file_exists(sample.picture)) {
      ++missing_;
    } else if (options_.link_pictures) {
      fs::create_symlink(fs::canonical(sample.picture), target);
    } else {
      fs::copy_file(sample.picture, target);
    }
    return name;
  }

  void write_voc(const Split& split) {
    std::string list;
    for (const Sample& sample : split.samples) {
      pugi::xml_document document;
      pugi::xml_node root = document.append_child("annotation");
      const auto add = [](pugi::xml_node parent, const char* name, const auto& value) {
        parent.append_child(name).text().set(fmt::to_string(value).c_str());
      };
      add(root, "filename", place_picture(sample, "JPEGImages"));
      const pugi::xml_node size = root.append_child("size");
      add(size, "width", sample.width);
      add(size, "height", sample.height);
      add(size, "depth", 3);
      for (const Label& label : sample.labels) {
        pugi::xml_node object = root.append_child("object");
        add(object, "name", dataset_.names[label.class_id]);
        add(object, "difficult", label.ignored ? 1 : 0);
        const pugi::xml_node corners = object.append_child("bndbox");
        add(corners, "xmin", snap(label.box.left + 1));
        add(corners, "ymin", snap(label.box.top + 1));
        add(corners, "xmax", snap(label.box.right()));
        add(corners, "ymax", snap(label.box.bottom()));
      }
      std::ostringstream text;
      document.save(text);
      save("Annotations/" + stems_[sample.picture] + ".xml", text.str());
      list += stems_[sample.picture] + "\n";
    }
    save("ImageSets/Main/" + split.name + ".txt", list);
  }

  void write_coco(const Split& split) {
    // Many programs need numbers, so names become positions.
    const bool keep_ids = dataset_.format == LabelFormat::coco ||
                          std::ranges::all_of(split.samples, [](const Sample& sample) {
                            return std::holds_alternative<int64_t>(sample.id);
                          });
    std::vector<std::string> images;
    std::vector<std::string> annotations;
    std::vector<std::string> categories;
    for (const Sample& sample : split.samples) {
      const std::string id = keep_ids ? id_text(sample.id) : std::to_string(images.size() + 1);
      images.push_back(fmt::format(R"({{"id":{},"file_name":{},"width":{},"height":{}}})", id,
                                   json_string(place_picture(sample, "images/" + split.name)),
                                   sample.width, sample.height));
      for (const Label& label : sample.labels) {
        annotations.push_back(fmt::format(
            R"({{"id":{},"image_id":{},"category_id":{},"bbox":[{},{},{},{}],"area":{},"iscrowd":{:d}}})",
            annotations.size() + 1, id, dataset_.category_ids[label.class_id], label.box.left,
            label.box.top, label.box.width, label.box.height, label.area, label.ignored));
      }
    }
    for (size_t i = 0; i < dataset_.names.size(); ++i) {
      categories.push_back(fmt::format(R"({{"id":{},"name":{}}})", dataset_.category_ids[i],
                                       json_string(dataset_.names[i])));
    }
    save("annotations/instances_" + split.name + ".json",
         fmt::format("{{\"info\":{{}},\n\"categories\":[\n{}\n],\n\"images\":[\n{}\n],"
                     "\n\"annotations\":[\n{}\n]}}\n",
                     fmt::join(categories, ",\n"), fmt::join(images, ",\n"),
                     fmt::join(annotations, ",\n")));
  }

  /// data.yaml has keys for only a few splits.
  std::string yolo_split(const Split& split) const {
    const auto has = [&](std::string_view name) {
      return std::ranges::find(dataset_.splits, name, &Split::name) != dataset_.splits.end();
    };
    if (usual_split(split.name)) return split.name;
    if (dataset_.splits.size() == 1 || (split.name == "trainval" && !has("train"))) return "train";
    return split.name;
  }

  void write_yolo(const Split& split) {
    const std::string name = yolo_split(split);
    for (const Sample& sample : split.samples) {
      place_picture(sample, "images/" + name);
      if (sample.width == 0 || sample.height == 0) {
        fail(ErrorCode::bad_data,
             "{}: YOLO labels need the picture's size, but the labels do not give it and the "
             "picture was not found. Give its folder with --images.",
             sample.picture);
      }
      std::string rows;
      for (const Label& label : sample.labels) {
        if (label.ignored) {
          ++left_out_;
          continue;
        }
        const Region box = clip_to_picture(label.box, sample);
        rows += fmt::format("{} {:.10f} {:.10f} {:.10f} {:.10f}\n", label.class_id,
                            (box.left + box.width / 2) / sample.width,
                            (box.top + box.height / 2) / sample.height, box.width / sample.width,
                            box.height / sample.height);
      }
      save("labels/" + name + "/" + stems_[sample.picture] + ".txt", rows);
    }
  }

  void write_data_yaml() const {
    std::string text;
    for (const Split& split : dataset_.splits) {
      text += fmt::format(
          "{}: {}\n", usual_split(yolo_split(split)) ? yolo_split(split) : json_string(split.name),
          json_string("images/" + yolo_split(split)));
    }
    text += "names:\n";
    for (size_t i = 0; i < dataset_.names.size(); ++i) {
      text += fmt::format("  {}: {}\n", i, json_string(dataset_.names[i]));
    }
    save("data.yaml", text);
  }

  const Dataset& dataset_;
  fs::path root_;
  ConvertOptions options_;
  /// By the picture's old path.
  std::map<std::string, std::string> stems_;
  int64_t left_out_ = 0;
  int64_t missing_ = 0;
};

}  // namespace

std::vector<std::string> write_dataset(const Dataset& dataset, const fs::path& folder,
                                       const ConvertOptions& options) {
  require_sound_labels(dataset);
  std::error_code ignored;
  const bool existed = fs::exists(folder, ignored);
  if (existed && !(folder_exists(folder) && fs::is_empty(folder, ignored))) {
    fail(ErrorCode::bad_argument,
         "{}: a new or empty folder is needed, so that nothing is overwritten.", folder.string());
  }
  const auto clear_up = [&] {
    for (const char* name : {"Annotations", "ImageSets", "JPEGImages", "annotations", "images",
                             "labels", "classes.txt", "data.yaml"}) {
      fs::remove_all(folder / name, ignored);
    }
    if (!existed) fs::remove(folder, ignored);
  };
  try {
    return DatasetWriter(dataset, folder, options).write();
  } catch (const fs::filesystem_error& error) {
    clear_up();
    fail(ErrorCode::io, "{}: cannot write the data set: {}.", folder.string(),
         error.code().message());
  } catch (const Error&) {
    clear_up();
    throw;
  }
}

}  // namespace oncelook
