#include <SDL.h>

#include <algorithm>

#include "base/error.h"
#include "media/video_module.h"

namespace oncelook {
namespace {

class SdlWindow final : public VideoWindow {
 public:
  explicit SdlWindow(const std::string& title) {
    SDL_SetHint(SDL_HINT_NO_SIGNAL_HANDLERS, "1");
    SDL_SetHint(SDL_HINT_RENDER_SCALE_QUALITY, "linear");
    // Left to itself, SDL falls back on drivers that show nothing.
    const bool has_display =
        SDL_getenv("DISPLAY") || SDL_getenv("WAYLAND_DISPLAY") || SDL_getenv("SDL_VIDEODRIVER");
    if (!has_display) fail_window("there is no display");
    SDL_SetHintWithPriority("SDL_VIDEODRIVER", "x11,wayland", SDL_HINT_DEFAULT);
    if (SDL_InitSubSystem(SDL_INIT_VIDEO) != 0) fail_window(SDL_GetError());
    window_.reset(SDL_CreateWindow(title.c_str(), SDL_WINDOWPOS_CENTERED, SDL_WINDOWPOS_CENTERED,
                                   640, 480, SDL_WINDOW_HIDDEN | SDL_WINDOW_RESIZABLE));
    if (window_) renderer_.reset(SDL_CreateRenderer(window_.get(), -1, 0));
    if (!renderer_) fail_window(SDL_GetError());
  }

  void show(ImageView rgb) override {
    if (rgb.width != width_ || rgb.height != height_) resize(rgb.width, rgb.height);
    SDL_UpdateTexture(texture_.get(), nullptr, rgb.pixels, static_cast<int>(rgb.stride));
    present();
  }

  bool wants_to_close() override {
    SDL_Event event;
    while (SDL_PollEvent(&event) != 0) {
      if (event.type == SDL_QUIT) return true;
      if (event.type == SDL_WINDOWEVENT && texture_) present();
      if (event.type != SDL_KEYDOWN) continue;
      if (event.key.keysym.sym == SDLK_q || event.key.keysym.sym == SDLK_ESCAPE) return true;
    }
    return false;
  }

 private:
  struct Destroy {
    void operator()(SDL_Window* window) const { SDL_DestroyWindow(window); }
    void operator()(SDL_Renderer* renderer) const { SDL_DestroyRenderer(renderer); }
    void operator()(SDL_Texture* texture) const { SDL_DestroyTexture(texture); }
  };

  [[noreturn]] static void fail_window(const char* cause) {
    fail(ErrorCode::unsupported, "Cannot open a window: {}.", cause);
  }

  void resize(int width, int height) {
    width_ = width;
    height_ = height;
    texture_.reset(SDL_CreateTexture(renderer_.get(), SDL_PIXELFORMAT_RGB24,
                                     SDL_TEXTUREACCESS_STREAMING, width, height));
    if (!texture_) fail_window(SDL_GetError());
    SDL_Rect screen{0, 0, width, height};
    SDL_GetDisplayUsableBounds(0, &screen);
    const double scale = std::min({1.0, 0.9 * screen.w / width, 0.9 * screen.h / height});
    SDL_SetWindowSize(window_.get(), static_cast<int>(scale * width),
                      static_cast<int>(scale * height));
    SDL_SetWindowPosition(window_.get(), SDL_WINDOWPOS_CENTERED, SDL_WINDOWPOS_CENTERED);
    SDL_RenderSetLogicalSize(renderer_.get(), width, height);
    SDL_ShowWindow(window_.get());
  }

  void present() {
    SDL_RenderClear(renderer_.get());
    SDL_RenderCopy(renderer_.get(), texture_.get(), nullptr, nullptr);
    SDL_RenderPresent(renderer_.get());
  }

  std::unique_ptr<SDL_Window, Destroy> window_;
  std::unique_ptr<SDL_Renderer, Destroy> renderer_;
  std::unique_ptr<SDL_Texture, Destroy> texture_;
  int width_ = 0;
  int height_ = 0;
};

std::unique_ptr<VideoWindow> open_window(const std::string& title) {
  return std::make_unique<SdlWindow>(title);
}

}  // namespace
}  // namespace oncelook

extern "C" [[gnu::visibility("default")]] const oncelook::WindowModule oncelook_module_1{
    oncelook::open_window};
