// CUB's kernels for a radix sort, a merge sort and a segmented sort of floats.
#include "tools/bench/rivals/rivals.hpp"

namespace primjit::bench {
namespace {

constexpr const char* cub_radix_sort = R"cuda(
#include <cub/device/dispatch/kernels/kernel_radix_sort.cuh>
using namespace cub::detail::radix_sort;
using Count = unsigned long long;
using None = cub::NullType;
using Policy = policy_selector_from_types<float, None, Count>;
constexpr cub::SortOrder up = cub::SortOrder::Ascending;
KERNEL(cub::detail::radix_sort::DeviceRadixSortSingleTileKernel<Policy, up, float, None, Count>)
KERNEL(cub::detail::radix_sort::DeviceRadixSortHistogramKernel<Policy, up, float, Count>)
KERNEL(cub::detail::radix_sort::DeviceRadixSortExclusiveSumKernel<Policy, Count>)
KERNEL(cub::detail::radix_sort::DeviceRadixSortOnesweepKernel<Policy, up, float, None, Count, int>)
)cuda";

constexpr const char* cub_merge_sort = R"cuda(
#include <cub/device/dispatch/kernels/kernel_merge_sort.cuh>
using namespace cub::detail::merge_sort;
struct Less { bool operator()(float a, float b) const { return a < b; } };
using Count = unsigned long long;
using None = cub::NullType;
using Policy = policy_selector_from_types<float*>;
KERNEL(cub::detail::merge_sort::DeviceMergeSortBlockSortKernel<Policy, float*, None*, float*, None*, Count, Less, float, None>)
KERNEL(cub::detail::merge_sort::DeviceMergeSortPartitionKernel<float*, Count, Less, float>)
KERNEL(cub::detail::merge_sort::DeviceMergeSortMergeKernel<Policy, float*, None*, float*, None*, Count, Less, float, None>)
)cuda";

// Without the partition that groups the segments by their size.
constexpr const char* cub_segmented_sort = R"cuda(
#include <cub/device/dispatch/kernels/kernel_segmented_sort.cuh>
using namespace cub::detail::segmented_sort;
using None = cub::NullType;
using Policy = policy_selector_from_types<float, None>;
constexpr cub::SortOrder up = cub::SortOrder::Ascending;
KERNEL(cub::detail::segmented_sort::DeviceSegmentedSortFallbackKernel<up, Policy, float, None, long*, long*, long>)
KERNEL(cub::detail::segmented_sort::DeviceSegmentedSortKernelSmall<up, Policy, float, None, long*, long*, long>)
KERNEL(cub::detail::segmented_sort::DeviceSegmentedSortKernelLarge<up, Policy, float, None, long*, long*, long>)
)cuda";

}  // namespace

void add_sort_rivals(Rivals& rivals) {
  rivals.push_back({"sort", Sort{.type = f32}, cub_radix_sort, {"Onesweep", 384, 18}});
  rivals.push_back({"sort with compare",
                    Sort{.type = f32, .compare = "a < b"},
                    cub_merge_sort,
                    {"MergeSortMergeKernel", 256, 17}});
  rivals.push_back({"segmented_sort", SegmentedSort{.type = f32}, cub_segmented_sort});
}

}  // namespace primjit::bench
