"""`photos.py FOLDER COUNT` writes class folders of JPEG files that cost as much to decode as photos do.

They have ImageNet's usual size, a photo's falling spectrum, and hard edges. With a SIDE after COUNT they are
PNG files of that size, whose pixels no decoder or resizer changes.
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from workloads import PHOTO_CLASSES

#: Any more are copies, which take as long to decode and no time to make.
DISTINCT = 12 * PHOTO_CLASSES


def photo(seed: int) -> Image.Image:
    random = np.random.default_rng(seed)
    height, width = (500, 375) if seed % 3 == 0 else (375, 500)
    shapes = Image.new("RGB", (width, height), "grey")
    for _ in range(12):
        left, top, wide, high = random.integers(20, 300, 4).tolist()
        colour = tuple(random.integers(40, 216, 3).tolist())
        ImageDraw.Draw(shapes).ellipse((left, top, left + wide, top + high), colour)

    frequency = np.hypot(np.fft.fftfreq(height)[:, None], np.fft.rfftfreq(width)) + 1 / width
    texture = np.fft.irfft2(np.fft.rfft2(random.normal(size=(4, height, width))) / frequency, (height, width))
    texture /= texture.std()
    pixels = np.asarray(shapes) + (35 * texture[0] + 10 * texture[1:]).transpose(1, 2, 0)
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


if __name__ == "__main__":
    for index in range(int(sys.argv[2])):
        folder = Path(sys.argv[1]) / f"class-{index % PHOTO_CLASSES}"
        folder.mkdir(parents=True, exist_ok=True)
        if sys.argv[3:]:
            photo(index).resize((int(sys.argv[3]),) * 2).save(folder / f"{index}.png")
        elif index >= DISTINCT:
            (folder / f"{index}.jpg").hardlink_to(folder / f"{index % DISTINCT}.jpg")
        else:
            photo(index).save(folder / f"{index}.jpg", quality=92)
