#include "oncelook/named_models.h"

#include <cstdlib>
#include <set>

#include "base/files.h"
#include "support/support.h"

namespace oncelook::testing {
namespace {

// The digests of "abc" are the standards' own examples. The mirror is a folder.
class NamedModels : public ::testing::Test {
 protected:
  NamedModels() {
    setenv("ONCELOOK_CACHE", (root / "cache").c_str(), 1);
    setenv("ONCELOOK_MIRROR", ("file://" + (root / "mirror").string()).c_str(), 1);
  }

  TempDir root;
  NamedModel model{
      "abc",
      "",
      {{"http://127.0.0.1:9/abc.cfg",
        "sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"},
       {"http://127.0.0.1:9/abc.weights", "sha1:a9993e364706816aba3e25717850c26c9cd0d89d"}}};
};

TEST_F(NamedModels, AreFetchedOnce) {
  root.write("mirror/abc.cfg", "abc");
  root.write("mirror/abc.weights", "abc");
  EXPECT_FALSE(is_cached(model));
  EXPECT_EQ(fetch_model(model), root / "cache/abc.cfg");
  std::filesystem::remove_all(root / "mirror");
  EXPECT_EQ(fetch_model(model), root / "cache/abc.cfg");
  EXPECT_EQ(read_file(root / "cache/abc.weights", 10), "abc");
}

TEST_F(NamedModels, AWrongDigestStaysOutOfTheCache) {
  root.write("mirror/abc.cfg", "abc");
  root.write("mirror/abc.weights", "abd");
  EXPECT_THAT(error_of([&] { fetch_model(model); }), ::testing::HasSubstr("must be sha1:a9993e"));
  EXPECT_FALSE(is_cached(model));
  EXPECT_EQ(std::ranges::distance(std::filesystem::directory_iterator(root / "cache")), 1);
}

TEST_F(NamedModels, ShareNoFileNameAndAllHaveDigests) {
  std::set<std::string> files;
  for (const NamedModel& named : named_models()) {
    for (const RemoteFile& file : named.files) {
      EXPECT_TRUE(files.insert(file.file_name()).second) << file.address;
      EXPECT_THAT(file.digest, ::testing::MatchesRegex("sha1:[0-9a-f]{40}|sha256:[0-9a-f]{64}"));
    }
  }
  EXPECT_TRUE(files.contains(std::string(kDefaultModel) + ".weights"));
}

}  // namespace
}  // namespace oncelook::testing
