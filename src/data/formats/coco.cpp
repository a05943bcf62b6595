#include <algorithm>
#include <deque>
#include <unordered_map>

#include "base/error.h"
#include "base/text.h"
#include "data/formats/coco_fields.h"
#include "data/formats/label_rules.h"
#include "data/formats/readers.h"

namespace oncelook {
namespace {

struct CocoAnnotation {
  Label label;
  PictureId picture;
  int64_t category = 0;
  /// The position in the array, from 1: a file of one line has no other landmark.
  int64_t place = 0;
};

/// One file. Its arrays come in any order, so annotations wait until the rest is known.
class CocoFile {
 public:
  CocoFile(const fs::path& path, std::vector<Finding>& findings)
      : name_(path.string()), log_{name_, findings} {
    const JsonFile file(path);
    simdjson::dom::parser parser;
    file.visit_arrays([&](std::string_view key, std::span<const JsonEntry> entries) {
      if (key != "images" && key != "annotations" && key != "categories") return;
      int64_t& place = places_[std::string(key)];
      for (const JsonEntry& entry : entries) {
        ++place;
        try {
          add(key, CocoFields(parser, file, entry), entry.line, place);
        } catch (const Error& error) {
          log_.add(Severity::fatal, entry.line, "entry {} of \"{}\": {}", place, key, error.what());
        }
      }
    });
    for (const char* key : {"images", "categories"}) {
      if (places_.contains(key)) continue;
      fail(ErrorCode::bad_data, "{}: COCO labels need an array \"{}\", but there is none.{}", name_,
           key, file.is_array() ? " If these are results, pass them as --detections." : "");
    }
  }

  const std::map<int64_t, std::string>& categories() const { return categories_; }

  /// `category_ids` are those of all the set's files, in ascending order.
  std::vector<Sample> take_samples(std::span<const int64_t> category_ids) {
    for (; !annotations_.empty(); annotations_.pop_front())
      attach(annotations_.front(), category_ids);
    std::ranges::sort(samples_, {}, &Sample::id);
    return std::move(samples_);
  }

 private:
  void add(std::string_view key, const CocoFields& fields, int line, int64_t place) {
    if (key == "annotations") {
      const Region box = fields.box();
      if (box.width < 0 || box.height < 0) {
        fail(ErrorCode::bad_data, "the box is {} wide and {} high. Are its corners swapped?",
             box.width, box.height);
      }
      const Label label{
          .box = box,
          .area = fields.has("area") ? std::max(fields.number("area"), 0.0) : box.area(),
          .line = line,
          .ignored = fields.flag("iscrowd")};
      annotations_.push_back(
          {label, fields.id("image_id"), fields.whole_number("category_id"), place});
    } else if (key == "images") {
      const auto side = [&](const char* name) {
        return fields.has(name) ? static_cast<int>(std::clamp(fields.number(name), 0.0, 1e9)) : 0;
      };
      Sample sample{.id = fields.id("id"),
                    .label_file = name_,
                    .width = side("width"),
                    .height = side("height")};
      sample.picture =
          fields.has("file_name") ? fields.text("file_name") : id_text(sample.id) + ".jpg";
      std::ranges::replace(sample.picture, '\\', '/');
      if (!by_id_.emplace(sample.id, samples_.size()).second) {
        fail(ErrorCode::bad_data, "another picture already has the id {}.", id_text(sample.id));
      }
      samples_.push_back(std::move(sample));
    } else {
      const int64_t id = fields.whole_number("id");
      const std::string name =
          fields.has("name") ? fields.text("name") : fmt::format("category {}", id);
      if (!categories_.emplace(id, trim(name)).second) {
        fail(ErrorCode::bad_data, "another category already has the id {}.", id);
      }
    }
  }

  void attach(CocoAnnotation& annotation, std::span<const int64_t> category_ids) {
    Label& label = annotation.label;
    const auto picture = by_id_.find(annotation.picture);
    if (picture == by_id_.end()) {
      return log_.add(Severity::fatal, label.line,
                      "entry {} of \"annotations\" has image_id {}, which is not in \"images\".",
                      annotation.place, id_text(annotation.picture));
    }
    if (!categories_.contains(annotation.category)) {
      return log_.add(
          Severity::fatal, label.line,
          "entry {} of \"annotations\" has category_id {}, which is not in \"categories\".",
          annotation.place, annotation.category);
    }
    Sample& sample = samples_[picture->second];
    label.class_id = static_cast<int>(std::ranges::lower_bound(category_ids, annotation.category) -
                                      category_ids.begin());
    check_extent(label, sample, label.box.area() > 0,
                 fmt::format("the box in entry {} of \"annotations\"", annotation.place), log_);
    sample.labels.push_back(label);
  }

  std::string name_;
  FindingLog log_;
  std::map<std::string, int64_t> places_;
  std::map<int64_t, std::string> categories_;
  std::vector<Sample> samples_;
  std::unordered_map<PictureId, size_t> by_id_;
  std::deque<CocoAnnotation> annotations_;
};

/// "val2017" for instances_val2017.json.
std::string last_word_of(const fs::path& file) {
  const std::string stem = file.stem().string();
  return stem.substr(stem.find_last_of("_-") + 1);
}

std::string split_of_coco_file(const fs::path& file, bool alone) {
  const std::string stem = file.stem().string();
  constexpr std::string_view kPrefix = "instances_";
  if (stem.starts_with(kPrefix) && stem != "instances_default") {
    return usual_split(stem.substr(kPrefix.size())).value_or(stem.substr(kPrefix.size()));
  }
  for (const std::string& word : {last_word_of(file), stem.substr(0, stem.find_first_of("_-.")),
                                  file.parent_path().filename().string()}) {
    if (const auto split = usual_split(word)) return *split;
  }
  return alone ? kUnsplit : stem;
}

/// Turns file names into paths, by the first usual place that holds one of the first pictures.
void place_pictures(const fs::path& file, const fs::path& given, Split& split) {
  const fs::path folder = folder_of(file);
  const fs::path above = (folder / "..").lexically_normal();
  std::vector<fs::path> places;
  for (const fs::path& root : given.empty() ? std::vector{folder, above} : std::vector{given}) {
    for (const fs::path& top : {root / "images", root}) {
      places.insert(places.end(), {top / last_word_of(file), top / split.name, top});
    }
    places.insert(places.end(), {root / "data", root / "JPEGImages"});
  }
  const auto first = std::span(split.samples).first(std::min<size_t>(split.samples.size(), 16));
  // Some tools write the path that a picture had on their own machine.
  for (const bool bare : {false, true}) {
    for (const fs::path& place : places) {
      const auto path_of = [&](const Sample& sample) {
        return place / (bare ? fs::path(sample.picture).filename() : fs::path(sample.picture));
      };
      if (std::ranges::none_of(first, file_exists, path_of)) continue;
      for (Sample& sample : split.samples) sample.picture = path_of(sample).string();
      return;
    }
  }
  for (Sample& sample : split.samples) {
    sample.picture = ((given.empty() ? folder : given) / sample.picture).string();
  }
}

}  // namespace

Dataset read_coco(const fs::path& source, const std::vector<fs::path>& files,
                  const DatasetOptions& options) {
  std::map<std::string, fs::path> by_split;
  for (const fs::path& file : files) {
    const auto [other, is_new] =
        by_split.emplace(split_of_coco_file(file, files.size() == 1), file);
    if (!is_new) {
      fail(ErrorCode::bad_data,
           "{} and {} both look like the {} split. Give one of them as --data.",
           other->second.string(), file.string(), other->first);
    }
  }
  Dataset dataset{.format = LabelFormat::coco};
  std::deque<CocoFile> parsed;
  std::map<int64_t, std::string> categories;
  for (const std::string& name : choose_splits(source, by_split, options)) {
    dataset.splits.push_back({name});
    for (const auto& [id, called] :
         parsed.emplace_back(by_split[name], dataset.findings).categories()) {
      if (categories.emplace(id, called).first->second == called) continue;
      dataset.findings.push_back(
          {Severity::fatal, by_split[name].string(), 0,
           fmt::format("category {} is \"{}\" here, but \"{}\" in another split.", id, called,
                       categories[id])});
    }
  }
  for (const auto& [id, name] : categories) {
    dataset.category_ids.push_back(id);
    dataset.names.push_back(name);
  }
  for (size_t i = 0; i < parsed.size(); ++i) {
    Split& split = dataset.splits[i];
    split.samples = parsed[i].take_samples(dataset.category_ids);
    place_pictures(by_split[split.name], options.images, split);
    for (Sample& sample : split.samples) {
      if ((sample.width == 0 || sample.height == 0) && file_exists(sample.picture)) {
        measure_picture(sample, dataset.findings);
      }
    }
  }
  return dataset;
}

}  // namespace oncelook
