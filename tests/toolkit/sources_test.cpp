#include "oncelook/sources.h"

#include "support/support.h"

namespace oncelook::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(Sources, AFolderGivesItsPicturesInNaturalOrder) {
  const TempDir folder;
  for (const char* name : {"10.jpg", "2.JPG", "b/1.png", "notes.txt", ".hidden.jpg", "._2.JPG",
                           ".git/x.jpg", "runs/detect1/2.JPG", "z.heic"}) {
    folder.write(name, "");
  }
  folder.write(std::string("runs/detect1/") + kResultsMarker, "");
  std::filesystem::create_directory_symlink(folder.path(), folder / "b/loop");
  EXPECT_THAT(
      pictures_in_folder(folder.path()),
      ElementsAre(folder / "2.JPG", folder / "10.jpg", folder / "b/1.png", folder / "z.heic"));
  EXPECT_THAT(pictures_in_folder(folder / "runs/detect1"), ::testing::SizeIs(1));
}

TEST(Sources, ALinkToASubfolderDoesNotRepeatItsPictures) {
  const TempDir folder;
  folder.write("monday/1.jpg", "");
  std::filesystem::create_directory_symlink(folder / "monday", folder / "latest");
  EXPECT_THAT(pictures_in_folder(folder.path()), ::testing::SizeIs(1));
}

TEST(Sources, AListFromWindowsEqualsTheCleanOne) {
  const TempDir folder;
  const auto a = folder.write("images/a b.jpg", "");
  const auto b = folder.write("images/b.jpg", "");
  for (const char* text : {"images/b.jpg\nimages/a b.jpg\n", "./images/b.jpg\n# x\nimages/a b.jpg",
                           "\xEF\xBB\xBFimages\\b.jpg \r\n\"images\\a b.jpg\"\t\r\n\r\n",
                           ".\\images\\b.jpg\r.\\images\\a b.jpg\r"}) {
    EXPECT_THAT(pictures_in_list(folder.write("list.txt", text)), ElementsAre(b, a)) << text;
  }
  const auto wide = folder.write("wide.txt", std::string("\xFF\xFEi\0m\0", 6));
  EXPECT_THAT(error_of([&] { pictures_in_list(wide); }), HasSubstr("UTF-16"));
}

TEST(Sources, ABadSourceIsReportedAndTheRestAreListed) {
  const TempDir folder;
  const std::vector<std::string> sources = {folder / "absent.jpg", folder.write("clip.MP4", ""),
                                            folder.write("a.jpg", ""), folder.write("l.txt", "\n")};
  const SourceList list = list_pictures(sources);
  EXPECT_THAT(list.pictures, ElementsAre(folder / "a.jpg"));
  ASSERT_EQ(list.errors.size(), 3);
  EXPECT_THAT(list.errors[0].what(), HasSubstr("No such file"));
  EXPECT_THAT(list.errors[1].what(), HasSubstr("videos"));
  EXPECT_THAT(list.errors[2].what(), HasSubstr("names no pictures"));
}

TEST(Sources, VideosKeepTheirPlaceAmongThePictures) {
  const TempDir folder;
  const std::vector<std::string> sources = {folder.write("a.jpg", ""), folder.write("b.MKV", ""),
                                            "RTSP://127.0.0.1/1", folder.write("c.jpg", "")};
  const SourceList list = list_sources(sources);
  EXPECT_EQ(list.pictures.size(), 2);
  ASSERT_EQ(list.videos.size(), 2);
  EXPECT_EQ(list.videos[1].source, sources[2]);
  EXPECT_EQ(list.videos[1].pictures_before, 1);
}

TEST(Sources, AddressesLoseTheirSecrets) {
  const std::pair<const char*, const char*> cases[] = {
      {"me@home/a=b.mp4", "me@home/a=b.mp4"},
      {"rtsp://camera:554/live", "rtsp://camera:554/live"},
      {"rtsp://admin:secret@camera:554/live", "rtsp://camera:554/live"},
      {"rtsp://admin:se@cr#et@[::1]/live", "rtsp://[::1]/live"},
      {"rtsp://admin:se/c=ret@camera/live", "rtsp://camera/live"},
      {"rtsp://admin:12/secret@camera/live", "rtsp://camera/live"},
      {"rtsp://camera/user=admin_password=secret_channel=1", "rtsp://camera/user=***"},
      {"http://camera/v?channel=2&pwd=12&token=se@cret",
       "http://camera/v?channel=2&pwd=***&token=***"}};
  for (const auto& [given, shown] : cases) EXPECT_EQ(hide_secrets(given), shown);
}

}  // namespace
}  // namespace oncelook::testing
