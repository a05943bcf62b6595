#pragma once

#include "media/ffmpeg/av.h"
#include "media/video_module.h"

namespace oncelook::av {

/// Opens a source with only the protocols and formats that its kind needs, and reads what streams
/// it has. `interrupt` must outlive the result.
Owned<AVFormatContext> open_input(const ReaderSettings& settings, AVIOInterruptCB interrupt);

/// Throws the Error for a source that could not be opened or read.
[[noreturn]] void fail_to_read(const ReaderSettings& settings, int status);

/// EXIF's number for the turn and flip that a player would give the stream.
int orientation_of(const AVStream& stream);

}  // namespace oncelook::av
