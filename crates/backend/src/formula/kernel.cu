// One formula over many tensors. `source.rs` puts the sizes and `update` before this.

// It follows the struct of the same name in `generated.rs`.
struct Arguments {
  // For each tensor: the weight, the gradient, then the state.
  float* columns[MAX_TENSORS][MAX_COLUMNS];
  long long lengths[MAX_TENSORS];
  // Null, or a number that cancels the update unless it is zero.
  const float* skip;
  // For each tensor, the first block after its own.
  unsigned block_ends[MAX_TENSORS];
  float constants[MAX_CONSTANTS];
};

extern "C" __global__ void apply(const __grid_constant__ Arguments arguments) {
  if (arguments.skip && *arguments.skip != 0.0f) return;
  unsigned tensor = 0, first_block = 0;
  while (blockIdx.x >= arguments.block_ends[tensor]) first_block = arguments.block_ends[tensor++];

  long long start = (long long)(blockIdx.x - first_block) * BLOCK_ELEMENTS;
  long long end = start + BLOCK_ELEMENTS;
  if (end > arguments.lengths[tensor]) end = arguments.lengths[tensor];
  for (long long i = start + threadIdx.x; i < end; i += THREADS) {
    update(arguments.columns[tensor], i, arguments.constants);
  }
}
