#include "data/check.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "base/files.h"
#include "base/thread_pool.h"
#include "data/formats/label_rules.h"
#include "data/formats/layout.h"

namespace oncelook {
namespace {

// Bounds the memory of the pictures that are decoded at once.
constexpr int kMostDecoders = 8;

/// The size and the hash of a picture's file. The size is 0 if it could not be read.
using Fingerprint = std::pair<size_t, size_t>;

Fingerprint check_picture(const Sample& sample, std::vector<Finding>& findings) {
  try {
    const MappedFile file(sample.picture);
    const Image image = decode_picture(file.text(), sample.picture);
    if (auto finding = check_picture_size(sample, {image.width(), image.height()})) {
      findings.push_back(std::move(*finding));
    }
    return {file.text().size(), std::hash<std::string_view>()(file.text())};
  } catch (const Error& error) {
    findings.push_back(finding_from(Severity::fatal, sample.picture, error));
    return {};
  }
}

void check_pictures(const Dataset& dataset, int threads, std::vector<Finding>& findings) {
  std::map<Fingerprint, std::pair<const Split*, const Sample*>> first_seen;
  for (const Split& split : dataset.splits) {
    std::vector<Fingerprint> prints(split.samples.size());
    read_in_parallel(
        prints.size(), std::min(threads == 0 ? usable_cpus() : threads, kMostDecoders), findings,
        [&](size_t i, auto& found) { prints[i] = check_picture(split.samples[i], found); });
    for (size_t i = 0; i < prints.size(); ++i) {
      const Sample& sample = split.samples[i];
      const auto [first, is_new] = first_seen.emplace(prints[i], std::pair(&split, &sample));
      if (is_new || prints[i].first == 0) continue;
      const auto [other_split, other] = first->second;
      const FindingLog log{sample.picture, findings};
      if (other_split == &split) {
        log.add(Severity::warning, 0, "the {} split has this picture twice; the other is {}.",
                split.name, other->picture);
      } else {
        log.add(Severity::fault, 0,
                "this picture of the {} split is also in the {} split{}, which flatters the "
                "scores. Keep it in one.",
                split.name, other_split->name,
                other->picture == sample.picture ? "" : ", as " + other->picture);
      }
    }
  }
}

void check_repeated_labels(const Sample& sample, std::vector<Finding>& findings) {
  std::map<std::tuple<int, double, double, double, double>, int> lines;
  for (const Label& label : sample.labels) {
    const auto [left, top, width, height] = label.box;
    const auto [first, is_new] =
        lines.emplace(std::tuple(label.class_id, left, top, width, height), label.line);
    if (is_new) continue;
    FindingLog{sample.label_file, findings}.add(
        Severity::warning, label.line,
        "this label repeats the one on line {}, so one of them will count as a miss.",
        first->second);
  }
}

/// Label files whose picture is gone, or has another name.
void check_orphan_labels(const fs::path& labels, const fs::path& pictures,
                         std::vector<Finding>& findings) {
  std::set<fs::path> stems;
  for (const fs::path& file : files_in(pictures, false)) stems.insert(file.stem());
  for (const fs::path& file : files_in(labels, false)) {
    if (extension_of(file) != ".txt" || is_names_file(file) || stems.contains(file.stem()))
      continue;
    findings.push_back({Severity::warning, file.string(), 0, "no picture has this name."});
  }
}

void check_yolo_files(const Split& split, std::vector<Finding>& findings) {
  std::map<fs::path, fs::path> folders;
  for (const Sample& sample : split.samples) {
    if (file_exists(sample.label_file))
      folders.emplace(folder_of(sample.label_file), folder_of(sample.picture));
  }
  for (const auto& [labels, pictures] : folders) {
    if (labels != pictures && folder_exists(pictures))
      check_orphan_labels(labels, pictures, findings);
  }
  if (!folders.empty() || split.samples.empty()) return;
  FindingLog{split.samples.front().label_file, findings}.add(
      Severity::fault, 0, "neither this nor any other label file of the {} split exists.",
      split.name);
}

std::vector<ClassCounts> count_classes(const Dataset& dataset) {
  std::vector<ClassCounts> classes(dataset.names.size(),
                                   {std::vector<int64_t>(dataset.splits.size())});
  for (size_t split = 0; split < dataset.splits.size(); ++split) {
    for (const Sample& sample : dataset.splits[split].samples) {
      for (const Label& label : sample.labels) {
        ClassCounts& counts = classes[label.class_id];
        ++counts.by_split[split];
        ++counts.by_size[(label.area > 32 * 32 ? 1 : 0) + (label.area > 96 * 96 ? 1 : 0)];
        if (label.ignored) ++counts.ignored;
      }
    }
  }
  return classes;
}

}  // namespace

std::optional<Finding> check_picture_size(const Sample& sample, PictureSize upright) {
  if (sample.width == 0 || sample.height == 0) return std::nullopt;
  if (upright == PictureSize{sample.width, sample.height}) return std::nullopt;
  const bool turned = upright == PictureSize{sample.height, sample.width};
  return Finding{Severity::fatal, sample.picture, 0,
                 fmt::format("the picture is {}x{}, but {} says {}x{}. {}", upright.width,
                             upright.height, sample.label_file, sample.width, sample.height,
                             turned ? "Was it labelled without its EXIF rotation?"
                                    : "Was it resized after it was labelled?")};
}

DatasetCheck check_dataset(const Dataset& dataset, int threads) {
  DatasetCheck check{dataset.findings, count_classes(dataset)};
  check_pictures(dataset, threads, check.findings);
  for (const Split& split : dataset.splits) {
    for (const Sample& sample : split.samples) check_repeated_labels(sample, check.findings);
    if (dataset.format == LabelFormat::yolo) check_yolo_files(split, check.findings);
  }

  // A picture that the reader could not measure has failed twice.
  const auto place = [](const Finding& one) { return std::tie(one.file, one.line, one.message); };
  std::ranges::stable_sort(check.findings, {}, place);
  const auto same = [&](const Finding& a, const Finding& b) { return place(a) == place(b); };
  check.findings.erase(std::unique(check.findings.begin(), check.findings.end(), same),
                       check.findings.end());
  return check;
}

}  // namespace oncelook
