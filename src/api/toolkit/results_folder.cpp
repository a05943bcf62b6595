#include "oncelook/results_folder.h"

#include <sys/stat.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <system_error>
#include <unordered_set>
#include <vector>

#include "api/toolkit/video_address.h"
#include "base/error.h"
#include "base/text.h"
#include "oncelook/picture.h"
#include "oncelook/sources.h"

namespace oncelook {
namespace {

namespace fs = std::filesystem;

// File systems allow 255 bytes, and a number and an extension may follow.
constexpr size_t kMaxStemBytes = 220;

std::string shortened(std::string name) {
  size_t end = std::min(name.size(), kMaxStemBytes);
  while (end > 0 && (name[end] & 0xC0) == 0x80) --end;
  return name.erase(end);
}

// A class's name as one harmless part of a path, on Windows drives too.
std::string folder_name_for(std::string_view class_name) {
  std::string name = shortened(std::string(class_name));
  const auto is_special = [](unsigned char c) {
    return c < ' ' ||
           std::string_view(R"(/\:*?"<>|)").find(static_cast<char>(c)) != std::string::npos;
  };
  std::ranges::replace_if(name, is_special, '_');
  return name.empty() || name.starts_with('.') ? "_" + name : name;
}

// The part of each picture's folder that its files keep: none, unless names clash across folders.
std::vector<fs::path> kept_folders(std::span<const fs::path> pictures) {
  const fs::path here = fs::current_path();
  std::vector<fs::path> folders;
  std::map<fs::path, size_t> first_with_stem;
  bool clash = false;
  for (const fs::path& picture : pictures) {
    folders.push_back((here / picture).lexically_normal().parent_path());
    const size_t first = first_with_stem.emplace(picture.stem(), folders.size() - 1).first->second;
    clash = clash || folders[first] != folders.back();
  }
  if (!clash) return std::vector<fs::path>(pictures.size());
  fs::path common = folders.front();
  for (const fs::path& folder : folders) {
    while (std::ranges::mismatch(common, folder).in1 != common.end()) common = common.parent_path();
  }
  for (fs::path& folder : folders) {
    folder = folder == common ? fs::path() : folder.lexically_relative(common);
  }
  return folders;
}

std::string labels_file(const std::string& stem) {
  return "labels/" + stem + ".txt";
}

}  // namespace

struct ResultsFolder::Impl {
  struct Name {
    // Relative to the folder.
    std::string stem;
    std::string extension;
  };

  fs::path folder;
  bool holds_only_results = false;
  std::set<std::pair<dev_t, ino_t>> inputs;
  std::vector<Name> names;
  std::mutex mutex;
  std::map<std::pair<size_t, int>, Name> page_names;
  // In lower case, as memory cards and Windows drives compare them.
  std::unordered_set<std::string> taken;

  bool is_free(const std::string& file) const {
    if (taken.contains(to_lower(file))) return false;
    struct stat status {};
    if (lstat((folder / file).c_str(), &status) != 0) return true;
    return holds_only_results && S_ISREG(status.st_mode) &&
           !inputs.contains({status.st_dev, status.st_ino});
  }

  // A picture and its labels share a stem, as data sets need.
  bool reserve(const std::string& stem, const std::string& extension) {
    if (!is_free(stem + extension) || !is_free(labels_file(stem))) return false;
    taken.insert({to_lower(stem + extension), to_lower(labels_file(stem))});
    return true;
  }

  void name_pictures(std::span<const fs::path> pictures, size_t first_video) {
    const std::vector<fs::path> folders = kept_folders(pictures);
    // Those that can keep their own name choose first.
    std::vector<size_t> numbered;
    for (size_t i = 0; i < pictures.size(); ++i) {
      names.push_back({folders[i] / shortened(pictures[i].stem()),
                       picture_format_of(pictures[i]) ? pictures[i].extension() : ".jpg"});
      if (i >= first_video) names[i].extension = ".mp4";
      if (!reserve(names[i].stem, names[i].extension)) numbered.push_back(i);
    }
    std::map<std::string, int> last_number;
    for (const size_t i : numbered) {
      reserve_numbered(names[i], last_number.try_emplace(names[i].stem, 1).first->second);
    }
  }

  void reserve_numbered(Name& name, int& last_number) {
    const std::string stem = name.stem;
    do {
      name.stem = fmt::format("{}-{}", stem, ++last_number);
    } while (!reserve(name.stem, name.extension));
  }

  Name name_of(RunPicture picture) {
    const Name& file = names.at(picture.index);
    if (picture.frame) return {fmt::format("{}_{}", file.stem, *picture.frame), ".jpg"};
    if (!picture.page) return file;
    const std::scoped_lock lock(mutex);
    const auto [entry, is_new] = page_names.try_emplace({picture.index, *picture.page}, file);
    Name& name = entry->second;
    if (is_new) {
      name.stem += fmt::format("_page{}", *picture.page);
      if (int number = 1; !reserve(name.stem, name.extension)) reserve_numbered(name, number);
    }
    return name;
  }

  // A stream's frames have no end, so their names are not kept. Their numbers keep them apart.
  fs::path claim(const std::string& stem, const std::string& extension, bool keep = true) {
    const std::scoped_lock lock(mutex);
    std::string file = stem + extension;
    for (int number = 2; !is_free(file); ++number) {
      file = fmt::format("{}-{}{}", stem, number, extension);
    }
    if (keep) taken.insert(to_lower(file));
    return folder / file;
  }

  static void save_image(const fs::path& file, ImageView image) {
    make_folder(file.parent_path());
    write_picture(file, image);
  }
};

fs::path new_run_folder(const fs::path& root) {
  constexpr std::string_view kPrefix = "detect";
  make_folder(root);
  int64_t last = 0;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(root, error)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with(kPrefix)) continue;
    int number = 0;
    std::from_chars(name.data() + kPrefix.size(), name.data() + name.size(), number);
    last = std::max<int64_t>(last, number);
  }
  // Another run may take a number first.
  while (true) {
    fs::path folder = root / fmt::format("{}{}", kPrefix, ++last);
    if (fs::create_directory(folder, error)) return folder;
    if (error) {
      fail(ErrorCode::io, "{}: cannot make this folder: {}.", folder.string(), error.message());
    }
  }
}

ResultsFolder::ResultsFolder(const fs::path& folder, std::span<const fs::path> pictures,
                             std::span<const ListedVideo> videos)
    : impl_(std::make_unique<Impl>()) {
  make_folder(folder);
  std::error_code unknown;
  if (fs::is_empty(folder, unknown)) {
    save_file(folder / kResultsMarker, "oncelook may replace the files in this folder.\n");
  }
  impl_->folder = folder;
  impl_->holds_only_results = fs::exists(folder / kResultsMarker, unknown);
  std::vector<fs::path> sources(pictures.begin(), pictures.end());
  for (const ListedVideo& video : videos) sources.push_back(path_for_naming(video.source));
  for (const fs::path& picture : sources) {
    struct stat status {};
    if (stat(picture.c_str(), &status) == 0) impl_->inputs.emplace(status.st_dev, status.st_ino);
  }
  impl_->name_pictures(sources, pictures.size());
}

ResultsFolder::~ResultsFolder() = default;

const fs::path& ResultsFolder::path() const {
  return impl_->folder;
}

void ResultsFolder::save_picture(RunPicture picture, ImageView image) {
  const auto [stem, extension] = impl_->name_of(picture);
  Impl::save_image(path() / (stem + extension), image);
}

void ResultsFolder::save_labels(RunPicture picture, const PictureReport& report,
                                bool with_confidence) {
  const std::string stem = impl_->name_of(picture).stem;
  save_file(
      picture.frame ? impl_->claim("labels/" + stem, ".txt", false) : path() / labels_file(stem),
      to_yolo_labels(report, with_confidence));
}

void ResultsFolder::save_crops(RunPicture picture, const PictureReport& report, ImageView image) {
  const auto [stem, extension] = impl_->name_of(picture);
  int number = 0;
  for (const Detection& detection : report.detections) {
    const std::string kind = folder_name_for(class_name(report.names, detection.class_id));
    Impl::save_image(impl_->claim(fmt::format("crops/{}/{}_{}", kind, stem, number++), extension,
                                  !picture.frame),
                     crop(image, detection.box));
  }
}

void ResultsFolder::save_grid(RunPicture picture, size_t head, ImageView image) {
  const auto [stem, extension] = impl_->name_of(picture);
  Impl::save_image(impl_->claim(fmt::format("grids/{}_{}", stem, head), extension, !picture.frame),
                   image);
}

void ResultsFolder::save_tensors(RunPicture picture, std::span<const RawTensor> tensors) {
  const std::string stem = impl_->name_of(picture).stem;
  int number = 0;
  for (const RawTensor& tensor : tensors) {
    save_file(impl_->claim(fmt::format("raw/{}_{}", stem, number++), ".npy", !picture.frame),
              to_npy(tensor));
  }
}

fs::path ResultsFolder::video_file(size_t video) {
  const auto [stem, extension] = impl_->name_of(video);
  fs::path file = path() / (stem + extension);
  make_folder(file.parent_path());
  return file;
}

fs::path ResultsFolder::tracks_file(size_t video) {
  return impl_->claim("tracks/" + impl_->name_of(video).stem, ".txt");
}

fs::path ResultsFolder::counts_file() {
  return impl_->claim("counts", ".csv");
}

}  // namespace oncelook
