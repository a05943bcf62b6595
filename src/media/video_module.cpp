#include "media/video_module.h"

#include <dlfcn.h>

#include <system_error>

#include "base/error.h"

namespace oncelook {
namespace {

// The folder of the shared library that holds this code, or else of the program.
std::vector<std::filesystem::path> module_folders() {
  std::vector<std::filesystem::path> folders;
  std::error_code unknown;
  Dl_info self{};
  // For a program, this gives the name that it was started by, which may lead anywhere.
  if (dladdr(reinterpret_cast<void*>(&module_folders), &self) != 0 &&
      std::filesystem::path(self.dli_fname).filename().native().find(".so") != std::string::npos) {
    folders.push_back(std::filesystem::absolute(self.dli_fname, unknown).parent_path());
  }
  const auto program = std::filesystem::read_symlink("/proc/self/exe", unknown).parent_path();
  folders.insert(folders.end(), {program, program.parent_path() / "lib" / "oncelook"});
  return folders;
}

// Returns the table that liboncelook_NAME.so exports. The library stays loaded.
const void* load_module(std::string_view name, std::string_view needs, std::string_view user) {
  const std::string file = fmt::format("liboncelook_{}.so", name);
  const std::vector<std::filesystem::path> folders = module_folders();
  for (const std::filesystem::path& folder : folders) {
    std::error_code unknown;
    if (!std::filesystem::exists(folder / file, unknown)) continue;
    void* library = dlopen((folder / file).c_str(), RTLD_LAZY | RTLD_LOCAL);
    const void* table = library != nullptr ? dlsym(library, "oncelook_module_1") : nullptr;
    if (table != nullptr) return table;
    fail(ErrorCode::unsupported, "{}: this needs {}, which does not load ({}). Install {}.", user,
         file, dlerror(), needs);
  }
  fail(ErrorCode::unsupported,
       "{}: this needs {}, but it is not in {}. Copy it there, or build oncelook with the "
       "development files of {} installed.",
       user, file, folders.front().string(), needs);
}

}  // namespace

const VideoModule& video_module(std::string_view user) {
  static const void* const table = load_module("video", "FFmpeg", user);
  return *static_cast<const VideoModule*>(table);
}

const WindowModule& window_module(std::string_view user) {
  static const void* const table = load_module("window", "SDL2", user);
  return *static_cast<const WindowModule*>(table);
}

}  // namespace oncelook
