// Cooperative groups under CUDA's names. docs/library/groups.md is the reference.
#pragma once

#include <primjit/groups/algorithms.cuh>
#include <primjit/groups/partition.cuh>
