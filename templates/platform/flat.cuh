// Threads and blocks of a user's kernel, counted in one dimension with x running fastest, for the
// two GPU platforms.
#pragma once

namespace primjit::platform {

PJ_INLINE u32 flatten(Dim3 at, Dim3 shape) { return at.x + shape.x * (at.y + shape.y * at.z); }
PJ_INLINE u32 volume(Dim3 shape) { return shape.x * shape.y * shape.z; }

PJ_INLINE int thread_index() { return flatten(thread_position(), block_shape()); }
PJ_INLINE int block_size() { return volume(block_shape()); }
PJ_INLINE u32 block_index() { return flatten(block_position(), grid_shape()); }
PJ_INLINE u32 grid_size() { return volume(grid_shape()); }

}  // namespace primjit::platform
