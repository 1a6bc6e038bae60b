"""Takes in a report's photos, without the metadata that says where and with what they were taken."""

import hashlib
import io
import re
from pathlib import Path, PureWindowsPath

from extractors.readers.files import MEGABYTE, check_size
from ontology.errors import InputError
from ontology.records import Origin, Photo

SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".gif")
MAX_PHOTO_BYTES = 50 * MEGABYTE
MAX_PIXELS = 120_000_000
MAX_PHOTOS = 300  # of one report
SMALLEST_SIDE = 200  # an image in a document that is smaller than this is a logo or an icon

_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "JPEG2000")
_JPEG_METADATA = re.compile(rb"\xff[\xe1\xed](..)(?=Exif\0\0|http://ns\.adobe\.com/x|Photoshop 3\.0\0)", re.DOTALL)


def photo_of(content: bytes, name: str, caption: str | None = None, origin: Origin | None = None) -> Photo:
    """Make a photo from an image's pixels alone, turned upright."""
    from PIL import Image, ImageOps

    cleaned = io.BytesIO()
    try:
        with Image.open(io.BytesIO(content), formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise InputError(f"it has more than {MAX_PIXELS:,} pixels")
            kind = "png" if image.format == "PNG" else "jpeg"
            pixels = ImageOps.exif_transpose(image).convert("RGB")
        pixels.info.clear()
        pixels.save(cleaned, kind, quality=92)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError("it is damaged, too large, or not a JPEG, PNG, WebP or TIFF image") from error
    digest = hashlib.sha256(cleaned.getvalue()).hexdigest()
    return Photo(digest, name, f"image/{kind}", caption, origin or Origin(), cleaned.getvalue())


def is_photograph(content: bytes) -> bool:
    """Tell a photo in a document from a logo, a banner or a drawing in a few flat colours."""
    from PIL import Image

    try:
        with Image.open(io.BytesIO(content), formats=_FORMATS) as image:
            return SMALLEST_SIDE <= min(image.size) > max(image.size) / 3
    except (OSError, ValueError, Image.DecompressionBombError):
        return False


def without_photo_metadata(document: bytes) -> bytes:
    """Blank the metadata of the JPEG images in a PDF. Each becomes a comment of its own length, so offsets hold."""
    cleaned = bytearray(document)
    for segment in _JPEG_METADATA.finditer(document):
        end = segment.start(1) + int.from_bytes(segment[1])
        if document[end : end + 1] == b"\xff":
            cleaned[segment.start() : end] = (b"\xff\xfe" + segment[1]).ljust(end - segment.start(), b"\0")
    return bytes(cleaned)


class PhotoFolder:
    """Finds the photos that a file's reports name, and none outside the folder that is being ingested."""

    def __init__(self, beside: Path, root: Path, used: set[Path]) -> None:
        self._beside = beside
        self._root = root.resolve()
        self._used = used

    def load(self, name: str) -> Photo:
        relative = PureWindowsPath(name).as_posix()
        if "://" in name or "\0" in name:
            raise InputError("photos are read from files only")
        paths = [(folder / relative).resolve() for folder in (self._beside, self._root)]
        if not (inside := [path for path in paths if path.is_relative_to(self._root)]):
            raise InputError("it is outside the folder that is being ingested")
        if not (path := next(filter(Path.is_file, inside), None)):
            raise InputError("there is no such file")
        self._used.add(path)
        check_size(path, MAX_PHOTO_BYTES)
        return photo_of(path.read_bytes(), path.name)


def photos_named(listed: str, folder: PhotoFolder | None) -> tuple[list[Photo], list[str]]:
    """Load the photos that a cell lists. Give them, and a warning for each that is left out."""
    names = re.split(r"\s*[;|\n]\s*|(?<=\.\w{3}),\s*|(?<=\.\w{4}),\s*|(?<=['\"]),\s*", listed.strip("[]"))
    names = list(dict.fromkeys(filter(None, (name.strip("'\" ") for name in names))))
    if folder is None:
        raise InputError("only a report that is read from a file can name the files of photos")
    if len(names) > MAX_PHOTOS:
        raise InputError(f"it lists {len(names):,} photos, and the limit is {MAX_PHOTOS}")
    photos, warnings = {}, []
    for name in names:
        try:
            photo = folder.load(name)
            photos[photo.digest] = photo
        except (InputError, OSError, RuntimeError) as error:
            warnings.append(f"the photo {name[:200]} was left out: {getattr(error, 'strerror', error)}")
    return list(photos.values()), warnings
