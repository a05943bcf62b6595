#include "oncelook/results.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <map>
#include <nlohmann/json.hpp>
#include <system_error>
#include <vector>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

namespace oncelook {
namespace {

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string csv_text(std::string_view text) {
  constexpr std::string_view kFormulaStarts = "=+-@";
  const std::string_view visible = trim(text);
  const bool formula = !visible.empty() && kFormulaStarts.find(visible[0]) != std::string::npos;
  std::string cell = (formula ? "'" : "") + std::string(text);
  // Spreadsheets in many countries split at semicolons.
  if (cell.find_first_of(",;\"\t\r\n") == std::string::npos) return cell;
  return fmt::format("\"{}\"", fmt::join(split(cell, '"'), "\"\""));
}

std::string json_counts(const PictureReport& report) {
  std::vector<std::string> measures;
  for (const Tally& tally : report.tallies) {
    std::map<std::string, int64_t> by_name;
    for (const auto& [class_id, count] : tally.by_class) {
      by_name[json_string(class_name(report.names, class_id))] += count;
    }
    std::vector<std::string> counts;
    counts.reserve(by_name.size());
    for (const auto& [name, count] : by_name) counts.push_back(fmt::format("{}: {}", name, count));
    measures.push_back(
        fmt::format("{}: {{{}}}", json_string(tally.measure), fmt::join(counts, ", ")));
  }
  return measures.empty() ? "" : fmt::format(R"(, "counts": {{{}}})", fmt::join(measures, ", "));
}

}  // namespace

std::string to_json_line(const PictureReport& report) {
  std::vector<std::string> objects;
  for (size_t i = 0; i < report.detections.size(); ++i) {
    const auto& [box, confidence, class_id] = report.detections[i];
    const std::string track =
        i < report.track_ids.size() ? fmt::format(R"(, "track_id": {})", report.track_ids[i]) : "";
    objects.push_back(fmt::format(R"({{"class": {}, "name": {}, "confidence": {:.6f}, )"
                                  R"("box": {{"x1": {:.3f}, "y1": {:.3f}, "x2": {:.3f}, )"
                                  R"("y2": {:.3f}}}{}}})",
                                  class_id, json_string(class_name(report.names, class_id)),
                                  confidence, box.x1, box.y1, box.x2, box.y2, track));
  }
  std::string place = report.page ? fmt::format(R"("page": {}, )", *report.page) : "";
  if (report.frame) {
    place += fmt::format(R"("frame": {}, "time": {:.6f}, )", *report.frame, report.seconds);
  }
  return fmt::format(R"({{"source": {}, {}"width": {}, "height": {}, "detections": [{}]{}}})"
                     "\n",
                     json_string(report.source), place, report.width, report.height,
                     fmt::join(objects, ", "), json_counts(report));
}

std::string csv_header(bool for_video) {
  return fmt::format("source,width,height,class,name,confidence,x1,y1,x2,y2{}\n",
                     for_video ? ",frame,time,track_id" : "");
}

std::string to_csv_rows(const PictureReport& report, bool for_video) {
  const std::string source =
      csv_text(report.page ? fmt::format("{}, page {}", report.source, *report.page)
                           : std::string(report.source));
  const std::string when =
      report.frame ? fmt::format("{},{:.6f}", *report.frame, report.seconds) : ",";
  std::string rows;
  for (size_t i = 0; i < report.detections.size(); ++i) {
    const auto& [box, confidence, class_id] = report.detections[i];
    rows += fmt::format("{},{},{},{},{},{:.6f},{:.3f},{:.3f},{:.3f},{:.3f}", source, report.width,
                        report.height, class_id, csv_text(class_name(report.names, class_id)),
                        confidence, box.x1, box.y1, box.x2, box.y2);
    const std::string track =
        i < report.track_ids.size() ? std::to_string(report.track_ids[i]) : "";
    rows += for_video ? fmt::format(",{},{}\n", when, track) : "\n";
  }
  return rows;
}

std::string count_header(std::span<const std::string> names, std::span<const int> classes) {
  std::string header = "source,measure,total";
  for (const int class_id : classes) header += "," + csv_text(class_name(names, class_id));
  return header + '\n';
}

std::string to_count_rows(std::string_view source, std::span<const Tally> tallies,
                          std::span<const int> classes) {
  std::string rows;
  for (const Tally& tally : tallies) {
    if (tally.kind == Tally::Kind::present) continue;
    rows += fmt::format("{},{},{}", csv_text(source), csv_text(tally.measure), tally.total());
    for (const int class_id : classes) {
      const auto found = tally.by_class.find(class_id);
      rows += fmt::format(",{}", found == tally.by_class.end() ? 0 : found->second);
    }
    rows += '\n';
  }
  return rows;
}

std::string to_mot_lines(const PictureReport& report) {
  std::string lines;
  for (size_t i = 0; i < std::min(report.track_ids.size(), report.detections.size()); ++i) {
    const auto& [box, confidence, class_id] = report.detections[i];
    lines += fmt::format("{},{},{:.2f},{:.2f},{:.2f},{:.2f},{:.4f},-1,-1,-1\n",
                         report.frame.value_or(0) + 1, report.track_ids[i], box.x1 + 1, box.y1 + 1,
                         box.width(), box.height(), confidence);
  }
  return lines;
}

std::string to_yolo_labels(const PictureReport& report, bool with_confidence) {
  const double width = report.width;
  const double height = report.height;
  std::string lines;
  for (const auto& [box, confidence, class_id] : report.detections) {
    lines +=
        fmt::format("{} {:.6f} {:.6f} {:.6f} {:.6f}", class_id, (box.x1 + box.x2) / 2 / width,
                    (box.y1 + box.y2) / 2 / height, box.width() / width, box.height() / height);
    lines += with_confidence ? fmt::format(" {:.6f}\n", confidence) : "\n";
  }
  return lines;
}

std::string summarize(const PictureReport& report) {
  return summarize(count_objects(report.detections).front(), report.names);
}

std::string summarize(const Tally& tally, std::span<const std::string> names) {
  if (tally.by_class.empty()) return "no objects";
  std::vector<std::pair<int, int64_t>> counts(tally.by_class.begin(), tally.by_class.end());
  std::ranges::stable_sort(counts, std::greater(), &std::pair<int, int64_t>::second);
  std::string summary;
  for (const auto& [class_id, count] : counts) {
    summary +=
        fmt::format("{}{} {}", summary.empty() ? "" : ", ", count, class_name(names, class_id));
  }
  return summary;
}

std::string to_npy(const RawTensor& tensor) {
  constexpr std::string_view kVersion1{"\x93NUMPY\x01\x00", 8};
  constexpr size_t kAlignment = 64;
  std::string header =
      fmt::format("{{'descr': '{}f4', 'fortran_order': False, 'shape': ({}{}), }}",
                  std::endian::native == std::endian::little ? '<' : '>',
                  fmt::join(tensor.shape, ", "), tensor.shape.size() == 1 ? "," : "");
  // After the version come two bytes of length, and the header ends with a line end.
  header.append(-(kVersion1.size() + 2 + header.size() + 1) % kAlignment, ' ') += '\n';
  std::string bytes(kVersion1);
  bytes += static_cast<char>(header.size() & 0xFF);
  bytes += static_cast<char>(header.size() >> 8);
  bytes += header;
  bytes.append(reinterpret_cast<const char*>(tensor.values.data()),
               tensor.values.size() * sizeof(float));
  return bytes;
}

void make_folder(const std::filesystem::path& folder) {
  std::error_code error;
  if (!folder.empty()) std::filesystem::create_directories(folder, error);
  if (error) {
    fail(ErrorCode::io, "{}: cannot make this folder: {}.", folder.string(), error.message());
  }
}

void save_file(const std::filesystem::path& path, std::string_view bytes) {
  make_folder(path.parent_path());
  write_file(path, bytes);
}

}  // namespace oncelook
