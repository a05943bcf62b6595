#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>

#include "oncelook/results.h"
#include "oncelook/sources.h"

namespace oncelook {

/// Makes `root`/detect1, or the next number after those that are there, and returns it.
std::filesystem::path new_run_folder(const std::filesystem::path& root);

/// One of a run's pictures, or one page of it, whose files then have the NAME of STEM_pageN.
struct RunPicture {
  RunPicture(size_t picture, std::optional<int> stack_page = {})
      : index(picture), page(stack_page) {}

  size_t index;
  std::optional<int> page;
  /// Of a video. Its files have the NAME of STEM_FRAME, and are JPEG.
  std::optional<int64_t> frame;
};

/// Gives each picture of a run its files in one folder. None replaces an input or another file of
/// the run. Older files are replaced only in a folder that oncelook found empty or made itself.
/// Several threads may save at once. Every method throws Error.
///
/// Files keep their picture's name. Where two folders hold the same name, the folders are kept too.
class ResultsFolder {
 public:
  /// Makes the folder. The `picture` of the other methods is an index into `pictures`, and the
  /// videos follow on from there.
  ResultsFolder(const std::filesystem::path& folder,
                std::span<const std::filesystem::path> pictures,
                std::span<const ListedVideo> videos = {});
  ResultsFolder(const ResultsFolder&) = delete;
  ResultsFolder& operator=(const ResultsFolder&) = delete;
  ~ResultsFolder();

  [[nodiscard]] const std::filesystem::path& path() const;

  /// NAME.EXT, in the format of the input's extension, or else as JPEG.
  void save_picture(RunPicture picture, ImageView image);
  /// labels/NAME.txt, which is empty if nothing was found.
  void save_labels(RunPicture picture, const PictureReport& report, bool with_confidence);
  /// crops/CLASS/NAME_N.EXT, where N counts the picture's boxes from 0.
  void save_crops(RunPicture picture, const PictureReport& report, ImageView image);
  /// grids/NAME_N.EXT, where N is `head`.
  void save_grid(RunPicture picture, size_t head, ImageView image);
  /// raw/NAME_N.npy, where N counts the tensors from 0.
  void save_tensors(RunPicture picture, std::span<const RawTensor> tensors);
  /// Where a video's annotated copy goes: NAME.mp4.
  std::filesystem::path video_file(size_t video);
  /// Where its tracks go: tracks/NAME.txt.
  std::filesystem::path tracks_file(size_t video);
  /// Where the run's counts go: counts.csv.
  std::filesystem::path counts_file();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace oncelook
