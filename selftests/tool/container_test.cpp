// SPDX-License-Identifier: GPL-2.0
// Tests the CDI specification. selftests/kselftest/tool/container.sh applies the tool's output.
#include <gmock/gmock.h>

#include "container/cdi.hpp"
#include "util/error.hpp"

namespace softib {
namespace {

TEST(Container, CdiNamesOnlyTheDevicesThatItCan) {
    const ContainerNeeds needs{.devices = {{"ib0", {"/a"}}, {"ib=1", {"/b"}}, {"all", {"/c"}}},
                               .common_files = {"/cm"},
                               .mounts = {{"/say \"x\"", "/y"}},
                               .variable = "A=b"};
    testing::internal::CaptureStderr();
    const std::string text = cdi_specification(needs).dump();
    EXPECT_THAT(testing::internal::GetCapturedStderr(), testing::HasSubstr("the name \"ib=1\""));
    EXPECT_EQ(
        text,
        R"({"cdiVersion":"0.5.0","kind":"softib.local/rdma","devices":[)"
        R"({"name":"ib0","containerEdits":{"deviceNodes":[{"path":"/a","permissions":"rw"}]}},)"
        R"({"name":"all","containerEdits":{"deviceNodes":[{"path":"/a","permissions":"rw"},)"
        R"({"path":"/b","permissions":"rw"},{"path":"/c","permissions":"rw"}]}}],)"
        R"("containerEdits":{"deviceNodes":[{"path":"/cm","permissions":"rw"}],"env":["A=b"],)"
        R"("mounts":[{"hostPath":"/say \"x\"","containerPath":"/y",)"
        R"("options":["ro","nosuid","nodev","bind"]}]}})");
}

TEST(Container, NeedsAnInstalledProvider) {
    ContainerNeeds needs;
    EXPECT_THROW(add_provider(needs, "/absent"), Error);
}

}  // namespace
}  // namespace softib
