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

}  // namespace

std::string to_json_line(const PictureReport& report) {
  std::vector<std::string> objects;
  for (const auto& [box, confidence, class_id] : report.detections) {
    objects.push_back(fmt::format(R"({{"class": {}, "name": {}, "confidence": {:.6f}, )"
                                  R"("box": {{"x1": {:.3f}, "y1": {:.3f}, "x2": {:.3f}, )"
                                  R"("y2": {:.3f}}}}})",
                                  class_id, json_string(class_name(report.names, class_id)),
                                  confidence, box.x1, box.y1, box.x2, box.y2));
  }
  const std::string page = report.page ? fmt::format(R"("page": {}, )", *report.page) : "";
  return fmt::format(R"({{"source": {}, {}"width": {}, "height": {}, "detections": [{}]}})"
                     "\n",
                     json_string(report.source), page, report.width, report.height,
                     fmt::join(objects, ", "));
}

std::string to_csv_rows(const PictureReport& report) {
  const std::string source = csv_text(report.source);
  std::string rows;
  for (const auto& [box, confidence, class_id] : report.detections) {
    rows += fmt::format("{},{},{},{},{},{:.6f},{:.3f},{:.3f},{:.3f},{:.3f}\n", source, report.width,
                        report.height, class_id, csv_text(class_name(report.names, class_id)),
                        confidence, box.x1, box.y1, box.x2, box.y2);
  }
  return rows;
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
  if (report.detections.empty()) return "no objects";
  std::map<int, int> count_of_class;
  for (const Detection& detection : report.detections) ++count_of_class[detection.class_id];
  std::vector<std::pair<int, int>> counts(count_of_class.begin(), count_of_class.end());
  std::ranges::stable_sort(counts, std::greater(), &std::pair<int, int>::second);
  std::string summary;
  for (const auto& [class_id, count] : counts) {
    summary += fmt::format("{}{} {}", summary.empty() ? "" : ", ", count,
                           class_name(report.names, class_id));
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
