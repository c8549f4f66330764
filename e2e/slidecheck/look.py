"""Prints as JSON what OpenSlide, tifffile, pydicom and Pillow see in each image beneath a folder.

usage: look.py FOLDER
"""

import hashlib
import json
import sys
from io import BytesIO
from pathlib import Path

import numpy as np
import openslide
import pydicom
import tifffile
from PIL import Image, ImageCms, ImageOps


def look_at_pixels(image: Image.Image) -> dict[str, str]:
    """The sketch is the brightness of 4×4 cells, which lossy coding leaves nearly as it is."""
    sketch = np.asarray(image.convert("L").resize((4, 4), Image.Resampling.BOX))
    seen = {"pixels": hashlib.sha256(image.convert("RGB").tobytes()).hexdigest(), "size": f"{image.width}x{image.height}"}
    if profile := image.info.get("icc_profile"):
        transform = ImageCms.buildTransform(BytesIO(profile), ImageCms.createProfile("LAB"), "RGB", "LAB")
        seen["red"] = str(transform.apply(Image.new("RGB", (1, 1), "red")).getpixel((0, 0)))
    return seen | {"sketch": " ".join(map(str, sketch.flat))}


def look_with_openslide(path: Path) -> dict[str, str]:
    slide = openslide.OpenSlide(path)
    seen = {name: value for name, value in slide.properties.items() if not name.startswith("dicom.")}
    seen["associated"] = " ".join(sorted(slide.associated_images))
    return seen | look_at_pixels(slide.read_region((0, 0), 0, slide.dimensions))


def look_with_tifffile(path: Path) -> dict[str, str]:
    with tifffile.TiffFile(path) as file:
        for series in file.series:
            series.asarray()
        x, y = file.pages.first.get_resolution(tifffile.RESUNIT.MICROMETER)
        seen = {"series": ", ".join(f"{s.name} {len(s.levels)}" for s in file.series), "resolution": f"{1 / x:.4g} {1 / y:.4g}"}
        if file.is_svs:  # tiffslide takes its properties from here
            seen |= {f"svs.{name}": str(value) for name, value in tifffile.tifffile.svs_description_metadata(file.pages.first.description).items()}
        return seen


def look_with_pydicom(path: Path) -> dict[str, str]:
    elements = [element for element in pydicom.dcmread(path, stop_before_pixels=True).iterall() if element.VR not in ("SQ", "OB")]
    return {element.keyword: str(element.value) for element in elements} | {"UN": str(sum(element.VR == "UN" for element in elements))}


def look(path: Path) -> dict[str, str]:
    if path.suffix in (".png", ".jpg"):
        return look_at_pixels(ImageOps.exif_transpose(Image.open(path)))
    seen = look_with_pydicom(path) if path.suffix == ".dcm" else look_with_tifffile(path)
    try:
        return seen | look_with_openslide(path)
    except openslide.OpenSlideError as error:
        return seen | {"error": str(error)}


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    images = (path for path in folder.rglob("*") if path.suffix in (".png", ".jpg", ".dcm", ".svs", ".tif", ".tiff"))
    print(json.dumps({path.relative_to(folder).as_posix(): look(path) for path in images}))
