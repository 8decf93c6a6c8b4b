"""Pictures in a form that models take. Pillow is loaded with the first one."""

from __future__ import annotations

import io
from dataclasses import dataclass

LONGEST_SIDE = 2048
_LARGEST_AS_IS = 3 << 20
_MOST_PIXELS = 64_000_000  # beyond this, decoding alone takes a quarter of a gigabyte
_TAKEN_AS_IS = ("JPEG", "PNG", "WEBP")
_READ = (*_TAKEN_AS_IS, "GIF", "BMP", "TIFF", "AVIF")


@dataclass(frozen=True, slots=True)
class Picture:
    content: bytes
    extension: str


def is_picture(content: bytes) -> bool:
    """Of a kind that every platform shows in the chat."""
    return content.startswith((b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff", b"GIF87a", b"GIF89a"))


def for_model(content: bytes) -> Picture | None:
    """Shrunk if it is large; None if it is no picture, or a broken one."""
    from PIL import Image, ImageOps

    try:
        with Image.open(io.BytesIO(content), formats=_READ) as image:
            is_small = max(image.size) <= LONGEST_SIDE and len(content) <= _LARGEST_AS_IS
            image.draft(None, (LONGEST_SIDE, LONGEST_SIDE))
            if image.width * image.height > _MOST_PIXELS:
                return None
            image.load()
            if is_small and image.format in _TAKEN_AS_IS:
                return Picture(content, image.format.lower())
            shrunk = ImageOps.exif_transpose(image).convert("RGBA")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None
    shrunk.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    page = Image.new("RGB", shrunk.size, "white")
    page.paste(shrunk, mask=shrunk)
    page.save(encoded := io.BytesIO(), "JPEG", quality=88)
    return Picture(encoded.getvalue(), "jpeg")


def sample_picture() -> bytes:
    from PIL import Image

    red, green = Image.linear_gradient("L"), Image.radial_gradient("L")
    Image.merge("RGB", (red, green, red.rotate(90))).save(encoded := io.BytesIO(), "PNG")
    return encoded.getvalue()
