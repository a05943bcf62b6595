#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "oncelook/counting.h"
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
  /// Of a video, from 0, and its time.
  std::optional<int64_t> frame;
  double seconds = 0;
  /// One for each of `detections`, when tracking.
  std::span<const int> track_ids;
  std::span<const Tally> tallies;
};

/// One line of JSON, with its line end. Bytes that are not UTF-8 become U+FFFD.
std::string to_json_line(const PictureReport& report);

/// A row for each box; `for_video` adds three columns. Text that a spreadsheet would run as a
/// formula gets a leading apostrophe.
std::string to_csv_rows(const PictureReport& report, bool for_video = false);
std::string csv_header(bool for_video = false);

/// A row for each tally: its source, its measure, its total, then a column for each of `classes`.
std::string to_count_rows(std::string_view source, std::span<const Tally> tallies,
                          std::span<const int> classes);
std::string count_header(std::span<const std::string> names, std::span<const int> classes);

/// A line for each tracked box, as the MOT Challenge has them: frames and pixels count from 1.
std::string to_mot_lines(const PictureReport& report);

/// A line for each box: the class, then centre and size as shares of the picture.
std::string to_yolo_labels(const PictureReport& report, bool with_confidence);

/// For example "2 person, 1 dog": the most frequent class first.
std::string summarize(const PictureReport& report);
std::string summarize(const Tally& tally, std::span<const std::string> names);

/// The bytes of a NumPy .npy file.
std::string to_npy(const RawTensor& tensor);

/// Makes a folder, and those above it, unless it is there. Throws Error.
void make_folder(const std::filesystem::path& folder);

/// Makes the folders above `path`, then writes beside it and renames into place. Throws Error.
void save_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace oncelook
