"""Sets a bundle's size against that of JPEG, JPEG XL and AVIF at the same RGB PSNR.

usage: curve.py WARP [--plot FILE.svg] SLIDE...

It prints a table. warp's PSNR is measured on the delivered file, as OpenSlide reads it. The other
codecs take the full resolution alone, as one image. Only the plot has JPEG XL and AVIF.
"""

import argparse
import math
import subprocess
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import imagecodecs
import numpy as np
import openslide
from bundle import FIRST_FAMILY
from check import psnr
from numpy.typing import NDArray

type Pixels = NDArray[np.uint8]
type Curve = list[tuple[float, int]]  # PSNR and bytes

TABLE = ["", "--min-psnr 35", "--min-psnr 40"]
PLOT = ["--resq 25", "--resq 35", "", "--resq 65", "--resq 80"]
COLOURS = {"warp": "#c0392b", "JPEG": "#555555", "JPEG XL": "#2471a3", "AVIF": "#1e8449"}


def read(path: Path) -> tuple[Pixels, NDArray[np.bool_]]:
    """Returns the pixels, white where there are none, and where there are."""
    slide = openslide.open_slide(path)
    rgba = np.asarray(slide.read_region((0, 0), 0, slide.dimensions))
    return np.where(rgba[..., 3:] == 255, rgba[..., :3], np.uint8(255)), rgba[..., 3] == 255


class Image:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.pixels, self.has_data = read(path)

    def psnr(self, copy: Pixels) -> float:
        return psnr(np.subtract(copy[self.has_data], self.pixels[self.has_data], dtype=np.float64))

    def warp(self, program: str, flags: str) -> tuple[float, int]:
        with TemporaryDirectory() as folder:
            bundle, delivered = Path(folder, "bundle"), Path(folder, "delivered.tiff")
            subprocess.run([program, "slide", "encode", self.path, "-o", bundle, *flags.split()], check=True, capture_output=True)
            subprocess.run([program, "slide", "decode", bundle, "-o", delivered], check=True, capture_output=True)
            return self.psnr(read(delivered)[0]), without_metadata(bundle.read_bytes())

    def jpeg(self, quality: int, sampling: str) -> tuple[float, int]:
        file = imagecodecs.jpeg8_encode(self.pixels, quality, subsampling=sampling, optimize=True)
        return self.psnr(imagecodecs.jpeg8_decode(file)), len(file)

    def jpeg_size(self, wanted: float) -> float:
        """Interpolates between the two qualities around a PSNR, for the better of 4:2:0 and 4:4:4."""
        sizes = [math.inf]
        for sampling in ("420", "444"):
            low, high = (1, self.jpeg(1, sampling)), (100, self.jpeg(100, sampling))
            while high[0] - low[0] > 1 and high[1][0] >= wanted:
                middle = (low[0] + high[0]) // 2
                point = self.jpeg(middle, sampling)
                low, high = (low, (middle, point)) if point[0] >= wanted else ((middle, point), high)
            if high[1][0] >= wanted:
                sizes.append(float(np.interp(wanted, [low[1][0], high[1][0]], [low[1][1], high[1][1]])))
        return min(sizes)

    def curve(self, encode: Callable[[float], bytes | bytearray | memoryview], decode: Callable[[bytes], Pixels], levels: list[float]) -> Curve:
        return [(self.psnr(decode(bytes(file))), len(file)) for file in map(encode, levels)]

    def curves(self, program: str) -> dict[str, Curve]:
        own, pixels = [self.warp(program, flags) for flags in PLOT], self.pixels
        return {
            "warp": own,
            "JPEG": [(quality, round(self.jpeg_size(quality))) for quality, _ in own],
            "JPEG XL": self.curve(lambda d: imagecodecs.jpegxl_encode(pixels, distance=d), imagecodecs.jpegxl_decode, [8, 5, 3, 2, 1, 0.5]),
            "AVIF": self.curve(
                lambda q: imagecodecs.avif_encode(pixels, int(q), speed=6, pixelformat="yuv444"), imagecodecs.avif_decode, [30, 45, 60, 75, 88]
            ),
        }


def without_metadata(bundle: bytes) -> int:
    offset = 16
    for _ in range(FIRST_FAMILY):
        offset += 12 + int.from_bytes(bundle[offset : offset + 4], "little")
    return len(bundle) - offset


def panel(left: int, title: str, pixel_count: int, curves: dict[str, Curve]) -> str:
    """Draws bits a pixel, from 0 to 3, against 26 to 42 dB."""
    parts = [f'<g transform="translate({left + 40},30)"><text x="130" y="-10" text-anchor="middle">{title}</text>']
    for decibels in range(26, 43, 4):
        x = (decibels - 26) * 260 / 16
        parts.append(f'<path d="M{x} 0V240" stroke="#ddd"/><text x="{x}" y="256" text-anchor="middle">{decibels}</text>')
    for bits in range(4):
        parts.append(f'<path d="M0 {240 - 80 * bits}H260" stroke="#ddd"/><text x="-6" y="{244 - 80 * bits}" text-anchor="end">{bits}</text>')
    parts.append('<text x="130" y="274" text-anchor="middle">RGB PSNR, dB</text>')
    parts.append('<text transform="translate(-24,120) rotate(-90)" text-anchor="middle">bits a pixel</text><svg width="260" height="240">')
    for row, (name, curve) in enumerate(curves.items()):
        points = " ".join(f"{(quality - 26) * 260 / 16:.1f},{240 - 80 * 8 * size / pixel_count:.1f}" for quality, size in curve)
        parts.append(f'<polyline points="{points}" fill="none" stroke="{COLOURS[name]}" stroke-width="2"/>')
        parts.append(f'<text x="8" y="{18 + 16 * row}" fill="{COLOURS[name]}">{name}</text>')
    return "\n".join([*parts, "</svg></g>"])


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("warp")
    parser.add_argument("slides", nargs="+", type=Path)
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    panels: list[str] = []
    for image in map(Image, options.slides):
        if options.plot:
            panels.append(panel(320 * len(panels), image.path.name, int(image.has_data.sum()), image.curves(options.warp)))
            continue
        points = [image.warp(options.warp, flags) for flags in TABLE]
        cells = (f"{quality:.1f} dB, {size / 1000:,.0f} kB | {size / image.jpeg_size(quality):.2f}" for quality, size in points)
        print("|", image.path.name, "|", " | ".join(cells), "|", flush=True)
    if options.plot:
        head = f'<svg xmlns="http://www.w3.org/2000/svg" width="{320 * len(panels)}" height="315" font-family="sans-serif" font-size="12">'
        options.plot.write_text("\n".join([head, '<rect width="100%" height="100%" fill="white"/>', *panels, "</svg>\n"]))


if __name__ == "__main__":
    main()
