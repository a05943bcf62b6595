#include "data/fixtures.h"

namespace oncelook::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

Dataset read_xml(const TempDir& dir, const std::string& xml) {
  dir.write("a.png", plain_picture());
  dir.write("a.xml", xml);
  return read_dataset(dir.path());
}

TEST(Voc, ReadsWhatLabellingToolsWrite) {
  const Dataset dataset = read_xml(
      TempDir(),
      "\xEF\xBB\xBF<?xml version=\"1.0\"?>\r\n<annotation "
      "verified=\"yes\"><filename>C:\\old.jpg</filename>\r\n"
      "<size><width>0</width><height/></size>\r\n"
      "<object><part><name>hand</name><bndbox><xmin>1</xmin></bndbox></part><name> R&amp;D </name>"
      "<difficult>1</difficult><bndbox><xmax>60</xmax><xmin> 41.5 "
      "</xmin><ymax>35</ymax><ymin>0</ymin>"
      "</bndbox></object></annotation>");
  EXPECT_THAT(dataset.findings, IsEmpty());
  EXPECT_THAT(dataset.names, ElementsAre("R&D"));
  const Sample& sample = dataset.splits[0].samples.at(0);
  EXPECT_EQ(sample.width, 100);
  ASSERT_EQ(sample.labels.size(), 1U);
  EXPECT_EQ(sample.labels[0].box, (Region{40.5, 0, 19.5, 35}));
  EXPECT_EQ(sample.labels[0].line, 4);
  EXPECT_TRUE(sample.labels[0].ignored);
}

TEST(Voc, ReportsEachBadObjectByItsLine) {
  const Dataset dataset =
      read_xml(TempDir(),
               voc_file(voc_object("a", "60", 10, 40, 20) + voc_object("a", "1,5", 10, 40, 20) +
                        voc_object("", "1", 10, 40, 20) + voc_object("a", "40", 10, 40, 20) +
                        voc_object("a", "200", 10, 240, 20) + voc_object("a", "50", 10, 140, 20)));
  EXPECT_THAT(
      texts_of(dataset.findings, Severity::fatal),
      ElementsAre(HasSubstr("a.xml:2: xmin is 60, above xmax of 40"), HasSubstr("a.xml:3: <xmin>"),
                  HasSubstr("a.xml:4: the object needs a <name>")));
  EXPECT_THAT(texts_of(dataset.findings, Severity::fault),
              ElementsAre(HasSubstr("a.xml:5: the a box from (40, 10) to (40, 20) has no size"),
                          HasSubstr("lies outside")));
  EXPECT_THAT(texts_of(dataset.findings, Severity::warning), ElementsAre(HasSubstr("a.xml:7")));
}

TEST(Voc, RefusesFilesThatAreNotItsOwn) {
  std::string deep = "<annotation>";
  for (int i = 0; i < 100'000; ++i) deep += "<a>";
  const std::pair<std::string, const char*> cases[] = {
      {"<!DOCTYPE a [\n<!ENTITY a \"&b;&b;\">]><annotation>&a;</annotation>",
       "a.xml:2: XML entities"},
      {"<annotation>\n<object>\n</annotation>", "a.xml:3: this is not valid XML"},
      {"<annotations/>", "not <annotations>"},
      {deep, "not valid XML"}};
  for (const auto& [xml, message] : cases) {
    EXPECT_THAT(texts_of(read_xml(TempDir(), xml).findings, Severity::fatal),
                ElementsAre(HasSubstr(message)));
  }
}

TEST(Voc, AllSplitsNumberTheClassesAlike) {
  const TempDir dir;
  const std::string root = "VOCdevkit/VOC2007/";
  dir.write(root + "Annotations/001.xml", voc_file(voc_object("ant", "1", 1, 9, 9)));
  dir.write(root + "Annotations/002.xml", voc_file(voc_object("bee", "1", 1, 9, 9)));
  dir.write(root + "JPEGImages/002.png", plain_picture());
  dir.write(root + "SegmentationClass/002.png", plain_picture());
  dir.write(root + "ImageSets/Main/train.txt", "001\n003\n");
  dir.write(root + "ImageSets/Main/val.txt", "002\r\n");
  dir.write(root + "ImageSets/Main/trainval.txt", "001\n002");
  dir.write(root + "ImageSets/Main/ant_val.txt", "002 -1");

  const Dataset val = read_dataset(dir.path(), {.otherwise = SplitChoice::scoring});
  EXPECT_THAT(val.findings, IsEmpty());
  EXPECT_EQ(val.splits.at(0).samples.at(0).labels.at(0).class_id, 1);
  EXPECT_THAT(val.splits[0].samples[0].picture, HasSubstr("JPEGImages/002.png"));
  const Dataset all = read_dataset(dir.path());
  EXPECT_EQ(all.splits.size(), 2U);
  EXPECT_THAT(texts_of(all.findings, Severity::fatal),
              ElementsAre(HasSubstr("train.txt:2: it lists \"003\"")));
  EXPECT_EQ(read_dataset(dir.path(), {.split = "trainval"}).splits.at(0).samples.size(), 2U);
}

TEST(Voc, CheckNoticesAPictureOfAnotherSize) {
  const TempDir dir;
  dir.write("Annotations/a.xml", voc_file(""));
  dir.write("JPEGImages/a.png", plain_picture(50, 100));
  EXPECT_THAT(texts_of(check_dataset(read_dataset(dir.path())).findings, Severity::fatal),
              ElementsAre(HasSubstr("EXIF")));
}

}  // namespace
}  // namespace oncelook::testing
