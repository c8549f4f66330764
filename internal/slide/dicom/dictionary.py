"""Prints dictionary.txt: the tags of PS3.6 by value representation, as pydicom lists them.

usage: dictionary.py > dictionary.txt
"""

from collections import defaultdict

from pydicom.datadict import DicomDictionary  # type: ignore[attr-defined]

# The groups that a whole-slide image draws on.
GROUPS = {0x8, 0x10, 0x12, 0x16, 0x18, 0x20, 0x22, 0x28, 0x32, 0x38, 0x40, 0x42, 0x44, 0x48, 0x50, 0x88, 0x100, 0x400, 0x2200, 0x5200}

elements: dict[tuple[int, str], list[str]] = defaultdict(list)
for tag, (vr, *_) in sorted(DicomDictionary.items()):
    if tag >> 16 in GROUPS and len(vr) == 2:
        elements[tag >> 16, vr].append(f"{tag & 0xFFFF:04x}")
for (group, vr), listed in sorted(elements.items()):
    print(f"{group:04x}", vr, *listed)
