"""Pictures in a form that models take. Pillow is loaded with the first one."""

from __future__ import annotations

import io
from dataclasses import dataclass
from typing import Any

LONGEST_SIDE = 2048
LARGEST_STICKER = 2 << 20
_FRAMES, _FRAME_SIDE, _LAST_FRAME = 6, 400, 240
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


def extension_of(content: bytes) -> str:
    """Of what `is_picture`."""
    return "png" if content.startswith(b"\x89PNG") else "gif" if content.startswith(b"GIF") else "jpg"


def as_sticker(content: bytes) -> bytes | None:
    """Small, and of a kind that every platform shows; None if it is no picture, or a broken one."""
    from PIL import Image

    if for_model(content) is None:
        return None
    if is_picture(content) and len(content) <= LARGEST_STICKER:
        return content
    with Image.open(io.BytesIO(content), formats=_READ) as image:
        small = image.convert("RGBA")
    small.thumbnail((512, 512))
    small.save(encoded := io.BytesIO(), "PNG")
    return encoded.getvalue()


def for_model(content: bytes) -> Picture | None:
    """Shrunk if it is large; None if it is no picture, or a broken one."""
    from PIL import Image, ImageOps

    try:
        with Image.open(io.BytesIO(content), formats=_READ) as image:
            is_small = max(image.size) <= LONGEST_SIDE and len(content) <= _LARGEST_AS_IS
            image.draft(None, (LONGEST_SIDE, LONGEST_SIDE))
            if image.width * image.height > _MOST_PIXELS:
                return None
            if image.format in ("GIF", "WEBP") and getattr(image, "is_animated", False):
                return _as_jpeg(_frames_side_by_side(image))
            image.load()
            if is_small and image.format in _TAKEN_AS_IS:
                return Picture(content, image.format.lower())
            shrunk = ImageOps.exif_transpose(image).convert("RGBA")
    except (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError):
        return None
    return _as_jpeg(shrunk)


def _frames_side_by_side(animation: Any) -> Any:
    """A model sees one frame of an animation, and the joke is seldom in the first."""
    from PIL import Image, ImageOps

    count, sheet = min(animation.n_frames, _LAST_FRAME), Image.new("RGBA", (3 * _FRAME_SIDE, 2 * _FRAME_SIDE))
    count = min(count, max(1, 4 * _MOST_PIXELS // (animation.width * animation.height)))
    for place, frame in enumerate(sorted({n * (count - 1) // (_FRAMES - 1) for n in range(_FRAMES)})):
        animation.seek(frame)
        tile = ImageOps.contain(animation.convert("RGBA"), (_FRAME_SIDE, _FRAME_SIDE))
        sheet.paste(tile, (place % 3 * _FRAME_SIDE, place // 3 * _FRAME_SIDE))
    return sheet.crop(sheet.getbbox())


def _as_jpeg(shrunk: Any) -> Picture:
    from PIL import Image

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
