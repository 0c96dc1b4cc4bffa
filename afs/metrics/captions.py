"""Names as they are drawn in plots and pictures."""

from collections.abc import Iterable

from matplotlib import font_manager

FONT = "DejaVu Sans"  # it comes with Matplotlib, and lacks Chinese and the Indian scripts


def captions(names: Iterable[str]) -> dict[str, str]:
    """Each result's name, or "result N" where the font would draw empty boxes."""
    known = font_manager.get_font(font_manager.findfont(FONT)).get_charmap()
    return {
        name: name if all(ord(character) in known for character in name) else f"result {number}"
        for number, name in enumerate(names, 1)
    }
