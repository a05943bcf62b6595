#pragma once

#include <optional>

#include "media/ffmpeg/frame.h"
#include "media/ffmpeg/sound.h"

namespace oncelook::av {

class Reader final : public VideoReader {
 public:
  explicit Reader(ReaderSettings settings);
  std::unique_ptr<DecodedFrame> next() override;

 private:
  using Clock = std::chrono::steady_clock;

  bool must_give_up() const;
  void open_decoder();
  void feed_decoder();
  void pass_on_sound(Owned<AVPacket> packet);
  void set_time(Frame& frame);
  bool ends_early() const;
  void check_ending() const;

  ReaderSettings settings_;
  Clock::time_point waiting_since_ = Clock::now();
  Owned<AVFormatContext> input_;
  Owned<AVCodecContext> decoder_;
  AVStream* video_ = nullptr;
  AVRational rate_{};
  SoundTrack* sound_ = nullptr;
  int sound_index_ = -1;

  /// Whether the source has no times of its own, so that frames take that of their arrival.
  bool timed_by_clock_ = false;
  AVRational time_base_{};
  /// Added to the source's times, in `time_base_`.
  std::optional<int64_t> shift_;
  std::optional<int64_t> last_time_;
  /// The end of the latest packet of any stream, in seconds.
  double read_until_ = 0;
  int64_t frames_ = 0;
  bool damaged_ = false;
  int end_status_ = 0;
};

}  // namespace oncelook::av
