#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "oncelook/detection.h"
#include "oncelook/detector.h"

// Results as text and files. Numbers do not depend on the locale.
namespace oncelook {

/// One picture's boxes, with what a reader needs to understand them.
struct PictureReport {
  std::string_view source;
  int width = 0;
  int height = 0;
  std::span<const Detection> detections;
  /// A name for each class.
  std::span<const std::string> names;
  /// Of a TIFF stack, from 0.
  std::optional<int> page;
};

/// One line of JSON, with its line end. Bytes that are not UTF-8 become U+FFFD.
std::string to_json_line(const PictureReport& report);

/// A row for each box. Text that a spreadsheet would run as a formula gets a leading apostrophe.
std::string to_csv_rows(const PictureReport& report);
inline constexpr std::string_view kCsvHeader =
    "source,width,height,class,name,confidence,x1,y1,x2,y2\n";

/// A line for each box: the class, then centre and size as shares of the picture.
std::string to_yolo_labels(const PictureReport& report, bool with_confidence);

/// For example "2 person, 1 dog": the most frequent class first.
std::string summarize(const PictureReport& report);

/// The bytes of a NumPy .npy file.
std::string to_npy(const RawTensor& tensor);

/// Makes a folder, and those above it, unless it is there. Throws Error.
void make_folder(const std::filesystem::path& folder);

/// Makes the folders above `path`, then writes beside it and renames into place. Throws Error.
void save_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace oncelook
