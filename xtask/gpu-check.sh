#!/bin/sh
# Runs gradkiln's GPU tests and its comparison with PyTorch, within nine minutes.
#
# Usage: [PYTHON=python3] [GRADKILN_REQUIRE_GPU=1] [STEPS='tests peers'] ./run [FOLDER_FOR_RESULTS]
#
# It needs only that Python, with a CUDA build of PyTorch 2.11.0. Without a GPU it runs what the CPU
# can, unless GRADKILN_REQUIRE_GPU is set.
set -eu

bundle=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
results=${1:-$bundle/results}
python=${PYTHON:-python3}
deadline=$(($(date +%s) + 530))
steps=${STEPS:-doctor train glance tests peers}

# It prints the device and the number of GPUs from Turing on, and then the folders of the libraries.
found=$("$python" -c '
import pathlib, sys
try:
    import torch
except ImportError as error:
    sys.exit(f"error: {sys.executable} has no PyTorch ({error}): install torch==2.11.0, or set PYTHON")
cuda = torch.version.cuda or "none"
if torch.__version__.split("+")[0] != "2.11.0" or not cuda.startswith("13."):
    sys.exit(f"error: this needs PyTorch 2.11.0 with CUDA 13, not {torch.__version__} with CUDA {cuda}")
root = pathlib.Path(torch.__file__).parent
count = torch.cuda.device_count() if torch.cuda.is_available() else 0
gpus = [torch.cuda.get_device_capability(gpu) for gpu in range(count)]
print("cuda" if gpus else "cpu", sum(capability >= (7, 5) for capability in gpus))
print(*[root / "lib", *sorted(root.parent.glob("nvidia/*/lib")), *root.parent.glob("torch.libs")], sep=":")
')
read -r device gpus <<END
$found
END
LD_LIBRARY_PATH=$(echo "$found" | tail -n 1)${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
export LD_LIBRARY_PATH PYTHONUNBUFFERED=1 PYTHONDONTWRITEBYTECODE=1

if [ "$device" = cuda ]; then
  export GRADKILN_REQUIRE_GPU=1
  where="on a GPU"
elif [ -n "${GRADKILN_REQUIRE_GPU:-}" ]; then
  echo "error: PyTorch sees no GPU, and GRADKILN_REQUIRE_GPU is set: check nvidia-smi" >&2
  exit 1
else
  echo "There is no GPU. The CUDA build runs on the CPU, which proves nothing about a GPU."
  where="on the CPU only, with NO GPU"
fi

# The tests that `cargo test` ignores run too, and fail if they cannot. Only these are left out.
set -- --test-threads=1 --nocapture --include-ignored
left_out=
if [ "$device" = cpu ]; then
  set -- "$@" --skip hardware::
  left_out=" Not run: the tests that need a GPU."
elif [ "$gpus" -lt 2 ]; then
  set -- "$@" --skip hardware::two_gpus
  left_out=" Not run: the test that needs two GPUs."
fi
if command -v c++ >/dev/null; then
  :
elif [ "$device" = cuda ]; then
  set -- "$@" --skip built_for_the_host
  left_out="$left_out Not run: the CPU's tests that need c++."
else
  set -- "$@" --skip ::
  left_out=" Not run: any test, as a simulated GPU needs c++."
fi

mkdir -p "$results"
failed=

# Runs a step for at most so many seconds, so that one which hangs leaves time for the others.
step() {
  name=$1 most=$2
  shift 2
  printf '\n== %s\n' "$name"
  left=$((deadline - $(date +%s)))
  left=$((left < most ? left : most))
  {
    status=0
    timeout --kill-after=5 "$((left > 0 ? left : 1))" "$@" || status=$?
    echo "$status" >"$results/.status"
  } 2>&1 | tee "$results/$name.txt"
  case $(cat "$results/.status") in
  0) ;;
  124) failed="$failed $name (out of time)" ;;
  *) failed="$failed $name" ;;
  esac
  rm "$results/.status"
}

compare() {
  title=$1 seconds=$2
  shift 2
  step "$title" "$seconds" "$python" "$bundle/benches/peers/compare.py" --bin-dir "$bundle/bin" \
    --device "$device" --json "$results/$title.json" "$@"
}

# By default, those that tell most for their time come first.
for chosen in $steps; do
  case $chosen in
  doctor) step doctor 30 "$bundle/bin/gradkiln" doctor ;;
  train)
    scratch=$(mktemp -d)
    step train 60 "$bundle/bin/gradkiln" train --device "$device" --out "$scratch/run"
    rm -r "$scratch"
    ;;
  glance) compare glance 240 --quick --precision fp32 mlp cnn byte-gpt ;;
  tests)
    for tests in "$bundle"/tests/*; do
      step "tests-${tests##*/}" 270 "$tests" "$@"
    done
    ;;
  peers)
    # Compiling takes a minute or more for each network, and only this one's aim is set by it.
    compare peers 530 --rounds 3 --precision fp32 byte-gpt
    ;;
  *)
    echo "error: there is no step '$chosen'; there are doctor, train, glance, tests and peers" >&2
    exit 2
    ;;
  esac
done

echo
if [ -n "$failed" ]; then
  echo "Failed $where:$failed.$left_out The output is in $results"
  exit 1
fi
echo "Passed $where.$left_out The output is in $results"
