"""Measures the jpeg codec beside jpegtran, cjxl and djxl, and prints the tables of docs/jpeg.md.

usage: jpeg.py WARP DATA [sizes] [speed] [time]

WARP is the program and DATA the folder of real test data. It needs Pillow, pydicom,
libjpeg-turbo's programs and libjxl's. Every copy is compared with its source.
"""

import filecmp
import io
import json
import os
import resource
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pydicom
from PIL import Image, TiffImagePlugin
from pydicom.encaps import generate_frames

TISSUE = ["slides/example1.tif", "slides/target_image.png"]
SAMPLING = {"4:2:0": "2x2", "4:4:4": "1x1"}
TILE_OFFSETS, TILE_SIZES, JPEG_TABLES = 324, 325, 347


@dataclass
class Transfer:
    wire: int
    seconds: float
    sender_cpu: float
    receiver_cpu: float


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(*command: str | Path, stdin: bytes = b"") -> bytes:
    return subprocess.run(command, input=stdin, capture_output=True, check=True).stdout


def cpu_of(*command: str | Path) -> float:
    before = children_cpu()
    run(*command)
    return children_cpu() - before


def transfer(warp: str, source: Path, *flags: str) -> Transfer:
    env = os.environ | {"WARP_CODE": "measuring-the-jpeg-codec"}
    with tempfile.TemporaryDirectory() as out:
        send = [warp, "send", str(source), "--listen", "127.0.0.1:0", "--json", *flags]
        with subprocess.Popen(send, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=env) as sender:
            assert sender.stdout
            events = (json.loads(line) for line in sender.stdout)
            address = next(event["addresses"][0] for event in events if event["event"] == "ready")
            start, before = time.monotonic(), children_cpu()
            subprocess.run([warp, "receive", "--connect", address, "--out", out], env=env, capture_output=True, check=True)
            seconds, between = time.monotonic() - start, children_cpu()
            done = list(events)[-1]
        if not filecmp.cmp(source, Path(out, source.name), shallow=False):
            sys.exit(f"the copy of {source} differs")
    return Transfer(done["wire_bytes"], seconds, children_cpu() - between, between - before)


def cjpeg(image: Image.Image, quality: int, sampling: str) -> bytes:
    ppm = io.BytesIO()
    image.save(ppm, "PPM")
    return run("cjpeg", "-quality", str(quality), "-sample", SAMPLING[sampling], stdin=ppm.getvalue())


def svs_tiles(path: Path) -> list[bytes]:
    """Returns the top level's tiles as whole files, with a marker that says RGB."""
    data, page = path.read_bytes(), Image.open(path)
    assert isinstance(page, TiffImagePlugin.TiffImageFile)
    start = page.tag_v2[JPEG_TABLES][:-2] + b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x00"
    return [start + data[at + 2 : at + size] for at, size in zip(page.tag_v2[TILE_OFFSETS], page.tag_v2[TILE_SIZES])]


def sizes(warp: str, data: Path, work: Path) -> None:
    def cjxl(file: bytes) -> int:
        (work / "in.jpg").write_bytes(file)
        run("cjxl", "--num_threads=0", work / "in.jpg", work / "out.jxl")
        return (work / "out.jxl").stat().st_size

    def row(name: str, files: list[bytes]) -> None:
        (work / "joined").write_bytes(b"".join(files))
        total = sum(map(len, files))
        ours = transfer(warp, work / "joined", "--codec", "jpeg").wire
        arithmetic = sum(len(run("jpegtran", "-arithmetic", stdin=file)) for file in files)
        saved = (f"{1 - size / total:.1%}" for size in (ours, arithmetic, sum(map(cjxl, files))))
        print(f"| {name} | {total / 1e3:,.0f} |", " | ".join(saved), "|", flush=True)

    svs, dicom = data / "slides/CMU-1-Small-Region.svs", data / "slides/camelyon-jpeg.dcm"
    print("| Whole file | kB | `--codec jpeg` | `--codec zstd` |\n|---|--:|--:|--:|")
    for path in svs, dicom:
        size = path.stat().st_size
        saved = (f"{1 - transfer(warp, path, '--codec', codec).wire / size:.1%}" for codec in ("jpeg", "zstd"))
        print(f"| {path.name} | {size / 1e3:,.0f} |", " | ".join(saved), "|")

    print("\n| JPEG data | kB | warp | `jpegtran -arithmetic` | cjxl |\n|---|--:|--:|--:|--:|")
    row(f"{svs.name}, top level's tiles", svs_tiles(svs))
    dataset = pydicom.dcmread(dicom)
    row(f"{dicom.name}, frames", list(generate_frames(dataset.PixelData, number_of_frames=int(dataset.NumberOfFrames))))
    row("fireworks.jpeg", [(data / "corpus/fireworks.jpeg").read_bytes()])
    images = [Image.open(data / path).convert("RGB") for path in TISSUE]
    tiles = [image.crop((x, y, x + 256, y + 256)) for image in images for y in (0, 256, 512) for x in (0, 256, 512)]
    for quality in 70, 85, 95:
        for sampling in SAMPLING:
            row(f"Tissue, quality {quality}, {sampling}, tiles", [cjpeg(tile, quality, sampling) for tile in tiles])
            row(f"Tissue, quality {quality}, {sampling}, one image", [cjpeg(images[0], quality, sampling)])


def mosaic(data: Path, quality: int, sampling: str) -> bytes:
    """Returns 36 megapixels of tissue. Each copy lies differently on the grid of blocks."""
    images, whole = [Image.open(data / path).convert("RGB") for path in TISSUE], Image.new("RGB", (5994, 5994))
    for i in range(36):
        whole.paste(images[i % 2], (i % 6 * 999, i // 6 * 999))
    return cjpeg(whole, quality, sampling)


def speed(warp: str, data: Path, work: Path) -> None:
    print("\n| MB/s of one core | MB | warp send | warp receive | cjxl | djxl |\n|---|--:|--:|--:|--:|--:|")
    jpeg, jxl = work / "mosaic.jpg", work / "mosaic.jxl"
    for quality, sampling in (70, "4:2:0"), (90, "4:4:4"):
        megabytes = jpeg.write_bytes(mosaic(data, quality, sampling)) / 1e6
        copies = work / "copies"  # a longer run, since a transfer has a start of its own
        copies.write_bytes(3 * jpeg.read_bytes())
        runs = [transfer(warp, copies, "--codec", "jpeg", "--engine", "cpu", "--transport", "tcp") for _ in range(2)]
        seconds = [
            min(r.sender_cpu for r in runs) / 3,
            min(r.receiver_cpu for r in runs) / 3,
            min(cpu_of("cjxl", "--num_threads=0", jpeg, jxl) for _ in range(2)),
            min(cpu_of("djxl", "--num_threads=0", jxl, work / "back.jpg") for _ in range(2)),
        ]
        print(f"| Quality {quality}, {sampling} | {megabytes:.1f} |", " | ".join(f"{megabytes / s:.1f}" for s in seconds), "|", flush=True)


def timing(warp: str, data: Path, work: Path) -> None:
    """Both ends share this host's cores, so the slow link has 5 MB/s for each, up to 1 Gbit/s."""
    limit = min(5 * len(os.sched_getaffinity(0)), 125)
    megabytes = (work / "mosaic.jpg").write_bytes(mosaic(data, 90, "4:4:4")) / 1e6
    with tarfile.open(work / "shard.tar", "w") as shard:
        for i in range(round(9 * limit / megabytes)):
            shard.add(work / "mosaic.jpg", f"{i}.jpg")
    print(f"\n| Seconds for {(work / 'shard.tar').stat().st_size / 1e6:,.0f} MB | `auto` | `none` | `jpeg` |\n|---|--:|--:|--:|")
    for name, flags in (f"`--limit {limit}M`", ["--limit", f"{limit}M"]), ("Loopback", []):
        seconds = (transfer(warp, work / "shard.tar", "--codec", codec, *flags).seconds for codec in ("auto", "none", "jpeg"))
        print(f"| {name} |", " | ".join(f"{s:.1f}" for s in seconds), "|", flush=True)


def main() -> None:
    tables: dict[str, Callable[[str, Path, Path], None]] = {"sizes": sizes, "speed": speed, "time": timing}
    if len(sys.argv) < 3 or not set(sys.argv[3:]) <= set(tables):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as work:
        for name in sys.argv[3:] or tables:
            tables[name](sys.argv[1], Path(sys.argv[2]), Path(work))


if __name__ == "__main__":
    main()
