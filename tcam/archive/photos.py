"""Tells a camera's photos from the frames of a video. Both are pictures with numbered names."""

import re
from contextlib import suppress

from PIL import ExifTags, Image

from tcam.io.storage import open_binary

# As the DCF standard has cameras name them, such as IMG_0001.JPG, and as phones do, with the date.
PHOTO_NAME = re.compile(r"[A-Z_][A-Z0-9_]{3}\d{4}\.(?i:jpe?g)|(?:IMG|DSC|PXL)[_-]\d.*")


def are_photos(folder: str, names: list[str]) -> bool:
    """Tells whether a series of two or more pictures has a camera's names, exposure times or differing sizes."""
    if PHOTO_NAME.fullmatch(names[0]):
        return True
    sizes = set()
    for name in (names[0], names[-1]):
        # A picture that cannot be read is left to the decoder, which says what is wrong with it.
        with suppress(OSError, Image.DecompressionBombError), open_binary(f"{folder}/{name}") as file:
            picture = Image.open(file)
            if ExifTags.Base.DateTimeOriginal in picture.getexif().get_ifd(ExifTags.IFD.Exif):
                return True
            sizes.add(picture.size)
    return len(sizes) > 1
