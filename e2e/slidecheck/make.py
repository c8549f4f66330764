"""Writes slides as scanners and other libraries do, with PLANTED wherever an identifier could lie.

usage: make.py FOLDER
"""

import base64
import sys
from io import BytesIO
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image, ImageCms, PngImagePlugin
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.encaps import encapsulate

type Pixels = NDArray[np.uint8]

PLANTED = "PLANTED"
ROOT_UID = "1.2.826.0.1.3680043.8.498.424242"
TILE = 128
TILED: dict[str, Any] = {"tile": (TILE, TILE), "compression": "jpeg", "compressionargs": {"level": 97}, "photometric": "rgb"}


def tissue(seed: int, width: int = 512, height: int = 384) -> Pixels:
    random = np.random.default_rng(seed)
    blobs = Image.fromarray(random.integers(70, 240, (height // 12, width // 12, 3), np.uint8))
    smooth = np.asarray(blobs.resize((width, height), Image.Resampling.BICUBIC))
    return np.asarray(np.clip(smooth + random.normal(0, 2, (height, width, 1)), 0, 255), np.uint8)


def shrunk(pixels: Pixels, factor: int) -> Pixels:
    return np.asarray(Image.fromarray(pixels).reduce(factor))


def jpeg(pixels: Pixels) -> bytes:
    file = BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=97, comment=PLANTED)
    return file.getvalue()


def tiles(pixels: Pixels) -> list[Pixels]:
    padded = np.pad(pixels, ((0, -pixels.shape[0] % TILE), (0, -pixels.shape[1] % TILE), (0, 0)), "edge")
    return [padded[y : y + TILE, x : x + TILE] for y in range(0, padded.shape[0], TILE) for x in range(0, padded.shape[1], TILE)]


def profile() -> bytes:
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return srgb.replace("No copy".encode("utf-16-be"), PLANTED.encode("utf-16-be"))


def pages(path: Path, *images: tuple[Pixels, dict[str, Any]]) -> None:
    with tifffile.TiffWriter(path) as file:
        for pixels, options in images:
            file.write(pixels, metadata=None, **options)


def svs(path: Path, pairs: str, thumbnail: Pixels) -> None:
    head = f"Aperio Image Library {PLANTED}\n"
    tags = [(315, "s", 0, PLANTED, True), (65000, "s", 0, PLANTED, True)]
    with tifffile.TiffWriter(path) as file:
        file.write(
            iter([jpeg(tile) for tile in tiles(tissue(1))]), shape=(384, 512, 3), dtype="uint8", tile=(TILE, TILE), compression="jpeg",
            photometric="ycbcr", description=f"{head}512x384|{pairs}", iccprofile=profile(), extratags=tags, metadata=None,
        )  # fmt: skip
        file.write(thumbnail, description=f"{head}512x384 -> thumbnail", metadata=None)
        file.write(shrunk(tissue(1), 2), description=head, metadata=None, **TILED)
        label = np.frombuffer((PLANTED.encode() * 2000)[: 60 * 40 * 3], np.uint8).reshape(40, 60, 3)
        file.write(label, description=f"{head}label 60x40", subfiletype=1, metadata=None)
        file.write(tissue(3, 120, 48), description=f"{head}macro 120x48", subfiletype=9, metadata=None)


def philips(path: Path) -> None:
    def node(kind: str, **attributes: str) -> str:
        listed = "".join(f'<Attribute Name="{name}" PMSVR="IString">{value}</Attribute>' for name, value in attributes.items())
        return f'<DataObject ObjectType="{kind}">{listed}</DataObject>'

    def spacing(millimetres: float) -> str:
        return f"&quot;{millimetres}&quot; &quot;{millimetres}&quot;"

    levels = "".join(node("PixelDataRepresentation", DICOM_PIXEL_SPACING=spacing(0.00025 * n)) for n in (1, 2))
    images = node(
        "DPScannedImage", PIM_DP_IMAGE_TYPE="WSI", DICOM_PIXEL_SPACING=spacing(0.00025),
        PIIM_PIXEL_DATA_REPRESENTATION_SEQUENCE=f"<Array>{levels}</Array>",
    )  # fmt: skip
    for kind, width in (("LABELIMAGE", 60), ("MACROIMAGE", 120)):
        images += node("DPScannedImage", PIM_DP_IMAGE_TYPE=kind, PIM_DP_IMAGE_DATA=base64.b64encode(jpeg(tissue(3, width, 48))).decode())
    xml = node(
        "DPUfsImport", DICOM_MANUFACTURER=PLANTED, PIM_DP_UFS_BARCODE=base64.b64encode(PLANTED.encode()).decode(),
        PIM_DP_SCANNED_IMAGES=f"<Array>{images}</Array>",
    )  # fmt: skip
    options = TILED | {"software": "Philips DP v1.0"}
    level = options | {"description": "level=1 mag=20 quality=80", "subfiletype": 1}
    pages(path, (tissue(1), options | {"description": xml}), (shrunk(tissue(1), 2), level))


def ome(path: Path, *scenes: tuple[str, Pixels]) -> None:
    with tifffile.TiffWriter(path, ome=True, byteorder=">") as file:
        for name, pixels in scenes:
            sizes = {"PhysicalSizeX": 250, "PhysicalSizeXUnit": "nm", "PhysicalSizeY": 0.25}
            file.write(pixels, subifds=1, metadata={"Name": name, "Description": PLANTED, **sizes}, **TILED)
            file.write(shrunk(pixels, 2), subfiletype=1, **TILED)


def dataset(**attributes: Any) -> Dataset:
    d = Dataset()
    for keyword, value in attributes.items():
        setattr(d, keyword, value)
    return d


def dicom(path: Path, pixels: Pixels, kind: str = "VOLUME", native: bool = False, **attributes: Any) -> None:
    def code(value: str, scheme: str, meaning: str) -> list[Dataset]:
        return [dataset(CodeValue=value, CodingSchemeDesignator=scheme, CodeMeaning=meaning)]

    series, scale = f"{ROOT_UID}.{sum(path.parent.name.encode())}", 512 / pixels.shape[1]
    types = ["ORIGINAL", "PRIMARY", kind, "NONE"]
    measures = dataset(PixelSpacing=[0.0005 * scale, 0.00025 * scale], SliceThickness=0 if native else 0.004)
    path_item = dataset(
        OpticalPathIdentifier=PLANTED, OpticalPathDescription=PLANTED, ObjectiveLensPower=40, ICCProfile=profile(),
        IlluminationTypeCodeSequence=code("111744", "DCM", PLANTED), IlluminationColorCodeSequence=code("414298005", "SCT", "Full Spectrum"),
    )  # fmt: skip
    d = dataset(
        SpecificCharacterSet="ISO_IR 100", ImageType=types, SOPClassUID=uid.VLWholeSlideMicroscopyImageStorage, Modality="SM",
        SOPInstanceUID=f"{series}.{sum(path.name.encode())}", SeriesInstanceUID=series, StudyInstanceUID=ROOT_UID, FrameOfReferenceUID=f"{series}.1",
        PatientName=f"{PLANTED}^Zoë", PatientID=PLANTED, PatientBirthDate="19420424", AccessionNumber=PLANTED, Manufacturer=PLANTED,
        InstitutionName=f"{PLANTED} Hôpital", InstanceNumber=1, VolumetricProperties="VOLUME", SpecimenLabelInImage="NO", BurnedInAnnotation="NO",
        SpecimenDescriptionSequence=[dataset(SpecimenIdentifier=PLANTED, SpecimenUID=f"{ROOT_UID}.2")], OpticalPathSequence=[path_item],
        DimensionOrganizationType="TILED_FULL", DimensionOrganizationSequence=[dataset(DimensionOrganizationUID=f"{series}.2")],
        NumberOfOpticalPaths=1, TotalPixelMatrixFocalPlanes=1, ImagedVolumeWidth=0.128, ImagedVolumeHeight=0.192, ImagedVolumeDepth=0.0 if native else 4.0,
        TotalPixelMatrixOriginSequence=[dataset(XOffsetInSlideCoordinateSystem=20, YOffsetInSlideCoordinateSystem=40)],
        ImageOrientationSlide=[0, -1, 0, -1, 0, 0], TotalPixelMatrixColumns=pixels.shape[1], TotalPixelMatrixRows=pixels.shape[0],
        SharedFunctionalGroupsSequence=[dataset(PixelMeasuresSequence=[measures], WholeSlideMicroscopyImageFrameTypeSequence=[dataset(FrameType=types)])],
        Rows=TILE, Columns=TILE, NumberOfFrames=len(tiles(pixels)), SamplesPerPixel=3, PlanarConfiguration=0, PixelRepresentation=0,
        BitsAllocated=8, BitsStored=8, HighBit=7, PhotometricInterpretation="RGB" if native else "YBR_FULL_422",
        LossyImageCompression="01", LossyImageCompressionRatio=[12.5, 5], LossyImageCompressionMethod=["ISO_15444_1", "ISO_10918_1"],
    )  # fmt: skip
    d.update(dataset(**attributes))
    d.private_block(0x0009, "SCANNER", create=True).add_new(1, "LO", PLANTED)
    d.preamble, d.file_meta = PLANTED.encode().ljust(128, b"\0"), FileMetaDataset()
    d.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if native else uid.JPEGBaseline8Bit
    d.file_meta.SourceApplicationEntityTitle = PLANTED
    d.PixelData = np.stack(tiles(pixels)).tobytes() if native else encapsulate([jpeg(tile) for tile in tiles(pixels)])
    path.parent.mkdir(parents=True, exist_ok=True)
    d.save_as(path, enforce_file_format=True)


def write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def coded(folder: Path) -> None:
    """Slides in which every image is accounted for."""
    folder.mkdir()
    pairs = f"AppMag = 40|MPP = 0,4990|Filename = {PLANTED}|Date = 04/24/42|Time = 13:27:46|Left = 25.5|Top = 23.5"
    svs(folder / "aperio.svs", pairs, shrunk(tissue(1), 4))
    svs(folder / "large-thumbnail.svs", "AppMag = 20", tissue(1))
    philips(folder / "philips.tiff")
    ome(folder / "ome.tif", (PLANTED, tissue(1)), ("label", tissue(3, 256, 256)))
    pages(folder / "thumbnail-first.tif", (shrunk(tissue(1), 4), {}), (tissue(1), TILED))
    dicom(folder / "series/0.dcm", tissue(1))
    dicom(folder / "series/1.dcm", shrunk(tissue(1), 2))
    dicom(folder / "series/label.dcm", tissue(3, 60, 48), "LABEL", BarcodeValue=PLANTED)
    dicom(folder / "implicit/0.dcm", tissue(1), native=True)
    text = PngImagePlugin.PngInfo()
    text.add_text("Author", PLANTED)
    Image.fromarray(tissue(1)).save(folder / "screen.png", dpi=(96, 96), pnginfo=text, icc_profile=profile())
    for orientation in range(2, 9):
        exif = Image.Exif()
        exif[274], exif[315] = orientation, PLANTED
        Image.fromarray(tissue(1, 192, 128)).save(folder / f"photo{orientation}.jpg", quality=99, exif=exif, comment=PLANTED, icc_profile=profile())


def unchanged(folder: Path) -> None:
    """Files that coding would harm."""
    folder.mkdir()
    ome(folder / "two-scenes.ome.tif", (PLANTED, tissue(1)), (PLANTED, tissue(2, 480, 360)))
    pages(folder / "second-page.tif", (tissue(1), TILED), (tissue(2, 256, 192), TILED | {"subfiletype": 1}))
    with tifffile.TiffWriter(folder / "second-subifd.tif") as file:
        file.write(tissue(1), subifds=1, **TILED)
        file.write(tissue(2, 256, 192), subfiletype=1, **TILED)
    dicom(folder / "regions/0.dcm", tissue(1))
    dicom(folder / "regions/1.dcm", tissue(2, 256, 192))
    for name in ("mirax/s.mrxs", "mirax/s/Data0000.dat", "hamamatsu/part.jpg", "deepzoom/s_files/9/0_0.jpeg"):
        write(folder / name, jpeg(tissue(1)))
    write(folder / "mirax/s/Slidedat.ini", b"[GENERAL]\r\n")
    write(folder / "hamamatsu/s.vms", b"[Virtual Microscope Specimen]\r\nImageFile=Part.JPG\r\n")
    write(folder / "deepzoom/s.dzi", b"<Image/>")
    classes = np.array([[0, 0, 0], [1, 1, 1], [200, 0, 0], [0, 0, 200]], np.uint8)
    Image.fromarray(classes[tissue(1)[..., 0] // 64]).save(folder / "mask.png", compress_level=0)
    streams = (bytes(imagecodecs.jpeg2k_encode(tile, 40, codecformat="j2k")).replace(b"Created", PLANTED.encode()) for tile in tiles(tissue(1)))
    tifffile.imwrite(
        folder / "jpeg2000.svs", streams, shape=(384, 512, 3), dtype="uint8", tile=(TILE, TILE), compression=33005, photometric="rgb",
        description=f"Aperio Image Library\n512x384|MPP = 0.25|Filename = {PLANTED}", metadata=None,
    )  # fmt: skip


if __name__ == "__main__":
    coded(Path(sys.argv[1], "coded"))
    unchanged(Path(sys.argv[1], "unchanged"))
    print("null")
