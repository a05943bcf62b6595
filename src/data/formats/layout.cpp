#include "data/formats/layout.h"

#include <algorithm>
#include <charconv>
#include <set>

#include "base/class_names.h"
#include "base/error.h"
#include "base/text.h"
#include "data/classes.h"
#include "oncelook/sources.h"

namespace oncelook {
namespace {

void gather_files(const fs::path& folder, bool descend, std::set<fs::path>& above,
                  std::vector<fs::path>& files) {
  // Links to folders are followed, as data sets are often put together from them, but not in a
  // ring.
  const auto [place, is_new] = above.insert(fs::canonical(folder));
  if (!is_new) return;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename().string();
    if (name.starts_with('.') || name == "__MACOSX") continue;
    std::error_code broken_link;
    if (!entry.is_directory(broken_link)) {
      if (!entry.is_other(broken_link)) files.push_back(entry.path());
    } else if (descend && !first_present(entry.path(), {kResultsMarker, kConvertedMarker})) {
      gather_files(entry.path(), descend, above, files);
    }
  }
  above.erase(place);
}

int split_rank(const std::string& name) {
  if (name == "train") return 0;
  if (name == "val") return 1;
  return name == "test" ? 2 : 3;
}

PictureId id_from_stem(const std::string& stem) {
  int64_t number = 0;
  const auto [end, error] = std::from_chars(stem.data(), stem.data() + stem.size(), number);
  if (error == std::errc() && end == stem.data() + stem.size() && number >= 0) return number;
  return stem;
}

}  // namespace

bool file_exists(const fs::path& path) {
  std::error_code absent;
  return fs::is_regular_file(path, absent);
}

bool folder_exists(const fs::path& path) {
  std::error_code absent;
  return fs::is_directory(path, absent);
}

std::string extension_of(const fs::path& path) {
  return to_lower(path.extension().string());
}

std::vector<fs::path> files_in(const fs::path& folder, bool descend) {
  std::vector<fs::path> files;
  std::set<fs::path> above;
  try {
    gather_files(folder, descend, above, files);
  } catch (const fs::filesystem_error& error) {
    fail(ErrorCode::io, "{}: cannot list it: {}.", error.path1().string(), error.code().message());
  }
  std::ranges::sort(files, {}, &fs::path::native);
  return files;
}

std::optional<fs::path> first_present(const fs::path& folder,
                                      std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (file_exists(folder / name) || folder_exists(folder / name)) return folder / name;
  }
  return std::nullopt;
}

fs::path folder_of(const fs::path& file) {
  return file.has_parent_path() ? file.parent_path() : ".";
}

std::optional<fs::path> locate(std::string_view written, std::span<const fs::path> bases) {
  std::string path(written);
  std::ranges::replace(path, '\\', '/');
  const auto present = [](const fs::path& at) { return file_exists(at) || folder_exists(at); };
  for (const fs::path& base : bases) {
    if (present(base / path)) return base / path;
  }
  while (path.ends_with('/')) path.pop_back();
  std::string_view end = path;
  for (size_t slash = 0; (slash = end.find('/')) != std::string_view::npos;) {
    // Without the name of its split, the rest of the path could be another split's.
    if (usual_split(end.substr(0, slash))) break;
    end.remove_prefix(slash + 1);
    for (const fs::path& base : bases) {
      if (!base.empty() && !end.starts_with('/') && present(base / end)) return base / end;
    }
  }
  return std::nullopt;
}

std::optional<std::string> usual_split(std::string_view name) {
  std::string plain = to_lower(name);
  if (plain.ends_with("2014") || plain.ends_with("2017")) plain.resize(plain.size() - 4);
  if (plain == "train" || plain == "training") return "train";
  if (plain == "val" || plain == "valid" || plain == "validation") return "val";
  if (plain == "test" || plain == "testing") return "test";
  return std::nullopt;
}

FilesBySplit group_by_split(const fs::path& root, std::vector<fs::path> files) {
  FilesBySplit splits;
  for (fs::path& file : files) {
    std::optional<std::string> name;
    for (const fs::path& folder : file.parent_path().lexically_relative(root)) {
      if (!name) name = usual_split(folder.string());
    }
    splits[name.value_or("other")].push_back(std::move(file));
  }
  if (splits.size() == 1 && splits.contains("other")) return {{kUnsplit, splits["other"]}};
  return splits;
}

std::vector<std::string> choose_splits(const fs::path& dataset, std::vector<std::string> present,
                                       const DatasetOptions& options) {
  std::ranges::stable_sort(present, {}, split_rank);
  std::vector<std::string> wanted;
  if (!options.split.empty()) {
    wanted = {options.split, usual_split(options.split).value_or(options.split)};
  } else if (options.otherwise == SplitChoice::every || present.size() == 1) {
    return present;
  } else if (options.otherwise == SplitChoice::training) {
    wanted = {"train", "trainval"};
  } else {
    wanted = {"val", "test"};
  }
  for (const std::string& name : wanted) {
    if (std::ranges::find(present, name) != present.end()) return {name};
  }
  fail(ErrorCode::bad_data, "{}: there is no split \"{}\", only {}. Choose one with --split.",
       dataset.string(), wanted.front(), some_names(present));
}

bool is_names_file(const fs::path& path) {
  const std::string name = path.filename().string();
  return name == "classes.txt" || name == "labels.txt" || name == "_darknet.labels" ||
         name.ends_with(".names");
}

std::vector<std::string> find_names(std::span<const fs::path> folders) {
  for (const fs::path& folder : folders) {
    if (!folder_exists(folder)) continue;
    for (const fs::path& file : files_in(folder, false)) {
      if (is_names_file(file)) return read_names(file);
    }
  }
  return {};
}

void identify_by_file_name(Split& split) {
  std::map<PictureId, int> uses;
  for (Sample& sample : split.samples) {
    sample.id = id_from_stem(fs::path(sample.picture).stem().string());
    ++uses[sample.id];
  }
  for (Sample& sample : split.samples) {
    if (uses[sample.id] > 1) sample.id = sample.picture;
  }
  std::ranges::stable_sort(split.samples, {}, &Sample::id);
}

}  // namespace oncelook
